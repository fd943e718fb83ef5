//! A run, from its chosen nodes to its outcome.

use std::collections::BTreeSet;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::Engine;
use rowgate_project::Project;

use crate::context::Context;
use crate::outcome::{ModelOutcome, Outcome};
use crate::references::Children;
use crate::schedule::{self, Done};
use crate::{Catalog, Options, atomic};

/// Builds the chosen models. Each report goes to `on_report` once it is final, in the graph's order.
pub fn run(
    project: &Project,
    chosen: &BTreeSet<usize>,
    catalog: Catalog,
    engine: &dyn Engine,
    options: &Options,
    on_report: &(dyn Fn(&ModelOutcome) + Sync),
) -> Result<Outcome> {
    let schemas = catalog.keys().map(|key| key.schema.clone()).collect();
    let context = Context::new(project, chosen, catalog, engine, options)?;
    let report_of = |done: Vec<Done>| {
        Outcome::new(
            options.action(),
            done.into_iter().map(|done| done.report).collect(),
        )
    };
    if !options.atomic {
        let done = schedule::walk(&context, engine, schemas, on_report);
        let warnings = stranded_children(&context, engine, &done);
        let mut report = report_of(done);
        report.warnings.extend(warnings);
        return Ok(report);
    }
    let mut done = schedule::walk(&context, engine, schemas, &|_| {});
    let committed = atomic::finish(&context, engine, &mut done);
    let mut report = report_of(done);
    report.models.iter().for_each(on_report);
    if let Err(problem) = committed {
        report.add(problem);
    }
    Ok(report)
}

/// A warning for each child that now holds orphans, because its parent was published and it was not.
fn stranded_children(context: &Context, engine: &dyn Engine, done: &[Done]) -> Vec<Problem> {
    let all_held = done.iter().all(|done| done.report.refusal().is_none());
    if all_held || context.options.dry_run || engine.monitor().is_cancelled() {
        return Vec::new();
    }
    let is_rebuilt = |child: usize| {
        done.iter()
            .any(|done| done.model == child && done.change.is_some())
    };
    let parents = done.iter().filter_map(|done| {
        Some(Children {
            context,
            parent: done.model,
            change: done.change?,
        })
    });
    parents
        .flat_map(|children| children.stranded(is_rebuilt, engine))
        .collect()
}
