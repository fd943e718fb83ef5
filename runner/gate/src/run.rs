//! A run, from its chosen nodes to its outcome.

use std::collections::BTreeSet;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::{Engine, SqlError};
use rowgate_project::{Chosen, Project};

use crate::context::Context;
use crate::outcome::{ModelOutcome, Outcome};
use crate::publish::{self, Finished};
use crate::{Catalog, Options, hooks, schedule};

/// Builds the chosen nodes. Each one's outcome goes to `on_outcome` once it is final, in the
/// graph's order.
pub fn run(
    project: &Project,
    chosen: &Chosen,
    mut catalog: Catalog,
    engine: &dyn Engine,
    options: &Options,
    on_outcome: &(dyn Fn(&ModelOutcome) + Sync),
) -> Result<Outcome> {
    refuse_what_cannot_end_well(project, chosen, &catalog, engine, options)?;
    if !project.hooks.before_run.is_empty() {
        hooks::before_run(project, engine, options)?;
        catalog = engine
            .existing(&project.schemas(engine.search_path()))
            .map_err(SqlError::into_public)?;
    }
    let schemas = catalog.keys().map(|table| table.schema.clone()).collect();
    let context = Context::new(project, chosen, catalog, engine, options)?;
    if options.atomic {
        // No outcome is final until the whole run is committed or rolled back.
        let mut finished = schedule::run_all(&context, engine, schemas, &|_| {});
        let committed = publish::commit_run(&context, engine, &mut finished);
        let mut outcome = outcome_of(options, finished);
        outcome.models.iter().for_each(on_outcome);
        if let Err(problem) = committed.and_then(|()| end_atomic_run(&context, engine, &outcome)) {
            outcome.add(problem);
        }
        return Ok(outcome);
    }
    let finished = schedule::run_all(&context, engine, schemas, on_outcome);
    let warnings = stranded_children(&context, engine, &finished);
    let mut outcome = outcome_of(options, finished);
    outcome.warnings.extend(warnings);
    if let Err(problem) = hooks::after_run(project, &outcome.models, engine, options) {
        outcome.add(problem);
    }
    Ok(outcome)
}

/// The last hooks come after the commit, and get a transaction of their own.
fn end_atomic_run(context: &Context, engine: &dyn Engine, outcome: &Outcome) -> Result<()> {
    let is_kept = outcome.models.iter().all(|model| model.refusal().is_none());
    if context.project.hooks.after_run.is_empty() || !is_kept {
        return Ok(());
    }
    hooks::after_run(context.project, &outcome.models, engine, context.options)
        .inspect_err(|_| engine.roll_back_run())?;
    if !context.options.dry_run && !engine.monitor().is_cancelled() {
        engine.commit_run().map_err(SqlError::into_public)?;
    }
    Ok(())
}

fn refuse_what_cannot_end_well(
    project: &Project,
    chosen: &Chosen,
    catalog: &Catalog,
    engine: &dyn Engine,
    options: &Options,
) -> Result<()> {
    for parent in chosen
        .nodes
        .iter()
        .flat_map(|node| project.graph.parents(*node))
    {
        let parent = &project.nodes[parent];
        // Its children can read a table that another tool has built.
        let is_built = catalog
            .get(&parent.id(engine.search_path()))
            .is_some_and(|table| !table.is_view);
        if let Some(problem) = parent.unsupported.first().filter(|_| !is_built) {
            return Err(problem.clone());
        }
    }
    let nodes = chosen.nodes.iter().map(|node| &project.nodes[*node]);
    let databases: BTreeSet<_> = nodes.map(|node| node.attached_database()).collect();
    if options.is_one_transaction() && databases.len() > 1 {
        return Err(Problem::new(
            "--atomic and --dry-run need one transaction, and that can write to only one database",
        )
        .help("select the models of one database"));
    }
    Ok(())
}

fn outcome_of(options: &Options, finished: Vec<Finished>) -> Outcome {
    let nodes = finished.into_iter().map(|node| node.outcome);
    Outcome::new(options.action(), nodes.collect())
}

/// A warning for each child that now holds orphans, because its parent was published and it was
/// not.
fn stranded_children(
    context: &Context,
    engine: &dyn Engine,
    finished: &[Finished],
) -> Vec<Problem> {
    let all_held = finished.iter().all(|node| node.outcome.refusal().is_none());
    if all_held || context.options.dry_run || engine.monitor().is_cancelled() {
        return Vec::new();
    }
    let is_rebuilt = |child: usize| {
        finished
            .iter()
            .any(|other| other.node == child && other.change.is_some())
    };
    finished
        .iter()
        .filter_map(|parent| parent.referrers(context))
        .flat_map(|referrers| referrers.stranded(is_rebuilt, engine))
        .collect()
}
