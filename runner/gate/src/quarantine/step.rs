//! Sets a batch's bad rows aside, retries the waiting ones, and writes the quarantine table.

use chrono::Utc;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{FAILED_RULES, Relation, Select, TableName, count, seal};
use rowgate_engine::{Draft, Marker, Replaced};
use rowgate_project::{Declared, quarantine};

use super::outcomes::RuleOutcomes;
use super::retry::{Retried, Retry};
use super::rows::{QUARANTINED_AT, Rows};
use super::sift::{PublishedRows, Sieve, Sifted};
use super::waiting;
use crate::compile::Compiled;
use crate::outcome::{CheckOutcome, QuarantineCounts};
use crate::query::{self, column_names, union_all, union_of};
use crate::stage::{Increment, Replacement, StagedRows};

/// What the quarantine did. All of it is empty for a node that has none.
#[derive(Default)]
pub struct SetAside {
    /// Each rule's outcome, with the index of its check.
    pub outcomes: Vec<(usize, CheckOutcome)>,
    /// The batch's rows that go on. Past a limit, all of its rows.
    pub batch_rows: Option<u64>,
    pub counts: Option<QuarantineCounts>,
    pub remark: Option<String>,
}

impl SetAside {
    pub fn is_past_limit(&self) -> bool {
        self.outcomes.iter().any(|(_, outcome)| outcome.blocks())
    }
}

/// Leaves `rows` as they are to be judged and published, unless a limit is passed.
pub fn set_aside(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    rows: &mut StagedRows,
) -> Result<SetAside> {
    if !compiled.has_quarantine() {
        return Ok(SetAside::default());
    }
    refuse_rules_on_own_table(compiled)?;
    let table = quarantine::table_of(&compiled.table);
    let waiting = draft.waiting_rows(is_listed(compiled)?.then_some(&table))?;
    let mut step = Step {
        compiled,
        draft,
        table,
        waiting,
    };
    match rows {
        StagedRows::Replacement(replacement) => step.for_replacement(replacement),
        StagedRows::Increment(increment) => step.for_increment(increment),
    }
}

/// Whether the catalog has the quarantine table. Someone else's table of that name is an error.
fn is_listed(compiled: &Compiled) -> Result<bool> {
    let Some(existing) = compiled.quarantine_table() else {
        return Ok(false);
    };
    if existing.marker == Some(Marker::of_quarantine()) || compiled.context.options.adopt {
        return Ok(true);
    }
    let name = quarantine::table_of(&compiled.node.table);
    Err(Problem::new(format!(
        "{name} exists, and rowgate did not build it as a quarantine"
    ))
    .help("rename it, or run once with --adopt to let the model take it over"))
}

fn refuse_rules_on_own_table(compiled: &Compiled) -> Result<()> {
    let mut rules = compiled
        .body
        .checks
        .iter()
        .filter(|check| check.quarantines());
    match rules.find(|rule| compiled.reads_own_table_by_name(rule)) {
        None => Ok(()),
        Some(rule) => Err(
            Problem::new("this rule reads the table whose rows it is to decide on")
                .help("write `@constraint`, or use `references` or a key constraint")
                .at(rule.place.clone()),
        ),
    }
}

struct Step<'a> {
    compiled: &'a Compiled<'a>,
    draft: &'a mut dyn Draft,
    /// The quarantine table.
    table: TableName,
    /// Where the rows are that earlier runs set aside.
    waiting: Option<TableName>,
}

impl Step<'_> {
    fn for_replacement(&mut self, replacement: &mut Replacement) -> Result<SetAside> {
        let compiled = self.compiled;
        let batch = Rows::of(compiled, replacement.staged.clone())?;
        replacement.query.validate(compiled, &batch.relation)?;
        let (sifted, mut set_aside) = self.sift_batch(&batch, None, !replacement.is_temporary)?;
        if set_aside.is_past_limit() {
            return Ok(set_aside);
        }
        set_aside.remark = self.remark_on_dropped_rows()?;
        set_aside.counts = Some(QuarantineCounts {
            quarantined_row_count: sifted.failed_count,
            released_row_count: 0,
            superseded_row_count: 0,
            waiting_row_count: self.write_table(&sifted, Vec::new(), &batch.relation)?,
        });
        if replacement.is_temporary || sifted.failed_count > 0 {
            let dialect = compiled.engine.dialect();
            let passed = seal(&sifted.passed.to_string(), &[&batch.relation], dialect);
            replacement.staged = match compiled.node.write.snapshot {
                Some(_) => self.draft.stage(&passed)?,
                None => self.draft.replace(&passed, false)?,
            };
        }
        Ok(set_aside)
    }

    /// A table model's quarantine is replaced on every run. Any other loss of waiting rows is told.
    fn remark_on_dropped_rows(&self) -> Result<Option<String>> {
        let node = self.compiled.node;
        let is_usual = !node.write.kind.is_incremental() && node.has_quarantine_rules();
        let Some(waiting) = self.waiting.as_ref().filter(|_| !is_usual) else {
            return Ok(None);
        };
        let rows = self.count_waiting(waiting)?;
        Ok((rows > 0)
            .then(|| format!("{} of earlier runs dropped", count(rows, "quarantined row"))))
    }

    fn count_waiting(&self, table: &TableName) -> Result<u64> {
        let engine = self.compiled.engine;
        Ok(query::count_rows(
            engine,
            Select::from(table.sql(engine.dialect())),
            &[],
        )?)
    }

    fn for_increment(&mut self, increment: &mut Increment) -> Result<SetAside> {
        let compiled = self.compiled;
        let dialect = compiled.engine.dialect();
        if !increment.changes_table {
            self.leave_table_as_it_is(increment)?;
        }
        let batch = Rows::of(compiled, increment.staged.clone())?;
        let published = published_rows(compiled, increment);
        let (sifted, mut set_aside) = self.sift_batch(&batch, Some(&published), false)?;
        if set_aside.is_past_limit() {
            return Ok(set_aside);
        }
        let mut counts = QuarantineCounts {
            quarantined_row_count: sifted.failed_count,
            ..QuarantineCounts::default()
        };
        let mut written = sifted.stage_passed(compiled, self.draft, &batch.relation)?;
        increment.delivered = written.relation.clone();

        let mut still_waiting = Vec::new();
        let mut waiting = None;
        if let Some(table) = &self.waiting {
            let rows = waiting::read(compiled, self.draft, table, increment)?;
            counts.superseded_row_count = self.count_waiting(table)? - rows.count;
            waiting = Some(rows).filter(|rows| rows.count > 0);
        }
        if let Some(waiting) = waiting {
            let retried = self.retry(&waiting, &written, increment, published)?;
            still_waiting = retried.still_waiting;
            if let Some(released) = retried.released {
                counts.released_row_count = released.count;
                let both = Select::from(
                    union_all(&released.relation, &written.relation, dialect).aliased(dialect),
                );
                written = Rows::stage(compiled, self.draft, &both.to_string(), &batch.relation)?;
            }
            // Even if none is released, their failed rules may have changed.
            increment.changes_table = true;
        }

        counts.waiting_row_count = self.write_table(&sifted, still_waiting, &batch.relation)?;
        set_aside.counts = Some(counts);
        increment.changes_table |= self.waiting.is_some() != compiled.node.has_quarantine_rules();
        if compiled.node.write.kind.updates_by_key() {
            increment.replacing = written.staged.table.clone();
        }
        increment.batch = written.relation;
        increment.staged = written.staged;
        Ok(set_aside)
    }

    /// Judges the waiting rows against the table as it will be with the `written` ones.
    fn retry(
        &mut self,
        waiting: &Rows,
        written: &Rows,
        increment: &Increment,
        published: PublishedRows,
    ) -> Result<Retried> {
        let compiled = self.compiled;
        let staying = published.beside(compiled, &written.relation);
        let retry = Retry {
            compiled,
            batch: &written.relation,
            window: increment.window.as_ref(),
            table: PublishedRows {
                rows: union_all(&staying, &written.relation, compiled.engine.dialect()),
                replaced: published.replaced,
            },
        };
        retry.run(self.draft, waiting)
    }

    /// An empty batch changes neither the table's columns nor its watermark, even if rows are released.
    fn leave_table_as_it_is(&mut self, increment: &mut Increment) -> Result<()> {
        let compiled = self.compiled;
        increment.query.loaded_at = compiled.last_loaded_at();
        increment.drop_alterations(compiled, self.draft)
    }

    fn sift_batch(
        &mut self,
        batch: &Rows,
        published: Option<&PublishedRows>,
        is_likely_clean: bool,
    ) -> Result<(Sifted, SetAside)> {
        let compiled = self.compiled;
        if let Some(taken) = [FAILED_RULES, QUARANTINED_AT]
            .iter()
            .find(|name| batch.relation.find(name).is_some())
        {
            return Err(Problem::new(format!(
                "the quarantine table needs the name `{taken}` for a column of its own"
            ))
            .help("rename the model's column, or leave it out"));
        }
        let sieve = Sieve {
            compiled,
            is_rule: &Declared::quarantines,
            published,
        };
        let sifted = if is_likely_clean && sieve.has_no_violation(batch) {
            Sifted::of_clean(compiled, batch)
        } else {
            sieve.sift(self.draft, batch)?
        };
        let outcomes = RuleOutcomes {
            compiled,
            batch,
            sifted: &sifted,
        }
        .all()?;
        let mut set_aside = SetAside {
            outcomes,
            ..SetAside::default()
        };
        let left_out = if set_aside.is_past_limit() {
            0
        } else {
            sifted.failed_count
        };
        set_aside.batch_rows = Some(batch.count - left_out);
        Ok((sifted, set_aside))
    }

    /// Returns how many rows the quarantine table now has. With no rule and no row left, it is dropped.
    fn write_table(
        &mut self,
        sifted: &Sifted,
        still_waiting: Vec<Select>,
        batch: &Relation,
    ) -> Result<u64> {
        let Compiled { engine, node, .. } = self.compiled;
        let dialect = engine.dialect();
        let now = dialect.string(&Utc::now().format("%Y-%m-%d %H:%M:%S%.6f+00:00").to_string());
        let own_columns = [
            FAILED_RULES.to_owned(),
            format!(
                "CAST({now} AS {}) AS {QUARANTINED_AT}",
                dialect.instant_type()
            ),
        ];
        let with_time = |failed: &Select| {
            failed
                .nested("__failed")
                .list(column_names(batch, dialect))
                .list(&own_columns)
        };

        let mut total = sifted.failed_count;
        if !still_waiting.is_empty() {
            total += query::count_rows(
                *engine,
                Select::from(format!("({}) AS __waiting", union_of(&still_waiting))),
                &[batch],
            )?;
        }
        let parts: Vec<Select> = sifted
            .failed
            .iter()
            .map(with_time)
            .chain(still_waiting)
            .collect();
        let sql = seal(&union_of(&parts), &[batch], dialect);
        let is_needed = total > 0 || node.has_quarantine_rules();
        self.draft
            .replace_quarantine(&self.table, is_needed.then_some(sql.as_str()))?;
        Ok(total)
    }
}

/// Under a merge, a row that is set aside leaves the published version in place. The other kinds
/// replace what the whole batch would have.
fn published_rows(compiled: &Compiled, increment: &Increment) -> PublishedRows {
    let by_batch = PublishedRows {
        rows: increment.old.clone(),
        replaced: increment.query.replaced(compiled),
    };
    if compiled.node.write.kind.updates_by_key() {
        return by_batch;
    }
    PublishedRows {
        rows: by_batch.beside(compiled, &increment.batch),
        replaced: Replaced::Nothing,
    }
}
