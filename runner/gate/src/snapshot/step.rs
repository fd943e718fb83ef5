//! Writes a batch's new versions into a snapshot's draft.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Relation, Select, count, seal};
use rowgate_engine::{Alteration, Draft, Replaced, Staged};
use rowgate_project::snapshot::{HardDeletes, Snapshot, Strategy};

use super::queries::{Queries, now};
use crate::change::Change;
use crate::compile::Compiled;
use crate::query;
use crate::stage::{Increment, Replacement, StagedRows, is_lossless, key_column};

/// A snapshot's table as it is to be published. No check has judged it yet.
pub struct Versioned {
    pub table: Relation,
    pub current_rows: u64,
    pub batch: Relation,
    pub batch_rows: Option<u64>,
    /// The rows of a plain table that the snapshot takes the place of.
    pub removed_rows: u64,
    pub change: Change,
    pub remarks: Vec<String>,
}

pub fn add_versions(
    compiled: &Compiled,
    snapshot: &Snapshot,
    draft: &mut dyn Draft,
    rows: StagedRows,
) -> Result<Versioned> {
    if snapshot.hard_deletes != HardDeletes::Ignore && compiled.node.has_quarantine_rules() {
        return Err(Problem::new(
            "a snapshot with hard deletes would take a quarantined row for a deleted one",
        )
        .help("write `@constraint` for `@quarantine`"));
    }
    let step = Step { compiled, snapshot };
    match rows {
        StagedRows::Replacement(first) => step.first_load(draft, &first),
        StagedRows::Increment(increment) => step.later_load(draft, *increment),
    }
}

struct Step<'a> {
    compiled: &'a Compiled<'a>,
    snapshot: &'a Snapshot,
}

impl Step<'_> {
    fn first_load(&self, draft: &mut dyn Draft, first: &Replacement) -> Result<Versioned> {
        let compiled = self.compiled;
        let batch = compiled.describe(&first.staged)?;
        first.query.validate(compiled, &batch)?;
        let queries = self.queries(&batch, None)?;
        let staged = draft.replace(&self.sealed(&[queries.first_versions()], &batch), false)?;
        Ok(Versioned {
            table: compiled.describe(&staged)?,
            current_rows: staged.rows.unwrap_or_default(),
            batch_rows: first.staged.rows,
            batch,
            removed_rows: compiled.old_rows,
            change: Change::Anything,
            remarks: Vec::new(),
        })
    }

    fn later_load(&self, draft: &mut dyn Draft, mut increment: Increment) -> Result<Versioned> {
        let compiled = self.compiled;
        if increment.staged.rows == Some(0) {
            increment.drop_alterations(compiled, draft)?;
        }
        let Increment {
            batch,
            old,
            alterations,
            ..
        } = &increment;
        let mut staged = Staged {
            table: compiled.table.clone(),
            rows: Some(compiled.old_rows),
        };
        let old_table = compiled.describe(&staged)?;
        let time_type = &old_table
            .column(&self.snapshot.columns.valid_from)?
            .sql_type;
        let queries = Queries {
            all_have_changed: alterations
                .iter()
                .any(|alteration| self.changes_every_row(alteration)),
            ..self.queries(batch, Some(time_type))?
        };

        let (ending, written) = self.stage_versions(draft, &queries, old)?;
        let (written_rows, ended_rows) = (
            written.rows.unwrap_or_default(),
            ending.rows.unwrap_or_default(),
        );

        let mut change = Change::Nothing;
        // Even a batch with no new version may have changed the quarantine or the columns.
        if written_rows > 0 || increment.changes_table {
            draft.make_room(alterations, &self.ending_versions(), &ending.table)?;
            staged.table = draft.add(&written.table)?;
            staged.rows = Some(compiled.old_rows + written_rows);
            change = Change::Anything;
        }
        let table = compiled.describe(&staged)?;
        let mut remarks = vec![count(written_rows - ended_rows, "new version")];
        remarks.extend(alterations.iter().map(ToString::to_string));
        Ok(Versioned {
            current_rows: self.count_current(&table)?,
            table,
            batch: increment.delivered,
            batch_rows: increment.staged.rows,
            removed_rows: 0,
            change,
            remarks,
        })
    }

    /// The old rows that the ended versions replace. A key has only one version with the end of a
    /// current one.
    fn ending_versions(&self) -> Replaced {
        let mut columns = self.compiled.node.write.key.clone();
        columns.push(self.snapshot.columns.valid_to.clone());
        Replaced::SameKey {
            columns,
            null_matches: true,
        }
    }

    /// Stages the current versions that end, and then all rows to write: those once they have ended,
    /// and the new versions.
    fn stage_versions(
        &self,
        draft: &mut dyn Draft,
        queries: &Queries,
        current: &Relation,
    ) -> Result<(Staged, Staged)> {
        let ending = draft.stage(&self.sealed(&[queries.ending(&current.from)], queries.batch))?;
        let ending_table = ending.table.sql(queries.dialect);
        let mut parts = vec![
            queries.new_versions(&current.from),
            queries.ended(&ending_table),
        ];
        if self.snapshot.hard_deletes == HardDeletes::NewRecord {
            parts.push(queries.deletions(&ending_table));
        }
        let written = draft.stage(&self.sealed(&parts, queries.batch))?;
        Ok((ending, written))
    }

    fn count_current(&self, table: &Relation) -> Result<u64> {
        let engine = self.compiled.engine;
        let dialect = engine.dialect();
        let alias = dialect.identifier(&table.alias);
        let is_current = self.snapshot.versions().is_current(&alias, dialect);
        let current = Select::from(table.aliased(dialect)).filter(is_current);
        Ok(query::count_rows(engine, current, &[table])?)
    }

    fn changes_every_row(&self, alteration: &Alteration) -> bool {
        let is_compared = match &self.snapshot.strategy {
            Strategy::Timestamp => false,
            Strategy::AnyColumn => true,
            Strategy::Columns(names) => names
                .iter()
                .any(|name| name.eq_ignore_ascii_case(alteration.column())),
        };
        self.snapshot.new_column_is_a_change
            && is_compared
            && matches!(alteration, Alteration::Add { .. })
    }

    /// `time_type` is that of the table's own times, once there is a table.
    fn queries<'q>(&'q self, batch: &'q Relation, time_type: Option<&str>) -> Result<Queries<'q>> {
        let Compiled { engine, node, .. } = self.compiled;
        let own_columns = self.snapshot.versions().own_columns;
        if let Some(taken) = own_columns.iter().find(|name| batch.find(name).is_some()) {
            return Err(Problem::new(format!(
                "the snapshot needs the name `{taken}` for a column of its own"
            ))
            .help("rename the model's column, or leave it out"));
        }
        if let Strategy::Columns(names) = &self.snapshot.strategy {
            for name in names {
                key_column(self.compiled, batch, name)?;
            }
        }
        let time_type = match &self.snapshot.updated_at {
            Some(name) => self.type_of_times(batch, name, time_type)?,
            None => time_type.unwrap_or("TIMESTAMP").to_owned(),
        };
        Ok(Queries {
            dialect: engine.dialect(),
            snapshot: self.snapshot,
            key: &node.write.key,
            batch,
            now: now(self.snapshot, engine.dialect()),
            time_type,
            all_have_changed: false,
        })
    }

    /// Refuses times by which a change could be missed.
    fn type_of_times(
        &self,
        batch: &Relation,
        name: &str,
        in_table: Option<&str>,
    ) -> Result<String> {
        let compiled = self.compiled;
        let dialect = compiled.engine.dialect();
        let time = batch.value(key_column(compiled, batch, name)?, dialect);
        let sql_type = in_table.unwrap_or(&time.sql_type);
        let without_time =
            Select::from(batch.aliased(dialect)).filter(format!("{} IS NULL", time.sql));
        let fault = if !time.class.is_temporal() {
            format!("is {}, not a date or a timestamp", time.sql_type)
        } else if !is_lossless(compiled, batch, &time, sql_type)? {
            format!("has values that the snapshot's times, which are {sql_type}, cannot hold")
        } else if query::has_rows(compiled.engine, without_time, &[batch])? {
            "is NULL in some rows, whose changes would never be seen".to_owned()
        } else {
            return Ok(sql_type.to_owned());
        };
        Err(Problem::new(format!("the update time `{name}` {fault}"))
            .help("mend it in the model's query"))
    }

    fn sealed(&self, parts: &[Select], batch: &Relation) -> String {
        seal(
            &query::union_of(parts),
            &[batch],
            self.compiled.engine.dialect(),
        )
    }
}
