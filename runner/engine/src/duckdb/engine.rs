//! The [`Engine`] interface on DuckDB.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::Result;
use rowgate_constraints::source::Source;
use rowgate_constraints::{
    Answer, Column, Dialect, Relation, SearchPath, Select, TableId, TableName, seal,
};
use rowgate_extension::describe;

use super::connection::Connection;
use super::draft::Transaction;
use super::{catalog, script};
use crate::{
    Access, Attachment, Draft, Engine, EngineConfig, Existing, Monitor, Row, Sample, SqlError,
    SqlResult,
};

/// Commits take turns, so more connections than this only wait.
const MAX_CONNECTIONS: usize = 4;

pub struct DuckDbEngine {
    connection: Connection,
    time_zone_is_chosen: bool,
}

impl DuckDbEngine {
    pub fn open(config: &EngineConfig, access: Access, monitor: Arc<Monitor>) -> Result<Self> {
        let mut settings = config.settings.iter().chain(&config.open_settings);
        Ok(Self {
            connection: Connection::open(config, access, monitor)?,
            time_zone_is_chosen: settings.any(|(name, _)| name.eq_ignore_ascii_case("TimeZone")),
        })
    }

    fn another(&self) -> Result<Self> {
        Ok(Self {
            connection: self.connection.another()?,
            time_zone_is_chosen: self.time_zone_is_chosen,
        })
    }
}

impl Engine for DuckDbEngine {
    fn dialect(&self) -> &'static dyn Dialect {
        &DuckDb
    }

    fn search_path(&self) -> &SearchPath {
        &self.connection.search_path
    }

    fn monitor(&self) -> &Monitor {
        &self.connection.session.monitor
    }

    fn time_zone_is_chosen(&self) -> bool {
        self.time_zone_is_chosen
    }

    fn query(&self, sql: &str) -> SqlResult<Vec<Row>> {
        self.connection.make_macros_for(sql)?;
        self.connection.session.query(sql)
    }

    fn execute(&self, sql: &str) -> SqlResult<()> {
        self.connection.session.execute(sql)
    }

    fn run_script(&self, sql: &str) -> SqlResult<Answer> {
        script::run(&self.connection, sql)
    }

    fn describe(&self, source: &Source) -> SqlResult<Relation> {
        self.connection.describe(source)
    }

    fn describe_column(&self, from: &str) -> SqlResult<Column> {
        self.connection.make_macros_for(from)?;
        self.connection.session.bind(&describe::probe(from))?;
        describe::take_column(from).map_err(SqlError::new)
    }

    fn describe_by_sample(&self, source: &Source) -> Option<Sample> {
        let Connection { files, session, .. } = &self.connection;
        files.describe_by_sample(session, source)
    }

    fn cached(&self, relation: &Relation) -> SqlResult<Relation> {
        let table = TableName {
            parts: ["temp", "main", "__rowgate_cached"]
                .map(str::to_owned)
                .to_vec(),
        };
        let as_key = |column: &Column| {
            format!(
                "{} AS {}",
                relation.key(column, &DuckDb).sql,
                DuckDb.identifier(&column.name)
            )
        };
        let rows =
            Select::from(relation.aliased(&DuckDb)).list(relation.columns.iter().map(as_key));
        // A scan keeps the order of its rows only on one thread.
        self.execute("SET preserve_insertion_order = false")?;
        let statement = format!(
            "CREATE OR REPLACE TEMP TABLE {} AS {rows}",
            table.sql(&DuckDb)
        );
        self.execute(&seal(&statement, &[relation], &DuckDb))?;
        self.describe(&Source::Table(table))
    }

    fn row_id(&self, staged: &Relation) -> Option<&'static str> {
        // A user's column of that name hides it.
        staged.find("rowid").is_none().then_some("rowid")
    }

    fn export(&self, sql: &str, path: &Path) -> SqlResult<()> {
        self.copy_to(sql, path, "FORMAT parquet")
    }

    fn copy_to(&self, sql: &str, path: &Path, options: &str) -> SqlResult<()> {
        self.connection.make_macros_for(sql)?;
        let path = DuckDb.string(&path.display().to_string());
        self.connection
            .session
            .execute_once(&format!("COPY ({sql}) TO {path} ({options})"))
    }

    fn existing(&self, _: &BTreeSet<String>) -> SqlResult<HashMap<TableId, Existing>> {
        catalog::existing(&self.connection.session, &self.connection.own_databases)
    }

    fn attachments(&self) -> SqlResult<HashMap<TableId, Vec<Attachment>>> {
        catalog::attachments(&self.connection.session, &self.connection.own_databases)
    }

    fn draft(
        &self,
        table: &TableName,
        existing: Option<&Existing>,
    ) -> SqlResult<Box<dyn Draft + '_>> {
        let draft = Transaction::begin(&self.connection, table, existing)?;
        Ok(Box::new(draft))
    }

    fn as_published(&self, read: &mut dyn FnMut(&dyn Engine)) -> SqlResult<()> {
        let other = self
            .another()
            .map_err(|problem| SqlError::new(problem.message))?;
        read(&other);
        Ok(())
    }

    fn commit_run(&self) -> SqlResult<()> {
        self.connection.session.begin()?;
        self.connection.session.commit("")
    }

    fn roll_back_run(&self) {
        self.connection.session.roll_back();
    }

    fn others(&self) -> Vec<Box<dyn Engine>> {
        if self.connection.is_one_transaction() {
            return Vec::new();
        }
        let threads = catalog::threads(&self.connection.session).unwrap_or(1);
        // A connection that cannot be made only leaves more models to the rest.
        (1..threads.min(MAX_CONNECTIONS))
            .filter_map(|_| self.another().ok())
            .map(|engine| Box::new(engine) as Box<dyn Engine>)
            .collect()
    }
}
