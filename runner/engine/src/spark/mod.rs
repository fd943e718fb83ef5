//! Apache Spark, through Spark Connect. Rows stay on the cluster; only counts and samples come back.

mod csv;
mod csv_lines;
mod draft;
mod errors;
mod parse;
mod preview;
mod requests;
mod session;
mod shadow;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use rowgate_constraints::dialect::Spark;
use rowgate_constraints::problem::Result;
use rowgate_constraints::source::{Format, Source};
use rowgate_constraints::{
    Column, Dialect, Relation, SearchPath, Storage, TableId, TableName, file,
};
use spark_connect::{DataType, StructField};

use crate::{
    Access, Attachment, Draft, Engine, EngineConfig, ErrorKind, Existing, Marker, Monitor, Row,
    SqlError, SqlResult,
};
use session::Session;
use shadow::Shadow;

pub use parse::SparkParser;

pub struct SparkEngine {
    session: Session,
    search_path: SearchPath,
    file_options: file::Options,
    /// Present in a dry run.
    shadow: Option<Shadow>,
    /// Present while a draft is exposed to checks.
    preview: RefCell<Option<Shadow>>,
    /// Set while queries are to see only what is published.
    reads_published: Cell<bool>,
    opened_files: Cell<usize>,
}

impl SparkEngine {
    pub fn connect(
        address: &str,
        config: &EngineConfig,
        access: Access,
        monitor: Arc<Monitor>,
    ) -> Result<Self> {
        let session = Session::open(address, config, monitor)?;
        let mut names = session
            .query("SELECT current_catalog(), current_schema()")?
            .into_iter()
            .flatten()
            .flatten();
        let search_path = SearchPath {
            database: names.next().unwrap_or_default(),
            schema: names.next().unwrap_or_default(),
        };
        Ok(Self {
            session,
            search_path,
            file_options: config.files.clone(),
            shadow: (access == Access::DryRun).then(|| Shadow::new("dry_run")),
            preview: RefCell::new(None),
            reads_published: Cell::new(false),
            opened_files: Cell::new(0),
        })
    }

    /// `sql`, reading an exposed draft and what a dry run has built in place of what is published.
    fn redirected(&self, sql: &str) -> String {
        if self.reads_published.get() {
            return sql.to_owned();
        }
        let preview = self.preview.borrow();
        preview
            .iter()
            .chain(&self.shadow)
            .fold(sql.to_owned(), |sql, shadow| {
                shadow.redirect(&sql, &self.search_path)
            })
    }

    fn drop_schemas(&self, shadow: &Shadow) {
        for schema in shadow.schemas() {
            // There is nobody to tell, and a leftover schema changes no published table.
            let _ = self.session.execute(&format!(
                "DROP SCHEMA IF EXISTS {} CASCADE",
                Spark.identifier(&schema)
            ));
        }
    }

    fn columns(&self, from: &str) -> SqlResult<Vec<Column>> {
        let sql = self.redirected(&format!("SELECT * FROM {from}"));
        match self.session.call(move |spark| spark.schema(sql)) {
            Ok(Some(DataType::Struct { fields })) => Ok(fields.into_iter().map(column).collect()),
            Ok(_) => Err(SqlError::new(format!("Spark gave no columns for {from}"))),
            Err(error) => Err(error),
        }
    }

    /// A name for the files' rows, so that each mention in a query does not list and open the files again.
    fn open_files(&self, list: &str, reader: &str) -> SqlResult<String> {
        let name = format!(
            "__rowgate_files{}",
            self.opened_files.replace(self.opened_files.get() + 1)
        );
        let (sql, view) = (format!("SELECT {list} FROM {reader}"), name.clone());
        let opened = self.session.call(move |spark| spark.name_query(view, sql));
        opened.map(|()| name)
    }

    /// The tables and views of a schema whose names match a pattern, each with its definition if it is a view.
    fn definitions(&self, schema: &str, pattern: &str) -> SqlResult<Vec<(String, Option<String>)>> {
        let sql = format!(
            "SHOW TABLE EXTENDED IN {} LIKE {}",
            Spark.identifier(schema),
            Spark.string(pattern)
        );
        let entry = |row: Row| {
            let [_, name, is_temporary, about] = <[_; 4]>::try_from(row).ok()?;
            let text = view_text(&about?);
            (is_temporary? == "false").then_some((name?, text))
        };
        Ok(self
            .session
            .query(&sql)?
            .into_iter()
            .filter_map(entry)
            .collect())
    }
}

/// A view's query in what `SHOW TABLE EXTENDED` says about it. The query may take several lines.
fn view_text(about: &str) -> Option<String> {
    const NEXT_FIELDS: [&str; 4] = [
        "\nView Original Text: ",
        "\nView Schema Mode: ",
        "\nView Catalog and Namespace: ",
        "\nView Query Output Columns: ",
    ];
    let (_, rest) = about.split_once("\nView Text: ")?;
    let end = NEXT_FIELDS
        .iter()
        .filter_map(|field| rest.find(field))
        .min()
        .or_else(|| rest.find('\n'));
    Some(rest[..end.unwrap_or(rest.len())].to_owned())
}

fn column(field: StructField) -> Column {
    let (sql_type, collated) = match &field.data_type {
        DataType::String { collation } if !["", "UTF8_BINARY"].contains(&collation.as_str()) => {
            (format!("STRING COLLATE {collation}"), true)
        }
        DataType::String { .. } | DataType::Char { .. } | DataType::Varchar { .. } => {
            ("STRING".to_owned(), false)
        }
        nested @ (DataType::Struct { .. } | DataType::Array { .. } | DataType::Map { .. }) => {
            (nested.simple_string(), false)
        }
        plain => (plain.simple_string().to_uppercase(), false),
    };
    Column::new(field.name, sql_type, collated)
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

/// `"email" IS NOT NULL` is true of every row on Spark, so a check that was written for DuckDB would always pass.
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

impl Engine for SparkEngine {
    fn dialect(&self) -> &'static dyn Dialect {
        &Spark
    }

    fn search_path(&self) -> &SearchPath {
        &self.search_path
    }

    fn monitor(&self) -> &Monitor {
        &self.session.monitor
    }

    fn time_zone_is_chosen(&self) -> bool {
        true
    }

    fn query(&self, sql: &str) -> SqlResult<Vec<Row>> {
        refuse_double_quotes(sql)?;
        self.session.query(&self.redirected(sql))
    }

    fn execute(&self, sql: &str) -> SqlResult<()> {
        self.session.execute(sql)
    }

    fn describe(&self, source: &Source) -> SqlResult<Relation> {
        let from = match source {
            Source::Table(name) => name.sql(&Spark),
            Source::File {
                path,
                format: Format::Csv,
            } => return csv::describe(self, source, &on_server(path)?),
            Source::File {
                path,
                format: Format::Json,
            } => {
                let advice = "load it into a table, or check it on DuckDB";
                return Err(SqlError::new(format!(
                    "Spark gives JSON other types than DuckDB does, so {path} is refused; {advice}"
                )));
            }
            Source::File { path, format } => {
                self.open_files("*", &Spark.read_file(&on_server(path)?, *format, ""))?
            }
        };
        let (name, alias) = (source.to_string(), source.alias().to_owned());
        Ok(Relation {
            name,
            alias,
            columns: self.columns(&from)?,
            from,
            storage: Storage::Columnar,
        })
    }

    fn describe_by_sample(&self, _: &Source) -> Option<Relation> {
        None
    }

    /// Caching would hold the rows in the executors' memory, which they may not fit.
    fn cached(&self, relation: &Relation) -> SqlResult<Relation> {
        Ok(relation.clone())
    }

    /// The executors write the rows, so the file is a folder of parts.
    fn export(&self, sql: &str, path: &Path) -> SqlResult<()> {
        let (sql, folder) = (
            self.redirected(sql),
            on_server(&path.display().to_string())?,
        );
        self.session.execute(&format!(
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

    fn existing(&self, schemas: &BTreeSet<String>) -> SqlResult<HashMap<TableId, Existing>> {
        let mut existing = HashMap::new();
        for schema in schemas {
            // The schema may not be there yet. A draft looks again before it takes a name.
            for (table, text) in self.definitions(schema, "*").unwrap_or_default() {
                let key = self.search_path.table_id(schema, &table);
                let marker = text.as_deref().and_then(Marker::parse);
                // Every model is published as a view, and one that is adopted keeps its rows as a table would.
                let is_view = marker.as_ref().is_some_and(Marker::is_of_view);
                // Nothing writes to a version once it is published.
                let rows = marker
                    .as_ref()
                    .filter(|_| !is_view)
                    .and_then(|marker| marker.rows);
                let query = text.filter(|_| marker.is_none());
                let (note, attachments) = (String::new(), Vec::new());
                existing.insert(
                    key,
                    Existing {
                        is_view,
                        marker,
                        note,
                        query,
                        rows,
                        attachments,
                    },
                );
            }
        }
        Ok(existing)
    }

    fn attachments(&self) -> SqlResult<HashMap<TableId, Vec<Attachment>>> {
        Ok(HashMap::new())
    }

    fn draft(
        &self,
        table: &TableName,
        existing: Option<&Existing>,
    ) -> SqlResult<Box<dyn Draft + '_>> {
        Ok(Box::new(draft::Version::begin(self, table, existing)?))
    }

    fn as_published(&self, read: &mut dyn FnMut(&dyn Engine)) -> SqlResult<()> {
        self.reads_published.set(true);
        read(self);
        self.reads_published.set(false);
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

impl Drop for SparkEngine {
    fn drop(&mut self) {
        if let Some(shadow) = &self.shadow {
            self.drop_schemas(shadow);
        }
    }
}
