//! Opens the database file, or an in-memory database in its place.

use std::path::Path;
use std::sync::Arc;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Dialect, SearchPath};
use rowgate_extension::Database;

use super::session::Session;
use super::{catalog, lock};
use crate::{Access, EngineConfig, Monitor};

type Settings = Vec<(String, String)>;

/// The first session on the database, and where its unqualified names are looked up.
pub fn open(
    config: &EngineConfig,
    access: Access,
    monitor: Arc<Monitor>,
) -> Result<(Session, SearchPath)> {
    let path = &config.database_path;
    let mut search_path = search_path(config);
    let mut settings = config.open_settings.clone();
    if let Some(version) = &config.storage_version {
        settings.push(("storage_compatibility_version".to_owned(), version.clone()));
    }
    if is_in_memory(path, access)? {
        let session = Session::new(Arc::new(open_in_memory(path, settings)?), monitor)?;
        // Queries may qualify a table with the name that the file would have had.
        let name = DuckDb.identifier(&search_path.database);
        session.execute(&format!("ATTACH IF NOT EXISTS ':memory:' AS {name}"))?;
        return Ok((session, search_path));
    }
    let open = || open_file(path, access, settings.clone());
    let session = Session::new(
        Arc::new(lock::waiting(config.wait, &monitor, open)?),
        monitor,
    )?;
    search_path.database = catalog::current_database(&session)?;
    Ok((session, search_path))
}

fn is_in_memory(path: &Path, access: Access) -> Result<bool> {
    match access {
        Access::Read if !path.exists() => {
            let problem = Problem::new(format!("there is no database at {}", path.display()));
            Err(problem.help("name one with --db, or build the project with `rowgate run`"))
        }
        Access::FilesOnly => Ok(true),
        Access::ReadIfThere | Access::DryRun => Ok(!path.exists()),
        Access::Read | Access::Write | Access::Atomic => Ok(false),
    }
}

fn open_in_memory(path: &Path, mut settings: Settings) -> Result<Database> {
    let spill_folder = std::env::temp_dir().join(format!("rowgate-{}", std::process::id()));
    settings.push((
        "temp_directory".to_owned(),
        spill_folder.display().to_string(),
    ));
    Database::open(":memory:", &settings).map_err(|cause| cannot_open(path, &cause))
}

fn open_file(path: &Path, access: Access, mut settings: Settings) -> Result<Database> {
    if matches!(access, Access::Write | Access::Atomic)
        && let Some(folder) = path.parent()
    {
        std::fs::create_dir_all(folder).map_err(|error| Problem::io("make", folder, &error))?;
    }
    if matches!(access, Access::Read | Access::ReadIfThere) {
        settings.push(("access_mode".to_owned(), "read_only".to_owned()));
    }
    let is_new = path.symlink_metadata().is_err();
    Database::open(&path.display().to_string(), &settings).map_err(|cause| {
        // A full disk leaves half a header, which no later run could open.
        if is_new && cause.contains("Could not write") {
            let _ = std::fs::remove_file(path);
        }
        cannot_open(path, &cause)
    })
}

/// The search path as it is known without opening anything: DuckDB names a database after its file.
pub fn search_path(config: &EngineConfig) -> SearchPath {
    let file = config
        .database_path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let stem = file.split('.').find(|part| !part.is_empty());
    let database = match stem.unwrap_or("memory") {
        reserved @ ("main" | "temp" | "system") => format!("{reserved}_db"),
        name => name.to_owned(),
    };
    SearchPath {
        database,
        schema: "main".to_owned(),
    }
}

fn cannot_open(path: &Path, cause: &str) -> Problem {
    let path = path.display().to_string();
    lock::problem(&path, cause)
        .unwrap_or_else(|| Problem::new(format!("cannot open {path}: {cause}")))
}
