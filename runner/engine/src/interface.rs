//! What the gate asks of a database: a connection, and a way to publish.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use rowgate_constraints::file::Scan;
use rowgate_constraints::source::Source;
use rowgate_constraints::{
    Answer, Column, Dialect, Relation, SearchPath, Select, Skipped, TableId, TableName,
};

use crate::{Marker, Monitor, SqlError, SqlResult};

/// A result row, each value in its text form.
pub type Row = Vec<Option<String>>;

/// A table or view that is in the database.
#[derive(Debug, Clone)]
pub struct Existing {
    pub is_view: bool,
    /// Absent if rowgate did not build it.
    pub marker: Option<Marker>,
    /// What its comment says besides the marker.
    pub note: String,
    /// The query of a view that rowgate did not build.
    pub query: Option<String>,
    /// The rows that it holds now, if that is known.
    pub rows: Option<u64>,
    /// Empty unless it was filled from [`Engine::attachments`].
    pub attachments: Vec<Attachment>,
}

/// Something that a user has added to a table or view.
#[derive(Debug, Clone)]
pub enum Attachment {
    Comment {
        column: String,
        text: String,
    },
    /// An index, a constraint, a default or a trigger, as a message names it.
    Other(String),
}

/// A file with the types of its first rows.
pub struct Sample {
    pub relation: Relation,
    pub(crate) scan: Option<Arc<Scan>>,
}

impl Sample {
    /// Whether all that queries have read so far fits the types. If not, their results are void.
    pub fn has_held(&self) -> bool {
        self.scan.as_ref().is_none_or(|scan| !scan.has_failed())
    }
}

pub trait Engine: Send {
    fn dialect(&self) -> &'static dyn Dialect;
    fn search_path(&self) -> &SearchPath;
    fn monitor(&self) -> &Monitor;
    /// False if the session's time zone is merely the machine's.
    fn time_zone_is_chosen(&self) -> bool;
    /// Runs a query that changes nothing. After an error, the engine and its draft can still be
    /// read.
    fn query(&self, sql: &str) -> SqlResult<Vec<Row>>;
    /// Runs statements outside any draft.
    fn execute(&self, sql: &str) -> SqlResult<()>;
    /// Runs a user's statements, inside the draft if there is one, and gives the last one's result.
    /// They cannot commit, and in a dry run they change nothing.
    fn run_script(&self, sql: &str) -> SqlResult<Answer>;
    fn describe(&self, source: &Source) -> SqlResult<Relation>;
    /// The one column of what may follow `FROM`.
    fn describe_column(&self, from: &str) -> SqlResult<Column>;
    /// Describes a text or JSON file from its first rows only, to read it once where
    /// [`Self::describe`] and a query would read it twice. `None` for any other source, and after
    /// any error, which that method then reports.
    fn describe_by_sample(&self, source: &Source) -> Option<Sample>;
    /// The same rows, with their values as keys compare them, in a form that is cheap to read again and again.
    /// From then on, no query keeps the order of the rows that it reads.
    fn cached(&self, relation: &Relation) -> SqlResult<Relation>;
    /// The pseudo-column that numbers the rows of a staged table, if it has one.
    fn row_id(&self, staged: &Relation) -> Option<&'static str>;
    /// Writes a query's rows to a Parquet file.
    fn export(&self, sql: &str, path: &Path) -> SqlResult<()>;
    /// Writes a query's rows to one file on this machine, with the options of DuckDB's `COPY`.
    fn copy_to(&self, sql: &str, path: &Path, options: &str) -> SqlResult<()>;
    /// The tables and views in these schemas. Those of other schemas may be listed too.
    fn existing(&self, schemas: &BTreeSet<String>) -> SqlResult<HashMap<TableId, Existing>>;
    /// What users have added to each table or view.
    fn attachments(&self) -> SqlResult<HashMap<TableId, Vec<Attachment>>>;
    /// Starts a change to the table, which has all three parts of its name.
    fn draft(
        &self,
        table: &TableName,
        existing: Option<&Existing>,
    ) -> SqlResult<Box<dyn Draft + '_>>;
    /// Calls `read` with an engine that sees what other readers see, and none of this one's
    /// unpublished changes.
    fn as_published(&self, read: &mut dyn FnMut(&dyn Engine)) -> SqlResult<()>;
    /// Commits all that was published under [`crate::Access::Atomic`].
    fn commit_run(&self) -> SqlResult<()>;
    /// Undoes all that was published under [`crate::Access::Atomic`].
    fn roll_back_run(&self);
    /// Further connections, as many as can build models side by side with this one.
    fn others(&self) -> Vec<Box<dyn Engine>>;
}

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
