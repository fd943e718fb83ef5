//! The [`Engine`] interface on Spark.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use rowgate_constraints::dialect::Spark;
use rowgate_constraints::problem::Result;
use rowgate_constraints::source::{Format, Source};
use rowgate_constraints::{
    Answer, Column, Dialect, Relation, SearchPath, Storage, TableId, TableName,
};

use super::connection::Connection;
use super::draft::Version;
use super::{catalog, csv};
use crate::{
    Access, Attachment, Draft, Engine, EngineConfig, ErrorKind, Existing, Monitor, Row, Sample,
    SqlError, SqlResult,
};

pub struct SparkEngine {
    connection: Connection,
}

impl SparkEngine {
    pub fn connect(
        address: &str,
        config: &EngineConfig,
        access: Access,
        monitor: Arc<Monitor>,
    ) -> Result<Self> {
        let connection = Connection::open(address, config, access, monitor)?;
        Ok(Self { connection })
    }
}

impl Engine for SparkEngine {
    fn dialect(&self) -> &'static dyn Dialect {
        &Spark
    }

    fn search_path(&self) -> &SearchPath {
        &self.connection.search_path
    }

    fn monitor(&self) -> &Monitor {
        &self.connection.session.monitor
    }

    fn time_zone_is_chosen(&self) -> bool {
        true
    }

    fn query(&self, sql: &str) -> SqlResult<Vec<Row>> {
        refuse_double_quotes(sql)?;
        self.connection
            .session
            .query(&self.connection.redirected(sql))
    }

    fn run_script(&self, _: &str) -> SqlResult<Answer> {
        Err(SqlError::new(
            "hooks, and templates that query the database, do not work on Spark",
        ))
    }

    fn execute(&self, sql: &str) -> SqlResult<()> {
        self.connection.session.execute(sql)
    }

    fn describe(&self, source: &Source) -> SqlResult<Relation> {
        let from = match source {
            Source::Table(name) => name.sql(&Spark),
            Source::File {
                path,
                format: Format::Csv,
            } => return csv::describe(&self.connection, source, &on_server(path)?),
            Source::File {
                path,
                format: Format::Json,
            } => {
                let advice = "load it into a table, or check it on DuckDB";
                return Err(SqlError::new(format!(
                    "Spark gives JSON other types than DuckDB does, so {path} is refused; {advice}"
                )));
            }
            Source::File { path, format } => self
                .connection
                .open_files("*", &Spark.read_file(&on_server(path)?, *format, ""))?,
        };
        Ok(Relation {
            name: source.to_string(),
            alias: source.alias().to_owned(),
            columns: self.connection.columns(&from)?,
            from,
            storage: Storage::Columnar,
        })
    }

    fn describe_column(&self, from: &str) -> SqlResult<Column> {
        refuse_double_quotes(from)?;
        let column = self.connection.columns(from)?.pop();
        column.ok_or_else(|| SqlError::new("an expression gave no column"))
    }

    fn describe_by_sample(&self, _: &Source) -> Option<Sample> {
        None
    }

    /// Caching would hold the rows in the executors' memory, which they may not fit.
    fn cached(&self, relation: &Relation) -> SqlResult<Relation> {
        Ok(relation.clone())
    }

    fn row_id(&self, _: &Relation) -> Option<&'static str> {
        None
    }

    /// The executors write the rows, so the file is a folder of parts.
    fn export(&self, sql: &str, path: &Path) -> SqlResult<()> {
        let sql = self.connection.redirected(sql);
        let folder = on_server(&path.display().to_string())?;
        self.connection.session.execute(&format!(
            "INSERT OVERWRITE DIRECTORY {} USING parquet ({sql})",
            Spark.string(&folder)
        ))?;
        if !path.exists() {
            return Err(SqlError::new(
                "Spark wrote it on the cluster's file system, which this machine does not share",
            ));
        }
        Ok(())
    }

    fn copy_to(&self, _: &str, _: &Path, _: &str) -> SqlResult<()> {
        Err(SqlError::new("Spark cannot write one file on this machine"))
    }

    fn existing(&self, schemas: &BTreeSet<String>) -> SqlResult<HashMap<TableId, Existing>> {
        let session = &self.connection.session;
        Ok(catalog::existing(session, self.search_path(), schemas))
    }

    fn attachments(&self) -> SqlResult<HashMap<TableId, Vec<Attachment>>> {
        Ok(HashMap::new())
    }

    fn draft(
        &self,
        table: &TableName,
        existing: Option<&Existing>,
    ) -> SqlResult<Box<dyn Draft + '_>> {
        let draft = Version::begin(&self.connection, table, existing)?;
        Ok(Box::new(draft))
    }

    fn as_published(&self, read: &mut dyn FnMut(&dyn Engine)) -> SqlResult<()> {
        self.connection.reads_published.set(true);
        read(self);
        self.connection.reads_published.set(false);
        Ok(())
    }

    fn commit_run(&self) -> SqlResult<()> {
        Err(SqlError::new("Spark has no transaction that spans tables"))
    }

    fn roll_back_run(&self) {}

    fn others(&self) -> Vec<Box<dyn Engine>> {
        Vec::new()
    }
}

/// A path as the server must be given it. Its working folder is not this program's.
fn on_server(path: &str) -> SqlResult<String> {
    if path.contains(":/") {
        return Ok(path.to_owned());
    }
    let absolute = std::path::absolute(path)
        .map_err(|error| SqlError::new(format!("cannot find {path}: {error}")))?;
    Ok(absolute.display().to_string())
}

/// `"email" IS NOT NULL` is true of every row on Spark, so a check that was written for DuckDB
/// would always pass.
fn refuse_double_quotes(sql: &str) -> SqlResult<()> {
    let tokens = Spark
        .lexicon()
        .code(sql)
        .map_err(|error| SqlError::new(error.message))?;
    match tokens.iter().find(|token| token.text.starts_with('"')) {
        None => Ok(()),
        Some(token) => Err(SqlError::of_kind(
            ErrorKind::Syntax,
            format!(
                "{} is a column on DuckDB and text on Spark; write `{1}` for the column or '{1}' for the text",
                token.text,
                token.text.trim_matches('"')
            ),
        )),
    }
}
