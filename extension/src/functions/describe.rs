//! Finds out a relation's columns from inside the query that is being bound.
//!
//! The planner needs types and collations, but a C API function cannot query its caller's
//! connection. So a probe is bound first. All that it asks folds to constants, and `getvariable`
//! makes the binder evaluate them there and then, through a native function that leaves a note on
//! the binding thread. The planner takes the note right after. No row is read, and a missing note
//! is an error, never a guess.

use std::cell::RefCell;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::file::parquet;
use rowgate_constraints::source::{Source, pattern};
use rowgate_constraints::{Column, Dialect, Relation, Storage, nested, seal, unguessable_alias};

use super::limits;
use crate::Result;
use crate::ffi::{Connection, Output, Scalar, Type};

/// Notes are left over only when a bind fails between a probe and its plan.
const MAX_NOTES: usize = 4096;

struct Note {
    from: String,
    row_type: String,
    rowid_type: String,
    collations: String,
}

thread_local! {
    static NOTES: RefCell<Vec<Note>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn register(connection: &Connection) -> Result<()> {
    let shared = connection.limits.clone();
    connection.register_scalar_with(
        &NOTE,
        Box::new(move |columns| limits::update(&shared, &columns[4..])),
    )
}

static NOTE: Scalar = Scalar {
    name: "rowgate_note",
    parameters: &[
        Type::Text,
        Type::Text,
        Type::Text,
        Type::Text,
        Type::Text,
        Type::Count,
        Type::Text,
    ],
    returns: Type::Text,
    call: |columns| {
        let text = |at: usize| columns[at].constant_text().unwrap_or_default();
        NOTES.with_borrow_mut(|notes| {
            if notes.len() >= MAX_NOTES {
                notes.drain(..MAX_NOTES / 2);
            }
            notes.push(Note {
                from: text(0),
                row_type: text(1),
                rowid_type: text(2),
                collations: text(3),
            });
        });
        Ok(noted(columns))
    },
};

/// What a function that leaves a note returns to the `getvariable` around it. Any name would do.
pub(super) fn noted(arguments: &[crate::ffi::Column]) -> Output {
    Output::Texts(vec![Some("rowgate".to_owned()); arguments[0].len])
}

/// A query that leaves a note on the relation when it is bound. It need not be run.
///
/// Only a stored table has a `rowid` that hides the alias. A collation shows only in comparisons:
/// each one makes 'Aé' equal to another case, to its unaccented form or to its decomposed form.
pub fn probe(from: &str) -> String {
    let collated = "cast_to_type('Aé', COLUMNS(*)::VARCHAR) IN ('aé', 'Ae', 'Ae\u{301}')";
    probe_with(from, &format!("list_value(UNPACK({collated}))::VARCHAR"))
}

/// As [`probe`], but all text is taken to be collated. That binds many times faster on a wide table.
pub fn probe_of_types(from: &str) -> String {
    probe_with(from, "NULL")
}

fn probe_with(from: &str, collations: &str) -> String {
    let key = DuckDb.string(from);
    let settings = limits::SQL;
    let row = unguessable_alias("row");
    let note =
        format!("rowgate_note({key}, typeof({row}), typeof(rowid), {collations}, {settings})");
    let probe = format!(
        "SELECT false AS rowid, getvariable({note}) AS __probe FROM {from} AS {row} WHERE false"
    );
    seal(&probe, &[], &DuckDb)
}

/// The relation that this thread last bound a [`probe`] of `from` for.
pub fn take(from: &str, name: &str, alias: &str) -> Result<Relation> {
    let note = NOTES.with_borrow_mut(|notes| {
        Some(notes.remove(notes.iter().rposition(|note| note.from == from)?))
    });
    let unknown =
        || format!("this version of DuckDB did not let rowgate see the columns of {name}");
    let note = note.ok_or_else(unknown)?;
    let fields = nested::fields(&note.row_type).ok_or_else(unknown)?;
    rowgate_constraints::limits::require_columns(name, fields.len())
        .map_err(|error| error.to_string())?;
    let collations: Vec<&str> = match note.collations.as_str() {
        "" => vec!["true"; fields.len()],
        list => list.split(',').collect(),
    };
    if fields.len() != collations.len() {
        return Err(unknown());
    }
    let column = |((name, sql_type), collation): ((String, String), &str)| {
        let collated = sql_type == "VARCHAR" && !collation.contains("false");
        Column::new(name, sql_type, collated)
    };
    let columns = fields.into_iter().zip(collations).map(column).collect();
    let storage = if note.rowid_type == "BIGINT" {
        Storage::Columnar
    } else {
        Storage::Streamed
    };
    Ok(Relation {
        name: name.to_owned(),
        alias: alias.to_owned(),
        from: from.to_owned(),
        columns,
        storage,
    })
}

/// As [`take`], for what has one column.
pub fn take_column(from: &str) -> Result<Column> {
    let column = take(from, "an expression", "")?.columns.pop();
    column.ok_or_else(|| "an expression gave no column".to_owned())
}

/// A reader whose columns, after the first, are those that the file's folders name. Binding it
/// opens no file.
pub(super) fn folders(path: &str) -> String {
    format!(
        "read_csv({}, auto_detect = false, columns = {{__line: 'VARCHAR'}})",
        DuckDb.string(&pattern(path))
    )
}

/// What must be bound before [`take_source`], for a table or a Parquet file.
pub fn probes(source: &Source) -> Vec<String> {
    match source {
        Source::Table(name) => vec![probe(&name.sql(&DuckDb))],
        Source::File { path, .. } => {
            vec![probe(&parquet::reader(path, false)), probe(&folders(path))]
        }
    }
}

/// As [`take`], after the source's [`probes`].
pub fn take_source(source: &Source) -> Result<Relation> {
    let name = source.to_string();
    let alias = source.alias();
    let path = match source {
        Source::Table(table) => return take(&table.sql(&DuckDb), &name, alias),
        Source::File { path, .. } => path,
    };
    let mut relation = take(&parquet::reader(path, false), &name, alias)?;
    let partitions = take(&folders(path), &name, alias)?.columns.split_off(1);
    if !partitions
        .iter()
        .any(|column| relation.find(&column.name).is_some())
    {
        relation.columns.extend(partitions);
        relation.from = parquet::reader(path, true);
    }
    Ok(Relation {
        storage: Storage::Columnar,
        ..relation
    })
}
