//! The state of one connection, which the engine shares with its drafts and its CSV reader.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rowgate_constraints::dialect::Spark;
use rowgate_constraints::problem::Result;
use rowgate_constraints::{Column, Dialect, SearchPath, file};
use spark_connect::{DataType, StructField};

use super::session::Session;
use super::shadow::Shadow;
use crate::{Access, EngineConfig, Monitor, SqlError, SqlResult};

pub struct Connection {
    pub session: Session,
    pub search_path: SearchPath,
    pub file_options: file::Options,
    /// Present in a dry run.
    pub shadow: Option<Shadow>,
    /// Present while a draft is exposed to checks.
    pub preview: RefCell<Option<Shadow>>,
    /// Set while queries are to see only what is published.
    pub reads_published: Cell<bool>,
    opened_files: Cell<usize>,
}

impl Connection {
    pub fn open(
        address: &str,
        config: &EngineConfig,
        access: Access,
        monitor: Arc<Monitor>,
    ) -> Result<Self> {
        let session = Session::open(address, config, monitor)?;
        let rows = session.query("SELECT current_catalog(), current_schema()")?;
        let mut names = rows.concat().into_iter().map(Option::unwrap_or_default);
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
    pub fn redirected(&self, sql: &str) -> String {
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

    pub fn drop_schemas(&self, shadow: &Shadow) {
        for schema in shadow.schemas() {
            // This runs in `drop`, which cannot report an error. A leftover schema changes no
            // published table.
            let _ = self.session.execute(&format!(
                "DROP SCHEMA IF EXISTS {} CASCADE",
                Spark.identifier(&schema)
            ));
        }
    }

    pub fn columns(&self, from: &str) -> SqlResult<Vec<Column>> {
        let sql = self.redirected(&format!("SELECT * FROM {from}"));
        match self.session.call(move |client| client.schema(sql))? {
            Some(DataType::Struct { fields }) => Ok(fields.into_iter().map(column).collect()),
            _ => Err(SqlError::new(format!("Spark gave no columns for {from}"))),
        }
    }

    /// A name for the files' rows, so that each mention in a query does not list and open the files
    /// again.
    pub fn open_files(&self, list: &str, reader: &str) -> SqlResult<String> {
        let number = self.opened_files.get();
        self.opened_files.set(number + 1);
        let name = format!("__rowgate_files{number}");
        let sql = format!("SELECT {list} FROM {reader}");
        let view = name.clone();
        self.session
            .call(move |client| client.name_query(view, sql))?;
        Ok(name)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(shadow) = &self.shadow {
            self.drop_schemas(shadow);
        }
    }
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
