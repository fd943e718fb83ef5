//! Ends an atomic run: judges the references to what it changed, and then keeps every node or none.

use rowgate_constraints::Privacy;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::Engine;

use super::export::export;
use super::finished::Finished;
use crate::context::Context;
use crate::outcome::Status;

/// Fails only if the commit does. A run that is rolled back for another reason says so in each
/// node's outcome.
pub fn commit_run(context: &Context, engine: &dyn Engine, nodes: &mut [Finished]) -> Result<()> {
    if obstacle(engine, nodes).is_none() {
        judge_references(context, engine, nodes);
    }
    if let Some(cause) = obstacle(engine, nodes) {
        roll_back(engine, nodes, &cause);
        return Ok(());
    }
    if context.options.dry_run {
        return Ok(());
    }
    let Err(error) = engine.monitor().while_committing(|| engine.commit_run()) else {
        for built in nodes.iter_mut().filter(|node| !node.outcome.only_checked) {
            export(context.node(built.node), engine, &mut built.outcome);
        }
        return Ok(());
    };
    roll_back(engine, nodes, "the commit failed");
    // The error may quote a row of any node.
    let lexicon = engine.dialect().lexicon();
    let is_private = nodes
        .iter()
        .any(|finished| context.node(finished.node).privacy(lexicon) != Privacy::Nothing);
    let privacy = if is_private {
        Privacy::Everything
    } else {
        Privacy::Nothing
    };
    Err(Problem::from(error)
        .prefixed("no model was published: ")
        .revealed(&privacy))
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
