//! Ends an atomic run: judges the references to what it changed, and then keeps every model or none.

use super::context::Context;
use super::references::Children;
use super::schedule::Done;
use crate::engine::Engine;
use crate::interrupt;
use crate::problem::{Problem, Result};
use crate::project::Privacy;
use crate::report::{ModelReport, Status};

/// The error is that of a commit which failed.
pub fn finish(context: &Context, engine: &dyn Engine, done: &mut [Done]) -> Result<()> {
    if obstacle(done).is_none() {
        judge_references(context, engine, done);
    }
    if let Some(cause) = obstacle(done) {
        roll_back(engine, done, &cause);
        return Ok(());
    }
    if context.options.dry_run {
        return Ok(());
    }
    interrupt::holding(|| engine.commit_run()).map_err(|error| {
        roll_back(engine, done, "the commit failed");
        let lexicon = engine.dialect().lexicon();
        let is_private = done.iter().any(|done| context.model(done.model).privacy(lexicon) != Privacy::Nothing);
        let privacy = if is_private { Privacy::Everything } else { Privacy::Nothing };
        Problem::from(error).prefixed("no model was published: ").revealed(&privacy)
    })
}

/// Why nothing may be kept.
fn obstacle(done: &[Done]) -> Option<String> {
    if interrupt::is_requested() {
        return Some("the run was interrupted".to_owned());
    }
    done.iter().find_map(|done| done.report.refusal())
}

fn judge_references(context: &Context, engine: &dyn Engine, done: &mut [Done]) {
    for Done { model, report, change } in done {
        let Some(change) = change else { continue };
        report.checks.extend(Children { context, parent: *model, change: *change }.judge(engine));
        report.status = Status::of_all(report.checks.iter().map(|check| check.status));
        if report.status != Status::Passed {
            report.forget_write();
        }
    }
}

fn roll_back(engine: &dyn Engine, done: &mut [Done], cause: &str) {
    engine.roll_back_run();
    let was_written = |report: &&mut ModelReport| report.status == Status::Passed && !report.only_checked;
    for report in done.iter_mut().map(|done| &mut done.report).filter(was_written) {
        report.forget_write();
        report.status = Status::Skipped;
        report.rolled_back = true;
        report.message = Some(format!("rolled back, because {cause}"));
    }
}
