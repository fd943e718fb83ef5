//! The gate: stages each model, judges its checks, and publishes it only if they hold.

mod atomic;
mod build;
mod conform;
mod context;
mod dependencies;
mod diagnosis;
mod evidence;
mod files;
mod increment;
mod judge;
mod listing;
mod load;
mod measure;
mod old_rows;
mod recheck;
mod references;
mod schedule;

use std::collections::BTreeSet;

use chrono::NaiveDateTime;

pub use dependencies::{Catalog, complete_graph};
pub use evidence::shown_value;
pub use judge::{Judge, Rows};
pub use listing::Listing;

use crate::engine::Engine;
use crate::interrupt;
use crate::problem::{Problem, Result};
use crate::project::Project;
use crate::report::{Action, ModelReport, Report};
use context::Context;
use references::Children;
use schedule::Done;

/// What a run was asked to do besides building its models.
#[derive(Default)]
pub struct Options {
    pub dry_run: bool,
    pub atomic: bool,
    pub strict: bool,
    pub full_refresh: bool,
    pub adopt: bool,
    pub allow_empty_windows: bool,
    pub event_time_start: Option<NaiveDateTime>,
    pub event_time_end: Option<NaiveDateTime>,
    pub listing: Listing,
}

impl Options {
    pub fn action(&self) -> Action {
        if self.dry_run { Action::DryRun } else { Action::Run }
    }
}

/// Builds the chosen models. Each report goes to `on_report` once it is final, in the graph's order.
pub fn run(
    project: &Project,
    chosen: &BTreeSet<usize>,
    catalog: Catalog,
    engine: &dyn Engine,
    options: &Options,
    on_report: &(dyn Fn(&ModelReport) + Sync),
) -> Result<Report> {
    let schemas = catalog.keys().map(|key| key.schema.clone()).collect();
    let context = Context::new(project, chosen, catalog, engine, options)?;
    let report_of = |done: Vec<Done>| Report::new(options.action(), done.into_iter().map(|done| done.report).collect());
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
    if all_held || context.options.dry_run || interrupt::is_requested() {
        return Vec::new();
    }
    let is_rebuilt = |child: usize| done.iter().any(|done| done.model == child && done.change.is_some());
    let parents = done.iter().filter_map(|done| Some(Children { context, parent: done.model, change: done.change? }));
    parents.flat_map(|children| children.stranded(is_rebuilt, engine)).collect()
}
