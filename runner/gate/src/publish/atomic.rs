//! Ends an atomic run: judges the references to what it changed, and then keeps every node or none.

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_engine::Engine;
use rowgate_project::privacy_of_all;

use super::export::export;
use super::finished::Finished;
use super::side_writes::judge_side_writes;
use crate::context::Context;
use crate::outcome::Status;

/// Fails only for a cause that is no node's own: a hook broke a check, or the commit failed. A run
/// that is rolled back for another reason says so in each node's outcome.
pub fn commit_run(
    context: &Context,
    engine: &dyn Engine,
    nodes: &mut [Finished],
) -> Result<(), Problems> {
    if obstacle(engine, nodes).is_none() {
        judge_references(context, engine, nodes);
    }
    let broken = judge_side_writes(context, engine, nodes);
    if let Some(cause) = obstacle(engine, nodes) {
        roll_back(engine, nodes, &cause);
        return Ok(());
    }
    if !broken.0.is_empty() {
        roll_back(engine, nodes, "a hook or a template broke a check");
        return Err(broken);
    }
    if context.options.dry_run {
        return Ok(());
    }
    if let Err(error) = engine.monitor().while_committing(|| engine.commit_run()) {
        roll_back(engine, nodes, "the commit failed");
        let built = nodes.iter().map(|finished| context.node(finished.node));
        let privacy = privacy_of_all(built, engine.dialect().lexicon());
        let problem = Problem::from(error).prefixed("no model was published: ");
        return Err(problem.revealed(&privacy).into());
    }
    for built in nodes.iter_mut().filter(|node| !node.outcome.only_checked) {
        export(context.node(built.node), engine, &mut built.outcome);
    }
    Ok(())
}

/// Why nothing may be kept.
fn obstacle(engine: &dyn Engine, nodes: &[Finished]) -> Option<String> {
    if engine.monitor().is_cancelled() {
        return Some("the run was interrupted".to_owned());
    }
    nodes.iter().find_map(|node| node.outcome.refusal())
}

fn judge_references(context: &Context, engine: &dyn Engine, nodes: &mut [Finished]) {
    for parent in nodes {
        let Some(referrers) = parent.referrers(context) else {
            continue;
        };
        let outcome = &mut parent.outcome;
        outcome.checks.extend(referrers.judge(engine));
        outcome.status = Status::of_all(outcome.checks.iter().map(|check| check.status));
        if outcome.status != Status::Passed {
            outcome.forget_write();
        }
    }
}

fn roll_back(engine: &dyn Engine, nodes: &mut [Finished], cause: &str) {
    engine.roll_back_run();
    for Finished { outcome, .. } in nodes {
        if outcome.status == Status::Passed && !outcome.only_checked {
            outcome.forget_write();
            outcome.status = Status::Skipped;
            outcome.rolled_back = true;
            outcome.message = Some(format!("rolled back, because {cause}"));
        }
    }
}
