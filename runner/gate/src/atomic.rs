//! Ends an atomic run: judges the references to what it changed, and then keeps every model or none.

use rowgate_constraints::Privacy;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::Engine;

use crate::context::Context;
use crate::outcome::{ModelOutcome, Status};
use crate::references::Children;
use crate::schedule::Done;

/// The error is that of a commit which failed.
pub fn finish(context: &Context, engine: &dyn Engine, done: &mut [Done]) -> Result<()> {
    if obstacle(engine, done).is_none() {
        judge_references(context, engine, done);
    }
    if let Some(cause) = obstacle(engine, done) {
        roll_back(engine, done, &cause);
        return Ok(());
    }
    if context.options.dry_run {
        return Ok(());
    }
    engine
        .monitor()
        .while_committing(|| engine.commit_run())
        .map_err(|error| {
            roll_back(engine, done, "the commit failed");
            let lexicon = engine.dialect().lexicon();
            let is_private = done
                .iter()
                .any(|done| context.model(done.model).privacy(lexicon) != Privacy::Nothing);
            let privacy = if is_private {
                Privacy::Everything
            } else {
                Privacy::Nothing
            };
            Problem::from(error)
                .prefixed("no model was published: ")
                .revealed(&privacy)
        })
}

/// Why nothing may be kept.
fn obstacle(engine: &dyn Engine, done: &[Done]) -> Option<String> {
    if engine.monitor().is_cancelled() {
        return Some("the run was interrupted".to_owned());
    }
    done.iter().find_map(|done| done.report.refusal())
}

fn judge_references(context: &Context, engine: &dyn Engine, done: &mut [Done]) {
    for Done {
        model,
        report,
        change,
    } in done
    {
        let Some(change) = change else { continue };
        report.checks.extend(
            Children {
                context,
                parent: *model,
                change: *change,
            }
            .judge(engine),
        );
        report.status = Status::of_all(report.checks.iter().map(|check| check.status));
        if report.status != Status::Passed {
            report.forget_write();
        }
    }
}

fn roll_back(engine: &dyn Engine, done: &mut [Done], cause: &str) {
    engine.roll_back_run();
    let was_written =
        |report: &&mut ModelOutcome| report.status == Status::Passed && !report.only_checked;
    for report in done
        .iter_mut()
        .map(|done| &mut done.report)
        .filter(was_written)
    {
        report.forget_write();
        report.status = Status::Skipped;
        report.rolled_back = true;
        report.message = Some(format!("rolled back, because {cause}"));
    }
}
