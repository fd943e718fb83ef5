//! Stages a node's rows: all of its table, or a batch to add to the old rows.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Relation, Select, TableName, Value};
use rowgate_engine::{Alteration, Draft, Staged};
use rowgate_project::quarantine;
use rowgate_project::window::START_MARK;

use super::batch_query::{BatchQuery, event_time, fills_whole_days};
use super::column_types::cast_where_lossless;
use super::conform::{Conformed, conform};
use super::window::has_zone;
use crate::compile::Compiled;
use crate::query;

/// Rows that are in a draft, and that no check has judged yet.
pub enum StagedRows {
    Replacement(Box<Replacement>),
    Increment(Box<Increment>),
}

/// The whole of a table or view.
pub struct Replacement {
    pub query: BatchQuery,
    pub staged: Staged,
    /// Whether the rows have yet to be written to the draft's own table.
    pub is_temporary: bool,
}

/// A batch for a table that keeps its rows, in the columns and types that the table will have.
pub struct Increment {
    pub query: BatchQuery,
    pub staged: Staged,
    pub batch: Relation,
    /// The batch without any rows that a quarantine has released into it.
    pub delivered: Relation,
    /// The table's old rows, as the alterations would leave them. Those of a snapshot are its
    /// current versions, and `from` gives their own columns too.
    pub old: Relation,
    pub alterations: Vec<Alteration>,
    /// The rows whose keys or partitions decide which old rows are replaced.
    pub replacing: TableName,
    /// Each row's microbatch window.
    pub window: Option<Value>,
    /// False if there is nothing to add or to replace.
    pub changes_table: bool,
}

/// The rows that a node's query gave, in its own columns and types.
pub struct QueryRows {
    query: BatchQuery,
    staged: Staged,
    /// The table that they are to be added to.
    table: Option<Relation>,
    whole_days: bool,
    is_temporary: bool,
}

pub fn run_query(compiled: &Compiled, draft: &mut dyn Draft) -> Result<QueryRows> {
    let adds_to_table = compiled.context.adds_to_table(compiled.index);
    let table = adds_to_table.then(|| old_table(compiled)).transpose()?;
    let whole_days = fills_whole_days(compiled, draft, table.as_ref())?;
    let cut_by = table.as_ref().and_then(|table| time_type(compiled, table));
    let query = BatchQuery::plan(compiled, whole_days, cut_by)?;
    let is_temporary = adds_to_table || may_change_before_write(compiled, draft)?;
    let staged = if adds_to_table {
        draft.stage_batch(&query.sql)
    } else if is_temporary {
        draft.stage(&query.sql)
    } else {
        draft.replace(&query.sql, compiled.node.is_view())
    };
    Ok(QueryRows {
        staged: staged.map_err(|error| query.locate(compiled, error))?,
        query,
        table,
        whole_days,
        is_temporary,
    })
}

/// Whether a whole table's rows should go to a temporary table first. That costs a third of a
/// write, and taking rows out of the real one costs a whole second write. So a quarantine that
/// stayed empty last time is expected to stay so.
fn may_change_before_write(compiled: &Compiled, draft: &dyn Draft) -> Result<bool> {
    if compiled.node.write.snapshot.is_some() {
        return Ok(true);
    }
    if !compiled.has_quarantine() {
        return Ok(false);
    }
    if compiled.quarantine_table().is_none() || !draft.can_replace_again() {
        return Ok(true);
    }
    let waiting = quarantine::table_of(&compiled.table).sql(compiled.engine.dialect());
    Ok(query::has_rows(
        compiled.engine,
        Select::from(waiting),
        &[],
    )?)
}

/// The published table, in the columns that a batch fills.
fn old_table(compiled: &Compiled) -> Result<Relation> {
    let mut table = compiled.describe(&Staged {
        table: compiled.table.clone(),
        rows: Some(compiled.old_rows),
    })?;
    if let Some(snapshot) = &compiled.node.write.snapshot {
        let versions = snapshot.versions();
        if let Some(lacking) = versions
            .own_columns
            .iter()
            .find(|name| table.find(name).is_none())
        {
            let message = format!(
                "{} has no column `{lacking}`, so a snapshot cannot go on from it",
                table.name
            );
            return Err(Problem::new(message)
                .help("rename or drop that table, and the snapshot starts anew"));
        }
        table.columns.retain(|column| !versions.owns(&column.name));
    }
    Ok(table)
}

fn time_type<'r>(compiled: &Compiled, relation: &'r Relation) -> Option<&'r str> {
    event_time(compiled, relation).map(|time| time.sql_type.as_str())
}

impl QueryRows {
    pub fn count(&self) -> Option<u64> {
        self.staged.rows
    }

    /// The rows in their own columns, each with the table's type if the cast loses nothing.
    pub fn in_types_of_table(&self, compiled: &Compiled) -> Result<Relation> {
        let batch = compiled.describe(&self.staged)?;
        match &self.table {
            Some(table) => cast_where_lossless(compiled, table, batch),
            None => Ok(batch),
        }
    }

    /// Gives a batch the form of its table.
    pub fn conformed(self, compiled: &Compiled, draft: &mut dyn Draft) -> Result<StagedRows> {
        let Self {
            query,
            staged,
            table,
            whole_days,
            is_temporary,
        } = self;
        let Some(table) = table else {
            return Ok(StagedRows::Replacement(Box::new(Replacement {
                query,
                staged,
                is_temporary,
            })));
        };
        let mut increment = increment(compiled, draft, &table, query, staged)?;
        let cut_by = time_type(compiled, &increment.batch).map(str::to_owned);
        // If the batch widens the event time, its rows are cut to windows again, by the wider type.
        if cut_by.is_some() && cut_by.as_deref() != time_type(compiled, &table) {
            let query = BatchQuery::plan(compiled, whole_days, cut_by.as_deref())?;
            let staged = draft
                .stage_batch(&query.sql)
                .map_err(|error| query.locate(compiled, error))?;
            increment = self::increment(compiled, draft, &table, query, staged)?;
            if time_type(compiled, &increment.batch) != cut_by.as_deref() {
                return Err(changed_time_type(compiled));
            }
        }
        Ok(StagedRows::Increment(Box::new(with_windows(
            compiled, increment,
        )?)))
    }
}

impl Increment {
    /// Gives an empty batch the table's own columns, since it is to change none.
    pub fn drop_alterations(&mut self, compiled: &Compiled, draft: &mut dyn Draft) -> Result<()> {
        if self.alterations.is_empty() {
            return Ok(());
        }
        let table = old_table(compiled)?;
        let dialect = compiled.engine.dialect();
        let no_rows = Select::from(table.aliased(dialect)).list(table.typed_columns(dialect));
        self.staged = draft.stage(&no_rows.limit(Some(0)).to_string())?;
        self.batch = compiled.describe(&self.staged)?;
        self.delivered = self.batch.clone();
        self.replacing = self.staged.table.clone();
        self.alterations.clear();
        self.old = Relation {
            from: conform(compiled, &table, &table)?.old_rows,
            ..table
        };
        Ok(())
    }
}

fn increment(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    table: &Relation,
    query: BatchQuery,
    mut staged: Staged,
) -> Result<Increment> {
    let mut batch = compiled.describe(&staged)?;
    let Conformed {
        batch_query,
        alterations,
        old_rows,
    } = conform(compiled, table, &batch)?;
    if let Some(sql) = batch_query {
        let is_zoned = |relation: &Relation| {
            event_time(compiled, relation).map(|time| has_zone(&time.sql_type))
        };
        let was_zoned = is_zoned(&batch);
        staged = draft.stage(&sql)?;
        batch = compiled.describe(&staged)?;
        // A query that uses the window's bounds picks its rows before the cast, which may then move
        // some of them into another window.
        let picks_own_rows = compiled.body.query().contains(START_MARK);
        if picks_own_rows && was_zoned.is_some() && is_zoned(&batch) != was_zoned {
            return Err(changed_time_type(compiled));
        }
    }
    let old = Relation {
        from: old_rows,
        storage: table.storage,
        ..batch.clone()
    };
    Ok(Increment {
        replacing: staged.table.clone(),
        window: None,
        changes_table: staged.rows != Some(0),
        query,
        staged,
        delivered: batch.clone(),
        batch,
        old,
        alterations,
    })
}

/// Finds each row's window, and whether the batch empties any.
fn with_windows(compiled: &Compiled, mut increment: Increment) -> Result<Increment> {
    let Increment {
        query, old, batch, ..
    } = &increment;
    let window = query.validate(compiled, batch)?;
    increment.changes_table |= query.empties_windows(compiled, old, batch)?;
    increment.window = window;
    Ok(increment)
}

fn changed_time_type(compiled: &Compiled) -> Problem {
    let message = "the event time has another type in the batch than in the table, which puts \
                   rows in other windows";
    Problem::new(message)
        .help("give it the table's type in the model, or alter the table's column")
        .at(compiled.node.write.key_place.clone())
}
