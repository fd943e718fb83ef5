//! A run, from its chosen nodes to its outcome.

use std::collections::BTreeSet;

use rowgate_constraints::problem::{Problem, Problems, Result};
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
    refuse_impossible_run(project, chosen, &catalog, engine, options)?;
    if !project.hooks.before_run.is_empty() {
        hooks::before_run(project, engine, options)?;
        catalog = engine
            .existing(&project.schemas(engine.search_path()))
            .map_err(SqlError::into_public)?;
    }
    let schemas = catalog.keys().map(|table| table.schema.clone()).collect();
    let context = Context::new(project, chosen, catalog, engine, options)?;
    let mut outcome = if options.atomic {
        // No outcome is final until the whole run is committed or rolled back.
        let finished = schedule::run_all(&context, engine, schemas, &|_| {});
        end_atomic_run(&context, engine, finished, on_outcome)
    } else {
        let finished = schedule::run_all(&context, engine, schemas, on_outcome);
        end_run(&context, engine, finished)
    };
    for problem in tests_without_a_table(&context) {
        if options.strict {
            outcome.add(problem);
        } else {
            outcome.warnings.push(problem);
        }
    }
    Ok(outcome)
}

fn end_run(context: &Context, engine: &dyn Engine, finished: Vec<Finished>) -> Outcome {
    let warnings = stranded_children(context, engine, &finished);
    let mut problems = Problems::default();
    problems.note(hooks::after_run(
        context.project,
        &finished,
        engine,
        context.options,
    ));
    let broken = publish::judge_side_writes(context, engine, &finished);
    problems.0.extend(broken.0);
    let mut outcome = outcome_of(context.options, finished, problems);
    outcome.warnings.extend(warnings);
    outcome
}

fn end_atomic_run(
    context: &Context,
    engine: &dyn Engine,
    mut finished: Vec<Finished>,
    on_outcome: &dyn Fn(&ModelOutcome),
) -> Outcome {
    let committed = publish::commit_run(context, engine, &mut finished);
    for node in &finished {
        on_outcome(&node.outcome);
    }
    let ended = committed.and_then(|()| hooks_after_atomic_run(context, engine, &finished));
    outcome_of(context.options, finished, ended.err().unwrap_or_default())
}

/// The last hooks come after the commit, and get a transaction of their own.
fn hooks_after_atomic_run(
    context: &Context,
    engine: &dyn Engine,
    finished: &[Finished],
) -> std::result::Result<(), Problems> {
    let is_kept = finished.iter().all(|node| node.outcome.refusal().is_none());
    if context.project.hooks.after_run.is_empty() || !is_kept {
        return Ok(());
    }
    hooks::after_run(context.project, finished, engine, context.options)
        .map_err(Problems::from)
        .and_then(|()| publish::judge_side_writes(context, engine, finished).or(()))
        .inspect_err(|_| engine.roll_back_run())?;
    if !context.options.dry_run && !engine.monitor().is_cancelled() {
        engine.commit_run().map_err(SqlError::into_public)?;
    }
    Ok(())
}

/// Refuses, before anything is written, a run that needs a model which rowgate cannot build, or one
/// transaction across two databases.
fn refuse_impossible_run(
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

fn outcome_of(options: &Options, finished: Vec<Finished>, problems: Problems) -> Outcome {
    let nodes = finished.into_iter().map(|node| node.outcome);
    let mut outcome = Outcome::new(options.action(), nodes.collect());
    for problem in problems.0 {
        outcome.add(problem);
    }
    outcome
}

/// A problem for each test that dbt would run, but whose node is neither chosen nor built. In dbt it
/// fails on the missing table. Here that would keep a parent from being built before its children.
fn tests_without_a_table(context: &Context) -> Vec<Problem> {
    // In a run of nothing but tests, the missing table is its node's own error.
    if context.chosen.is_empty() {
        return Vec::new();
    }
    let mut problems = Problems::default();
    for (index, node) in context.project.nodes.iter().enumerate() {
        if context.chosen.contains(&index) || context.existing(index).is_some() {
            continue;
        }
        for check in node.published_checks() {
            if context.selected.bears_on_test(index, check) {
                let problem = Problem::new(format!(
                    "the test {} was not run, because {} is neither selected nor built",
                    check.rule.text, node.name
                ));
                let help = format!("select {} too, or leave it out with --exclude", node.name);
                problems.push(problem.help(help).at(check.place.clone()));
            }
        }
    }
    problems.0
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
