//! One table's change before it is published, and what that change can consist of.

use rowgate_constraints::{Dialect, Select, Skipped, TableName};

use crate::{Marker, SqlError, SqlResult};

/// Rows that a draft holds and that can be queried by name.
#[derive(Clone)]
pub struct Staged {
    pub table: TableName,
    pub rows: Option<u64>,
}

/// What the reader found in the data files that a draft's queries read.
#[derive(Default)]
pub struct FileNotes {
    /// Each column that no check can be trusted on, and why.
    pub doubts: Vec<(String, String)>,
    pub skipped: Vec<Skipped>,
}

/// A change to a table's columns.
pub enum Alteration {
    Add { column: String, sql_type: String },
    Drop { column: String },
    Widen { column: String, sql_type: String },
}

impl Alteration {
    pub fn column(&self) -> &str {
        match self {
            Self::Add { column, .. } | Self::Drop { column } | Self::Widen { column, .. } => column,
        }
    }
}

impl std::fmt::Display for Alteration {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Add { column, .. } => write!(f, "column {column} added"),
            Self::Drop { column } => write!(f, "column {column} dropped"),
            Self::Widen { column, sql_type } => write!(f, "column {column} widened to {sql_type}"),
        }
    }
}

/// The old rows that a batch replaces.
pub enum Replaced {
    Nothing,
    /// Those that equal a row of the batch in these columns.
    SameKey {
        columns: Vec<String>,
        null_matches: bool,
    },
    /// Those for which the condition, on bare column names, is true.
    Where(String),
}

impl Replaced {
    /// A query for the old rows that stay. Both arguments are what may follow `FROM`.
    pub fn remaining(&self, old_rows: &str, batch: &str, dialect: &dyn Dialect) -> Select {
        self.remaining_if(old_rows, batch, None, dialect)
    }

    /// As [`Self::remaining`], where `__new` replaces an `__old` of the same key only if a further
    /// condition holds.
    pub fn remaining_if(
        &self,
        old_rows: &str,
        batch: &str,
        condition: Option<String>,
        dialect: &dyn Dialect,
    ) -> Select {
        let old = Select::from(format!("{old_rows} AS __old"));
        match self {
            Self::Nothing => old,
            Self::Where(condition) => old.filter(format!("({condition}) IS NOT TRUE")),
            Self::SameKey {
                columns,
                null_matches,
            } => {
                let mut conditions = vec![same_key(columns, *null_matches, dialect)];
                conditions.extend(condition);
                old.join(
                    "ANTI",
                    &format!("{batch} AS __new"),
                    &conditions.join(" AND "),
                )
            }
        }
    }
}

/// The condition that the rows `__old` and `__new` are equal in these columns.
pub(crate) fn same_key(columns: &[String], null_matches: bool, dialect: &dyn Dialect) -> String {
    let equals = if null_matches {
        "IS NOT DISTINCT FROM"
    } else {
        "="
    };
    let same =
        |column: &String| format!("__old.{0} {equals} __new.{0}", dialect.identifier(column));
    columns.iter().map(same).collect::<Vec<_>>().join(" AND ")
}

pub enum Published {
    Surely,
    /// The server was lost before it answered.
    Perhaps(SqlError),
}

/// One model's change, which nobody else sees until it is published. Dropping it undoes all of it.
pub trait Draft {
    /// Makes the query's rows, or the query itself for a view, the whole of the table.
    fn replace(&mut self, query: &str, as_view: bool) -> SqlResult<Staged>;
    /// Whether [`Self::replace`] may be called again, with a query on what it gave.
    fn can_replace_again(&self) -> bool;
    /// Runs the query into a table that lasts as long as the draft.
    fn stage(&mut self, query: &str) -> SqlResult<Staged>;
    /// As [`Self::stage`], for a user's query whose rows are to join the table's old ones.
    fn stage_batch(&mut self, query: &str) -> SqlResult<Staged>;
    /// Alters the table and takes out the replaced rows. Returns what follows `FROM` to give the
    /// rows that stay.
    fn make_room(
        &mut self,
        alterations: &[Alteration],
        replaced: &Replaced,
        batch: &TableName,
    ) -> SqlResult<String>;
    /// Adds the batch, which has the table's columns, to the rows that stay. Returns the name of
    /// the result.
    fn add(&mut self, batch: &TableName) -> SqlResult<TableName>;
    /// After `replace` or `add`, makes the table's name give the draft's rows to this engine's
    /// queries, and to the views among `read`.
    fn expose(&mut self, read: &[TableName]) -> SqlResult<()>;
    /// Where the rows are that were set aside when the table was last published. `listed` is the
    /// quarantine table, if the catalog had it.
    fn waiting_rows(&self, listed: Option<&TableName>) -> SqlResult<Option<TableName>>;
    /// Makes the query's rows the whole of the quarantine table, to be published with the draft.
    /// Without a query, that table is dropped.
    fn replace_quarantine(&mut self, table: &TableName, query: Option<&str>) -> SqlResult<()>;
    /// To be called after a user's statements, which may have changed or dropped the table.
    fn notice_changes(&mut self) -> SqlResult<()>;
    /// The attachments that `replace` could not keep, as a message names them.
    fn dropped(&self) -> &[String];
    fn take_file_notes(&mut self) -> FileNotes;
    fn publish(self: Box<Self>, marker: &Marker) -> SqlResult<Published>;
}
