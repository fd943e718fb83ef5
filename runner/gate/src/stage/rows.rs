//! Stages a node's rows: all of its table, or a batch to add to the old rows.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Relation, TableName, Value};
use rowgate_engine::{Alteration, Draft, Staged};
use rowgate_project::window::START_MARK;

use super::batch_query::{BatchQuery, event_time, fills_whole_days};
use super::conform::{Conformed, conform};
use super::window::has_zone;
use crate::compile::Compiled;

/// Rows that are in a draft, and that no check has judged yet.
pub enum StagedRows {
    Replacement(Box<Replacement>),
    Increment(Box<Increment>),
}

/// The whole of a table or view.
pub struct Replacement {
    pub query: BatchQuery,
    /// If rows may yet be set aside, this is a temporary table and not the draft's own.
    pub staged: Staged,
}

/// A batch for a table that keeps its rows, in the columns and types that the table will have.
pub struct Increment {
    pub query: BatchQuery,
    pub staged: Staged,
    pub batch: Relation,
    /// The table's old rows, as the alterations would leave them.
    pub old: Relation,
    pub alterations: Vec<Alteration>,
    /// The rows whose keys or partitions decide which old rows are replaced.
    pub replacing: TableName,
    /// Each row's microbatch window.
    pub window: Option<Value>,
    /// False if there is nothing to add or to replace.
    pub changes_table: bool,
}

pub fn stage(compiled: &Compiled, draft: &mut dyn Draft) -> Result<StagedRows> {
    if compiled.context.adds_to_table(compiled.index) {
        return Ok(StagedRows::Increment(Box::new(increment(compiled, draft)?)));
    }
    let whole_days = fills_whole_days(compiled, draft, None)?;
    let query = BatchQuery::plan(compiled, whole_days, None)?;
    // Deleting rows from a new table would make the commit write all the others again.
    let staged = if compiled.has_quarantine() {
        draft.stage(&query.sql)
    } else {
        draft.replace(&query.sql, compiled.node.is_view())
    };
    let staged = staged.map_err(|error| query.locate(compiled, error))?;
    Ok(StagedRows::Replacement(Box::new(Replacement {
        query,
        staged,
    })))
}

fn increment(compiled: &Compiled, draft: &mut dyn Draft) -> Result<Increment> {
    let table = compiled.describe(&Staged {
        table: compiled.table.clone(),
        rows: Some(compiled.old_rows),
    })?;
    let whole_days = fills_whole_days(compiled, draft, Some(&table))?;
    let time_type =
        |relation: &Relation| event_time(compiled, relation).map(|time| time.sql_type.clone());
    let mut cut_by = time_type(&table);
    // If the batch widens the event time, its rows are cut to windows again, by the wider type.
    for _ in 0..2 {
        let query = BatchQuery::plan(compiled, whole_days, cut_by.as_deref())?;
        let increment = stage_and_conform(compiled, draft, &table, query)?;
        let staged_as = time_type(&increment.batch);
        if staged_as.is_none() || staged_as == cut_by {
            return with_windows(compiled, increment);
        }
        cut_by = staged_as;
    }
    Err(changed_time_type(compiled))
}

fn stage_and_conform(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    table: &Relation,
    query: BatchQuery,
) -> Result<Increment> {
    let mut staged = draft
        .stage_batch(&query.sql)
        .map_err(|error| query.locate(compiled, error))?;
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
