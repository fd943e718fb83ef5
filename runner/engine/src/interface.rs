//! What the gate asks of a connection to a database.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use rowgate_constraints::file::Scan;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Answer, Column, Dialect, Relation, SearchPath, TableId, TableName};

use crate::{Draft, Marker, Monitor, SqlResult};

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
