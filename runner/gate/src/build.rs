//! Takes one node through the stages: compile, stage, quarantine, judge, publish, export.

use std::time::Instant;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::Engine;

use crate::change::Change;
use crate::compile::Compiled;
use crate::context::Context;
use crate::judge::{Referrers, judge_columns, judge_versions, judge_write};
use crate::outcome::{ModelOutcome, Status};
use crate::publish::{self, Finished};
use crate::{quarantine, snapshot, stage};

pub fn build(context: &Context, engine: &dyn Engine, index: usize) -> Finished {
    let started = Instant::now();
    let node = context.node(index);
    engine.monitor().show(format!("building {}", node.name));
    let mut outcome = ModelOutcome::of_model(node);
    let change = match run_stages(context, engine, index, &mut outcome) {
        Ok(change) => change,
        Err(problem) => {
            outcome.problem = Some(problem.at(node.body.place(None)));
            None
        }
    };
    let has_error = outcome.problems().next().is_some();
    if has_error && engine.monitor().is_cancelled() && !outcome.may_be_published {
        outcome.checks.clear();
        outcome.problem = Some(Problem::new("it was interrupted, and rolled back"));
    }
    outcome.settle(started, &node.privacy(engine.dialect().lexicon()));
    let is_committed = !context.options.dry_run && !context.options.atomic;
    if is_committed && outcome.status == Status::Passed {
        publish::export(node, engine, &mut outcome);
    }
    Finished {
        node: index,
        outcome,
        change,
    }
}

/// Returns the change to the table, if one was published. Any other return drops the draft, which
/// undoes it.
fn run_stages(
    context: &Context,
    engine: &dyn Engine,
    index: usize,
    outcome: &mut ModelOutcome,
) -> Result<Option<Change>> {
    let compiled = Compiled::new(context, engine, index)?;

    let mut draft = stage::open_draft(&compiled)?;
    let rows = stage::run_query(&compiled, draft.as_mut())?;
    let on_columns = judge_columns(&compiled, &rows)?;
    if on_columns.block() {
        outcome.row_count = rows.count();
        outcome.checks = on_columns.into_outcomes();
        return Ok(None);
    }
    let mut staged = rows.conformed(&compiled, draft.as_mut())?;
    outcome.warnings = stage::file_warnings(&compiled, draft.as_mut())?;

    let set_aside = quarantine::set_aside(&compiled, draft.as_mut(), &mut staged)?;
    if set_aside.is_past_limit() {
        outcome.row_count = set_aside.batch_rows;
        outcome.checks = set_aside
            .outcomes
            .into_iter()
            .map(|(_, check)| check)
            .collect();
        return Ok(None);
    }

    let mut write = match &compiled.node.write.snapshot {
        Some(settings) => {
            let versioned = snapshot::add_versions(&compiled, settings, draft.as_mut(), staged)?;
            judge_versions(&compiled, draft.as_mut(), versioned)?
        }
        None => judge_write(&compiled, draft.as_mut(), staged)?,
    };
    write.verdicts.add_unjudged(set_aside.outcomes);
    write.verdicts.overrule(on_columns.outcomes);
    write.remarks.extend(set_aside.remark);
    let table_rows = write.verdicts.table_rows;
    outcome.row_count = set_aside.batch_rows.or(write.batch_rows).or(table_rows);
    outcome.checks = write.verdicts.into_outcomes();
    if outcome.is_blocked() {
        quarantine::suggest(&compiled, outcome);
        return Ok(None);
    }
    let referrers = Referrers {
        context,
        parent: index,
        change: write.change,
    };
    outcome
        .checks
        .extend(referrers.judge_in_draft(engine, draft.as_mut())?);
    if outcome.is_blocked() {
        return Ok(None);
    }

    let has_changes = write.change != Change::Nothing;
    if has_changes {
        let marker = publish::next_marker(
            &compiled,
            &referrers,
            write.judged_rows,
            outcome.row_count,
            write.loaded_at,
        );
        if !publish::commit(engine, draft, &marker, outcome) {
            return Ok(None);
        }
    }
    if context.adds_to_table(index) {
        outcome.table_row_count = table_rows;
    }
    outcome.removed_row_count = write.removed_rows;
    outcome.quarantine = set_aside.counts;
    quarantine::add_queries(&compiled, outcome);
    if !write.remarks.is_empty() {
        outcome.message = Some(write.remarks.join(", "));
    }
    Ok(has_changes.then_some(write.change))
}
