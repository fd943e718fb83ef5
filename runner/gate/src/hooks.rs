//! Runs a user's statements around a write or a whole run.

use rowgate_constraints::problem::Result;
use rowgate_engine::{Draft, Engine};
use rowgate_project::hooks::HookList;
use rowgate_project::invocation::RunResult;
use rowgate_project::{Node, Project, privacy_of_all};

use crate::Options;
use crate::database::EngineDatabase;
use crate::outcome::ModelOutcome;
use crate::publish::Finished;

pub fn run(hooks: &HookList, is_incremental: bool, engine: &dyn Engine) -> Result<()> {
    hooks
        .iter()
        .try_for_each(|hook| hook.run(is_incremental, &EngineDatabase(engine)))
}

pub fn run_in_draft(
    hooks: &HookList,
    is_incremental: bool,
    engine: &dyn Engine,
    draft: &mut dyn Draft,
) -> Result<()> {
    if !hooks.is_empty() {
        run(hooks, is_incremental, engine)?;
        draft.notice_changes()?;
    }
    Ok(())
}

/// Does the work on a connection of its own, so that what a hook sets ends with it. A run in one
/// transaction has only the one.
pub fn in_own_session<T>(
    engine: &dyn Engine,
    options: &Options,
    mut work: impl FnMut(&dyn Engine) -> Result<T>,
) -> Result<T> {
    if options.is_one_transaction() {
        return work(engine);
    }
    let mut result = None;
    engine.as_published(&mut |own| result = Some(work(own)))?;
    result.unwrap_or_else(|| work(engine))
}

pub fn before_run(project: &Project, engine: &dyn Engine, options: &Options) -> Result<()> {
    around_run(&project.hooks.before_run, project, engine, options)
}

pub fn after_run(
    project: &Project,
    run: &[Finished],
    engine: &dyn Engine,
    options: &Options,
) -> Result<()> {
    if project.hooks.after_run.is_empty() || engine.monitor().is_cancelled() {
        return Ok(());
    }
    let results = run
        .iter()
        .flat_map(|finished| results_of(&project.nodes[finished.node], &finished.outcome));
    project.invocation.results.get_or_init(|| results.collect());
    around_run(&project.hooks.after_run, project, engine, options)
}

fn around_run(
    hooks: &HookList,
    project: &Project,
    engine: &dyn Engine,
    options: &Options,
) -> Result<()> {
    if hooks.is_empty() {
        return Ok(());
    }
    let done = in_own_session(engine, options, |engine| run(hooks, false, engine));
    // The error may quote a row of any node.
    let privacy = || privacy_of_all(&project.nodes, engine.dialect().lexicon());
    done.map_err(|problem| problem.revealed(&privacy()))
}

/// The results of a node and of its tests, with no value from a row.
fn results_of(node: &Node, outcome: &ModelOutcome) -> Vec<RunResult> {
    let mut results = Vec::new();
    if node.is_published() && !outcome.only_checked {
        results.push(RunResult {
            id: node.labels.id.clone(),
            status: outcome.status.name(),
            seconds: outcome.seconds,
            rows: outcome.row_count,
            message: outcome.message.clone(),
        });
    }
    for check in outcome.checks.iter().filter(|check| check.child.is_none()) {
        let mut declared = node.published_checks().iter();
        let own = declared.find(|own| own.rule.text == check.rule && own.place == check.place);
        results.extend(own.and_then(|own| own.test.as_ref()).map(|test| RunResult {
            id: test.labels.id.clone(),
            status: check.status.name(),
            seconds: 0.0,
            rows: check.violations,
            message: check.shareable.message.clone(),
        }));
    }
    results
}
