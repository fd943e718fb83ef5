//! Takes one node through the stages: compile, stage, quarantine, judge, publish, export.

use std::time::Instant;

use chrono::NaiveDateTime;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::{Draft, Engine};
use rowgate_project::Declared;
use rowgate_project::hooks::HookList;

use crate::change::Change;
use crate::compile::Compiled;
use crate::context::Context;
use crate::failure_tables::FailureTables;
use crate::judge::{
    Referrers, can_wait_for_hooks, judge_after_hooks, judge_columns, judge_versions, judge_write,
};
use crate::outcome::{ModelOutcome, QuarantineCounts, Status};
use crate::publish::{self, Finished};
use crate::{hooks, quarantine, snapshot, stage};

pub fn build(context: &Context, engine: &dyn Engine, index: usize) -> Finished {
    let started = Instant::now();
    let node = context.node(index);
    engine.monitor().show(format!("building {}", node.name));
    let mut finished = Finished::unchanged(index, ModelOutcome::of_model(node));
    let built = if node.hooks.is_empty() {
        build_on(context, engine, &mut finished)
    } else {
        hooks::in_own_session(engine, context.options, |own| {
            build_on(context, own, &mut finished)
        })
    };
    let outcome = &mut finished.outcome;
    if let Err(problem) = built {
        outcome.problem = Some(problem.at(node.body.place(None)));
    }
    let has_error = outcome.problems().next().is_some();
    if has_error && engine.monitor().is_cancelled() && !outcome.may_be_published {
        outcome.checks.clear();
        outcome.problem = Some(Problem::new("it was interrupted, and rolled back"));
    }
    outcome.settle(started, &node.privacy(engine.dialect().lexicon()));
    let is_committed = !context.options.is_one_transaction();
    if is_committed && outcome.status == Status::Passed {
        publish::export(node, engine, outcome);
    }
    finished
}

/// The part of a build that shares one session with the node's hooks.
fn build_on(context: &Context, engine: &dyn Engine, finished: &mut Finished) -> Result<()> {
    let mut build = Build {
        compiled: Compiled::new(context, engine, finished.node)?,
        outcome: &mut finished.outcome,
        checks_after_hooks: Vec::new(),
        failure_tables: FailureTables::default(),
        side_writes_seen: 0,
    };
    finished.change = build.run_stages()?;
    finished.side_writes_seen = build.side_writes_seen;
    if let Err(problem) = build.failure_tables.write(engine) {
        finished.outcome.published = finished.change.is_some();
        finished.outcome.problem.get_or_insert(problem);
    }
    Ok(())
}

struct Build<'a> {
    compiled: Compiled<'a>,
    outcome: &'a mut ModelOutcome,
    /// The checks that are judged only once the hooks have run. `compiled` has the others.
    checks_after_hooks: Vec<Declared>,
    failure_tables: FailureTables,
    /// As [`Finished::side_writes_seen`].
    side_writes_seen: usize,
}

/// What a draft holds. The outcome tells of it only once it is published.
struct Written {
    change: Change,
    table_rows: Option<u64>,
    /// The table's rows that checks judge. Those of a snapshot are its current versions.
    judged_rows: Option<u64>,
    removed_rows: Option<u64>,
    quarantine: Option<QuarantineCounts>,
    /// What the write changes besides rows.
    remarks: Vec<String>,
    /// A microbatch's next watermark.
    loaded_at: Option<NaiveDateTime>,
}

impl<'a> Build<'a> {
    /// Returns the change to the table, if one was published. Any other return drops the draft,
    /// which undoes it.
    fn run_stages(&mut self) -> Result<Option<Change>> {
        let Compiled {
            context,
            engine,
            index,
            node,
            ..
        } = self.compiled;
        // A batch's checks may pass over the old rows, and so over a write to those.
        if !context.adds_to_table(index) {
            self.note_side_writes_as_seen();
        }
        let mut draft = self.open_draft()?;
        let Some(mut written) = self.write_and_judge(draft.as_mut())? else {
            return Ok(None);
        };
        if node.hooks.may_change_draft() && !self.outcome.is_blocked() {
            self.run_hooks_after_write(draft.as_mut(), &mut written)?;
        }
        self.note_failure_tables()?;
        if self.outcome.is_blocked() {
            quarantine::suggest(&self.compiled, self.outcome);
        } else {
            let orphans = self
                .referrers(&written)
                .judge_in_draft(engine, draft.as_mut())?;
            self.outcome.checks.extend(orphans);
        }
        if self.outcome.is_blocked() {
            self.failure_tables.rescue(engine)?;
            return Ok(None);
        }
        Ok(self.publish(draft, written))
    }

    /// Opens the draft between the hooks that come before the write.
    fn open_draft(&mut self) -> Result<Box<dyn Draft + 'a>> {
        let own_hooks = &self.compiled.node.hooks;
        self.run_hooks(&own_hooks.before_begin)?;
        let mut draft = stage::open_draft(&self.compiled)?;
        self.run_hooks_in_draft(&own_hooks.before_write, draft.as_mut())?;
        self.compiled.rewrite()?;
        if own_hooks.may_change_draft() {
            self.checks_after_hooks = self.compiled.take_checks(can_wait_for_hooks);
        }
        Ok(draft)
    }

    /// `None` if the node is refused before its rows reach the table: for its columns, or because
    /// too many rows would be set aside.
    fn write_and_judge(&mut self, draft: &mut dyn Draft) -> Result<Option<Written>> {
        let (compiled, outcome) = (&self.compiled, &mut *self.outcome);
        let rows = stage::run_query(compiled, draft)?;
        let on_columns = judge_columns(compiled, &rows)?;
        if on_columns.block() {
            outcome.row_count = rows.count();
            outcome.checks = on_columns.into_outcomes();
            return Ok(None);
        }
        let mut staged = rows.conformed(compiled, draft)?;
        outcome.warnings = stage::file_warnings(compiled, draft)?;

        let set_aside = quarantine::set_aside(compiled, draft, &mut staged)?;
        if set_aside.is_past_limit() {
            outcome.row_count = set_aside.batch_rows;
            let checks = set_aside.outcomes.into_iter();
            outcome.checks = checks.map(|(_, check)| check).collect();
            return Ok(None);
        }

        let mut judged = match &compiled.node.write.snapshot {
            Some(settings) => {
                let versioned = snapshot::add_versions(compiled, settings, draft, staged)?;
                judge_versions(compiled, draft, versioned)?
            }
            None => judge_write(compiled, draft, staged)?,
        };
        judged.verdicts.add_unjudged(set_aside.outcomes);
        judged.verdicts.overrule(on_columns.outcomes);
        judged.remarks.extend(set_aside.remark);
        let table_rows = judged.verdicts.table_rows;
        outcome.row_count = set_aside.batch_rows.or(judged.batch_rows).or(table_rows);
        outcome.checks = judged.verdicts.into_outcomes();
        Ok(Some(Written {
            change: judged.change,
            table_rows,
            judged_rows: judged.judged_rows,
            removed_rows: judged.removed_rows,
            quarantine: set_aside.counts,
            remarks: judged.remarks,
            loaded_at: judged.loaded_at,
        }))
    }

    /// Runs those hooks, and judges the whole table as they leave it.
    fn run_hooks_after_write(
        &mut self,
        draft: &mut dyn Draft,
        written: &mut Written,
    ) -> Result<()> {
        self.run_hooks_in_draft(&self.compiled.node.hooks.after_write, draft)?;
        self.note_side_writes_as_seen();
        let verdicts = judge_after_hooks(&self.compiled, &self.checks_after_hooks)?;
        written.table_rows = verdicts.table_rows.or(written.table_rows);
        written.change = Change::Anything;
        self.outcome.checks.extend(verdicts.into_outcomes());
        Ok(())
    }

    fn run_hooks(&self, list: &HookList) -> Result<()> {
        hooks::run(list, self.compiled.is_incremental, self.compiled.engine)
    }

    fn run_hooks_in_draft(&self, list: &HookList, draft: &mut dyn Draft) -> Result<()> {
        hooks::run_in_draft(
            list,
            self.compiled.is_incremental,
            self.compiled.engine,
            draft,
        )
    }

    fn note_side_writes_as_seen(&mut self) {
        let invocation = &self.compiled.context.project.invocation;
        self.side_writes_seen = invocation.side_writes.count();
    }

    fn note_failure_tables(&mut self) -> Result<()> {
        let compiled = &self.compiled;
        if compiled.context.options.dry_run {
            return Ok(());
        }
        for checks in [&compiled.body.checks, &self.checks_after_hooks] {
            self.failure_tables
                .add(checks, &self.outcome.checks, compiled.engine)?;
        }
        Ok(())
    }

    fn referrers(&self, written: &Written) -> Referrers<'a> {
        Referrers {
            context: self.compiled.context,
            parent: self.compiled.index,
            change: written.change,
        }
    }

    /// Commits the draft, unless it changes nothing, and tells the outcome what it held.
    fn publish(&mut self, draft: Box<dyn Draft + '_>, written: Written) -> Option<Change> {
        let compiled = &self.compiled;
        let has_changes = written.change != Change::Nothing;
        if has_changes {
            let marker = publish::next_marker(
                compiled,
                &self.referrers(&written),
                written.judged_rows,
                self.outcome.row_count,
                written.loaded_at,
            );
            if !publish::commit(compiled.engine, draft, &marker, self.outcome) {
                return None;
            }
        } else {
            drop(draft);
        }
        let outcome = &mut *self.outcome;
        if compiled.context.adds_to_table(compiled.index) {
            outcome.table_row_count = written.table_rows;
        }
        outcome.removed_row_count = written.removed_rows;
        outcome.quarantine = written.quarantine;
        quarantine::add_queries(compiled, outcome);
        if !written.remarks.is_empty() {
            outcome.message = Some(written.remarks.join(", "));
        }
        if !compiled.node.hooks.after_commit.is_empty() {
            self.run_hooks_after_commit();
        }
        has_changes.then_some(written.change)
    }

    /// Nothing can undo these hooks, but rows that they spoil must still stop the node's children.
    fn run_hooks_after_commit(&mut self) {
        let node = self.compiled.node;
        let mut checks = node.body_when(self.compiled.is_incremental).checks.clone();
        checks.retain(can_wait_for_hooks);
        let ran = self.run_hooks(&node.hooks.after_commit);
        self.note_side_writes_as_seen();
        let outcome = &mut *self.outcome;
        let problem = match ran.and_then(|()| judge_after_hooks(&self.compiled, &checks)) {
            Ok(verdicts) if !verdicts.block() => return,
            Ok(verdicts) => {
                outcome.checks = verdicts.into_outcomes();
                Problem::new("a hook after the commit broke its checks")
            }
            Err(problem) => problem,
        };
        outcome.published = !self.compiled.context.options.is_one_transaction();
        outcome.problem = Some(if outcome.published {
            problem.prefixed(&format!("{} is published, but ", node.name))
        } else {
            problem
        });
    }
}
