//! What an engine is opened with.

use std::path::PathBuf;
use std::time::Duration;

use rowgate_constraints::file;
use rowgate_constraints::problem::Place;

pub struct EngineConfig {
    /// A Spark Connect server. Without one, the engine is DuckDB.
    pub spark_address: Option<String>,
    pub database_path: PathBuf,
    /// The oldest DuckDB that must be able to open a database that rowgate creates.
    pub storage_version: Option<String>,
    pub extensions: Vec<String>,
    /// Each database that queries may read: its name in SQL, and where it is.
    pub attach: Vec<(String, String)>,
    /// The names of the attached databases that a run may write to.
    pub writable: Vec<String>,
    /// Settings that DuckDB gets before it opens the file.
    pub open_settings: Vec<(String, String)>,
    pub settings: Vec<(String, String)>,
    pub files: file::Options,
    pub macros: Vec<Macro>,
    /// How long to wait for a database that another process has locked.
    pub wait: Duration,
}

/// A DuckDB macro that lasts as long as the connection.
#[derive(Debug, Clone)]
pub struct Macro {
    pub name: String,
    /// The statement that creates it.
    pub sql: String,
    pub place: Place,
    /// A custom constraint's name has a prefix, and so cannot be that of a built-in function.
    pub is_constraint: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The database is not opened, so it may be locked or missing.
    FilesOnly,
    /// Reads the database if it exists, and otherwise an empty one.
    ReadIfThere,
    Read,
    Write,
    /// Writes are seen by later models of the run, and then all undone.
    DryRun,
    /// Writes are seen by later models of the run, and by nobody else until
    /// [`crate::Engine::commit_run`].
    Atomic,
}
