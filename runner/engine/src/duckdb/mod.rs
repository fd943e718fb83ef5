//! DuckDB, in this process, with the native kernels registered.

mod attachments;
mod draft;
mod files;
mod parse;
mod session;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Dialect, Relation, SearchPath, Select, TableId, TableName, seal};
use rowgate_extension::Database;

use crate::{
    Access, Attachment, Draft, Engine, EngineConfig, ErrorKind, Existing, Macro, Marker, Monitor,
    Row, SqlError, SqlResult,
};
use session::Session;

pub use parse::DuckDbParser;

/// Commits take turns, so more connections than this only wait.
const MAX_CONNECTIONS: usize = 4;

pub struct DuckDbEngine {
    session: Session,
    search_path: SearchPath,
    access: Access,
    time_zone_is_chosen: bool,
    files: files::Files,
    macros: Vec<Macro>,
    /// Macros that read a table which does not exist yet. They are made when a statement needs them.
    waiting_macros: Vec<Macro>,
}

impl DuckDbEngine {
    pub fn open(config: &EngineConfig, access: Access, monitor: Arc<Monitor>) -> Result<Self> {
        let path = &config.database_path;
        let mut settings: Vec<(String, String)> = Vec::new();
        settings.extend(
            config
                .storage_version
                .clone()
                .map(|version| ("storage_compatibility_version".to_owned(), version)),
        );
        let is_in_memory = match access {
            Access::Read if !path.exists() => {
                let problem = Problem::new(format!("there is no database at {}", path.display()));
                return Err(
                    problem.help("name one with --db, or build the project with `rowgate run`")
                );
            }
            Access::FilesOnly => true,
            Access::ReadIfThere | Access::DryRun => !path.exists(),
            Access::Read | Access::Write | Access::Atomic => false,
        };
        if let Some(folder) = path
            .parent()
            .filter(|_| matches!(access, Access::Write | Access::Atomic))
        {
            std::fs::create_dir_all(folder).map_err(|error| Problem::io("make", folder, &error))?;
        }
        if !is_in_memory && matches!(access, Access::Read | Access::ReadIfThere) {
            settings.push(("access_mode".to_owned(), "read_only".to_owned()));
        }
        if is_in_memory {
            settings.push((
                "temp_directory".to_owned(),
                std::env::temp_dir()
                    .join(format!("rowgate-{}", std::process::id()))
                    .display()
                    .to_string(),
            ));
        }
        let location = if is_in_memory {
            ":memory:".to_owned()
        } else {
            path.display().to_string()
        };
        let is_new = !is_in_memory && path.symlink_metadata().is_err();
        let database = Database::open(&location, &settings).map_err(|cause| {
            // On a full disk, half a header is left, which no later run could open.
            if is_new && cause.contains("Could not write") {
                let _ = std::fs::remove_file(path);
            }
            cannot_open(path, &cause)
        })?;
        let session = Session::new(Arc::new(database), monitor)?;
        let mut search_path = search_path(config);
        if is_in_memory {
            // Under the file's name, for queries that spell it out.
            session.execute(&format!(
                "ATTACH IF NOT EXISTS ':memory:' AS {}",
                DuckDb.identifier(&search_path.database)
            ))?;
        } else {
            search_path.database = session
                .query("SELECT current_database()")?
                .remove(0)
                .remove(0)
                .unwrap_or_default();
        }
        configure(&session, config)?;
        refuse_shadowing(&session, &config.macros)?;
        let time_zone_is_chosen = config
            .settings
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case("TimeZone"));
        let duck = Self::on(session, search_path, access, config.macros.clone())?;
        Ok(Self {
            time_zone_is_chosen,
            files: files::Files::new(config.files.clone()),
            ..duck
        })
    }

    fn on(
        session: Session,
        search_path: SearchPath,
        access: Access,
        macros: Vec<Macro>,
    ) -> Result<Self> {
        session.execute(&format!(
            "USE {}.main",
            DuckDb.identifier(&search_path.database)
        ))?;
        let mut waiting_macros = Vec::new();
        for definition in &macros {
            match session.execute(&definition.sql) {
                Err(error) if error.kind == ErrorKind::Syntax => {
                    return Err(Problem::from(error).at(definition.place.clone()));
                }
                Err(_) => waiting_macros.push(definition.clone()),
                Ok(()) => {}
            }
        }
        let (time_zone_is_chosen, files) = (false, files::Files::default());
        Ok(Self {
            session,
            search_path,
            access,
            time_zone_is_chosen,
            files,
            macros,
            waiting_macros,
        })
    }

    /// Another connection, with a transaction of its own.
    fn another(&self) -> Result<Self> {
        let duck = Self::on(
            self.session.another()?,
            self.search_path.clone(),
            self.access,
            self.macros.clone(),
        )?;
        Ok(Self {
            time_zone_is_chosen: self.time_zone_is_chosen,
            files: self.files.another(),
            ..duck
        })
    }

    /// Whether all models share one transaction, where each would otherwise have its own.
    fn is_one_transaction(&self) -> bool {
        matches!(self.access, Access::DryRun | Access::Atomic)
    }

    fn make_macros_for(&self, sql: &str) -> SqlResult<()> {
        let is_needed =
            |definition: &Macro| sql.to_lowercase().contains(&definition.name.to_lowercase());
        if !self.waiting_macros.iter().any(is_needed) {
            return Ok(());
        }
        // One may call another that is defined after it.
        self.waiting_macros
            .iter()
            .for_each(|definition| drop(self.session.execute(&definition.sql)));
        self.waiting_macros
            .iter()
            .filter(|definition| is_needed(definition))
            .try_for_each(|definition| {
                let in_macro = format!(
                    "in the macro at {}:{}: ",
                    definition.place.file, definition.place.line
                );
                self.session
                    .execute(&definition.sql)
                    .map_err(|error| error.prefixed(&in_macro))
            })
    }
}

/// DuckDB names a database after its file.
fn search_path(config: &EngineConfig) -> SearchPath {
    let file = config
        .database_path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let database = match file
        .split('.')
        .find(|part| !part.is_empty())
        .unwrap_or("memory")
    {
        reserved @ ("main" | "temp" | "system") => format!("{reserved}_db"),
        name => name.to_owned(),
    };
    SearchPath {
        database,
        schema: "main".to_owned(),
    }
}

/// The query in a `CREATE VIEW` statement.
fn query_of_view(statement: &str) -> Option<String> {
    let tokens = DuckDb.lexicon().code(statement).ok()?;
    let keyword = tokens.iter().find(|token| token.is("as"))?;
    Some(statement[keyword.span.end..].to_owned())
}

fn cannot_open(path: &Path, cause: &str) -> Problem {
    if cause.contains("Could not set lock") {
        let holder = cause
            .split_once("Conflicting lock is held in ")
            .and_then(|(_, rest)| rest.split(". See also").next());
        let holder = holder
            .map(|holder| format!(": {}", holder.split(". However").next().unwrap_or(holder)))
            .unwrap_or_default();
        return Problem::new(format!("{} is locked by another process{holder}", path.display()))
            .help("DuckDB lets one process at a time write to a file; close the other, or wait for it to end");
    }
    Problem::new(format!("cannot open {}: {cause}", path.display()))
}

/// A macro called `length` would change what every check on a length means.
fn refuse_shadowing(session: &Session, macros: &[Macro]) -> Result<()> {
    let name = |definition: &Macro| definition.name.to_lowercase();
    let names: Vec<_> = macros
        .iter()
        .filter(|definition| !definition.is_constraint)
        .map(name)
        .map(|name| DuckDb.string(&name))
        .collect();
    if names.is_empty() {
        return Ok(());
    }
    let taken = format!(
        "SELECT function_name FROM duckdb_functions() WHERE internal AND function_name IN ({})",
        names.join(", ")
    );
    let taken = session.query(&taken)?.concat();
    match macros
        .iter()
        .find(|definition| taken.contains(&Some(name(definition))))
    {
        Some(Macro { name, place, .. }) => Err(Problem::new(format!(
            "`{name}` is one of DuckDB's own functions"
        ))
        .help("rename this macro; checks rely on the original")
        .at(place.clone())),
        None => Ok(()),
    }
}

fn configure(session: &Session, config: &EngineConfig) -> Result<()> {
    let run = |what: String, sql: String| {
        session
            .execute(&sql)
            .map_err(|error| Problem::from(error).prefixed(&format!("cannot {what}: ")))
    };
    for name in &config.extensions {
        let quoted = DuckDb.string(name);
        // Installing needs the network, so it is tried only for one that is not there.
        if session.execute(&format!("LOAD {quoted}")).is_err() {
            run(
                format!("load the extension {name}"),
                format!("INSTALL {quoted}; LOAD {quoted}"),
            )?;
        }
    }
    for (name, value) in &config.settings {
        run(
            format!("set {name}"),
            format!(
                "SET GLOBAL {} = {}",
                DuckDb.identifier(name),
                DuckDb.string(value)
            ),
        )?;
    }
    for (name, target) in &config.attach {
        run(
            format!("attach {name}"),
            format!(
                "ATTACH {} AS {} (READ_ONLY)",
                DuckDb.string(target),
                DuckDb.identifier(name)
            ),
        )?;
    }
    Ok(())
}

impl Engine for DuckDbEngine {
    fn dialect(&self) -> &'static dyn Dialect {
        &DuckDb
    }

    fn search_path(&self) -> &SearchPath {
        &self.search_path
    }

    fn monitor(&self) -> &Monitor {
        &self.session.monitor
    }

    fn time_zone_is_chosen(&self) -> bool {
        self.time_zone_is_chosen
    }

    fn query(&self, sql: &str) -> SqlResult<Vec<Row>> {
        self.make_macros_for(sql)?;
        self.session.query(sql)
    }

    fn execute(&self, sql: &str) -> SqlResult<()> {
        self.session.execute(sql)
    }

    fn describe(&self, source: &Source) -> SqlResult<Relation> {
        self.files.describe(&self.session, source)
    }

    fn describe_by_sample(&self, source: &Source) -> Option<Relation> {
        self.files.describe_by_sample(&self.session, source)
    }

    fn cached(&self, relation: &Relation) -> SqlResult<Relation> {
        let table = TableName {
            parts: ["temp", "main", "__rowgate_cached"]
                .map(str::to_owned)
                .to_vec(),
        };
        let rows = Select::from(relation.aliased(&DuckDb))
            .list([relation.select_list(&relation.columns, &DuckDb)]);
        let statement = format!("CREATE TEMP TABLE {} AS {rows}", table.sql(&DuckDb));
        self.execute(&seal(&statement, &[relation], &DuckDb))?;
        self.describe(&Source::Table(table))
    }

    fn export(&self, sql: &str, path: &Path) -> SqlResult<()> {
        self.make_macros_for(sql)?;
        let path = DuckDb.string(&path.display().to_string());
        self.session
            .execute_once(&format!("COPY ({sql}) TO {path} (FORMAT parquet)"))
    }

    fn existing(&self, _: &BTreeSet<String>) -> SqlResult<HashMap<TableId, Existing>> {
        let rows = self.session.query(
            "SELECT schema_name, table_name, false, comment, NULL FROM duckdb_tables() WHERE database_name = current_database()
             UNION ALL
             SELECT schema_name, view_name, true, comment, sql FROM duckdb_views() WHERE database_name = current_database() AND NOT internal",
        )?;
        let entry = |row: Row| {
            let name = |at: usize| row[at].as_deref().unwrap_or_default().to_ascii_lowercase();
            let comment = row[3].as_deref().unwrap_or_default();
            let marker = Marker::parse(comment);
            let existing = Existing {
                is_view: name(2) == "true",
                query: row[4]
                    .as_deref()
                    .filter(|_| marker.is_none())
                    .and_then(query_of_view),
                marker,
                note: Marker::note(comment).to_owned(),
                // The marker's count would miss what other programs have written since.
                rows: None,
                attachments: Vec::new(),
            };
            (self.search_path.table_id(&name(0), &name(1)), existing)
        };
        Ok(rows.into_iter().map(entry).collect())
    }

    fn attachments(&self) -> SqlResult<HashMap<TableId, Vec<Attachment>>> {
        attachments::read(&self.session, &self.search_path)
    }

    fn draft(
        &self,
        table: &TableName,
        existing: Option<&Existing>,
    ) -> SqlResult<Box<dyn Draft + '_>> {
        Ok(Box::new(draft::Transaction::begin(self, table, existing)?))
    }

    fn as_published(&self, read: &mut dyn FnMut(&dyn Engine)) -> SqlResult<()> {
        read(
            &self
                .another()
                .map_err(|problem| SqlError::new(problem.message))?,
        );
        Ok(())
    }

    fn commit_run(&self) -> SqlResult<()> {
        self.session.begin()?;
        self.session.commit("")
    }

    fn roll_back_run(&self) {
        self.session.roll_back();
    }

    fn others(&self) -> Vec<Box<dyn Engine>> {
        let threads = self
            .session
            .query("SELECT current_setting('threads')")
            .ok()
            .and_then(|rows| rows[0][0].as_ref()?.parse().ok());
        let connections = if self.is_one_transaction() {
            1
        } else {
            threads.unwrap_or(1).min(MAX_CONNECTIONS)
        };
        (1..connections)
            .filter_map(|_| self.another().ok())
            .map(|duck| Box::new(duck) as Box<dyn Engine>)
            .collect()
    }
}
