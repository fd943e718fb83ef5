//! A run, from its chosen nodes to its outcome.

use std::collections::BTreeSet;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::Engine;
use rowgate_project::Project;

use crate::context::Context;
use crate::outcome::{ModelOutcome, Outcome};
use crate::publish::{self, Finished};
use crate::{Catalog, Options, schedule};

/// Builds the chosen nodes. Each one's outcome goes to `on_outcome` once it is final, in the
/// graph's order.
pub fn run(
    project: &Project,
    chosen: &BTreeSet<usize>,
    catalog: Catalog,
    engine: &dyn Engine,
    options: &Options,
    on_outcome: &(dyn Fn(&ModelOutcome) + Sync),
) -> Result<Outcome> {
    let schemas = catalog.keys().map(|table| table.schema.clone()).collect();
    let context = Context::new(project, chosen, catalog, engine, options)?;
    if options.atomic {
        // No outcome is final until the whole run is committed or rolled back.
        let mut finished = schedule::run_all(&context, engine, schemas, &|_| {});
        let committed = publish::commit_run(&context, engine, &mut finished);
        let mut outcome = outcome_of(options, finished);
        outcome.models.iter().for_each(on_outcome);
        if let Err(problem) = committed {
            outcome.add(problem);
        }
        return Ok(outcome);
    }
    let finished = schedule::run_all(&context, engine, schemas, on_outcome);
    let warnings = stranded_children(&context, engine, &finished);
    let mut outcome = outcome_of(options, finished);
    outcome.warnings.extend(warnings);
    Ok(outcome)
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
