//! Takes one node through the stages: compile, stage, quarantine, judge, publish, export.

use std::time::Instant;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::Engine;

use crate::change::Change;
use crate::compile::Compiled;
use crate::context::Context;
use crate::failure_tables::FailureTables;
use crate::judge::{
    Referrers, can_wait_for_hooks, judge_after_hooks, judge_columns, judge_versions, judge_write,
};
use crate::outcome::{ModelOutcome, Status};
use crate::publish::{self, Finished};
use crate::{hooks, quarantine, snapshot, stage};

pub fn build(context: &Context, engine: &dyn Engine, index: usize) -> Finished {
    let started = Instant::now();
    let node = context.node(index);
    engine.monitor().show(format!("building {}", node.name));
    let mut outcome = ModelOutcome::of_model(node);
    let change = match build_in_session(context, engine, index, &mut outcome) {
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
    let is_committed = !context.options.is_one_transaction();
    if is_committed && outcome.status == Status::Passed {
        publish::export(node, engine, &mut outcome);
    }
    Finished {
        node: index,
        outcome,
        change,
    }
}

fn build_in_session(
    context: &Context,
    engine: &dyn Engine,
    index: usize,
    outcome: &mut ModelOutcome,
) -> Result<Option<Change>> {
    let mut work = |engine: &dyn Engine| {
        let mut failure_tables = FailureTables::default();
        let change = run_stages(context, engine, index, outcome, &mut failure_tables)?;
        if let Err(problem) = failure_tables.write(engine) {
            outcome.published = change.is_some();
            outcome.problem.get_or_insert(problem);
        }
        Ok(change)
    };
    if context.node(index).hooks.is_empty() {
        return work(engine);
    }
    hooks::in_own_session(engine, context.options, work)
}

/// Returns the change to the table, if one was published. Any other return drops the draft, which
/// undoes it.
fn run_stages(
    context: &Context,
    engine: &dyn Engine,
    index: usize,
    outcome: &mut ModelOutcome,
    failure_tables: &mut FailureTables,
) -> Result<Option<Change>> {
    let mut compiled = Compiled::new(context, engine, index)?;
    let (own_hooks, is_incremental) = (&context.node(index).hooks, compiled.is_incremental);
    hooks::run(&own_hooks.before_begin, is_incremental, engine)?;

    let mut draft = stage::open_draft(&compiled)?;
    hooks::run_in_draft(
        &own_hooks.before_write,
        is_incremental,
        engine,
        draft.as_mut(),
    )?;
    compiled.rewrite()?;
    let mut after_hooks = Vec::new();
    if own_hooks.may_change_draft() {
        after_hooks = compiled.take_checks(can_wait_for_hooks);
    }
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
    let mut table_rows = write.verdicts.table_rows;
    outcome.row_count = set_aside.batch_rows.or(write.batch_rows).or(table_rows);
    outcome.checks = write.verdicts.into_outcomes();
    if own_hooks.may_change_draft() && !outcome.is_blocked() {
        hooks::run_in_draft(
            &own_hooks.after_write,
            is_incremental,
            engine,
            draft.as_mut(),
        )?;
        let verdicts = judge_after_hooks(&compiled, &after_hooks)?;
        table_rows = verdicts.table_rows.or(table_rows);
        outcome.checks.extend(verdicts.into_outcomes());
        write.change = Change::Anything;
    }
    if !context.options.dry_run {
        failure_tables.add(&compiled.body.checks, &outcome.checks, engine)?;
        failure_tables.add(&after_hooks, &outcome.checks, engine)?;
    }
    if outcome.is_blocked() {
        quarantine::suggest(&compiled, outcome);
        return failure_tables.rescue(engine).map(|()| None);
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
        return failure_tables.rescue(engine).map(|()| None);
    }

    let has_changes = write.change != Change::Nothing;
    if !has_changes {
        drop(draft);
    } else {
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
    if !own_hooks.after_commit.is_empty() {
        run_hooks_after_commit(&compiled, outcome);
    }
    Ok(has_changes.then_some(write.change))
}

/// Nothing can undo these hooks, but rows that they spoil must still stop the node's children.
fn run_hooks_after_commit(compiled: &Compiled, outcome: &mut ModelOutcome) {
    let Compiled { node, engine, .. } = compiled;
    let mut checks = node.body_when(compiled.is_incremental).checks.clone();
    checks.retain(can_wait_for_hooks);
    let verdicts = hooks::run(&node.hooks.after_commit, compiled.is_incremental, *engine)
        .and_then(|()| judge_after_hooks(compiled, &checks));
    let problem = match verdicts {
        Ok(verdicts) if !verdicts.block() => return,
        Ok(verdicts) => {
            outcome.checks = verdicts.into_outcomes();
            Problem::new("a hook after the commit broke its checks")
        }
        Err(problem) => problem,
    };
    outcome.published = !compiled.context.options.is_one_transaction();
    outcome.problem = Some(if outcome.published {
        problem.prefixed(&format!("{} is published, but ", node.name))
    } else {
        problem
    });
}
