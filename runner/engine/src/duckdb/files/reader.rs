//! Lists, downloads and describes files.

use std::cell::RefCell;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::file::{self, CleanCopy, Description, Extent, Input, Options, parquet};
use rowgate_constraints::source::{Format, Source, is_glob, is_url, pattern};
use rowgate_constraints::{Column, Dialect, Relation};
use rowgate_extension::describe;

use crate::duckdb::session::Session;
use crate::{Row, SqlError, SqlResult};

#[derive(Default)]
pub struct Files {
    options: Options,
    /// What planned SQL may still read.
    copies: RefCell<Vec<CleanCopy>>,
}

impl Files {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            copies: RefCell::default(),
        }
    }

    pub fn another(&self) -> Self {
        Self {
            options: self.options.clone(),
            ..Self::default()
        }
    }

    pub fn describe(&self, session: &Session, source: &Source) -> SqlResult<Relation> {
        match source {
            Source::File {
                path,
                format: Format::Csv | Format::Json,
            } => {
                let description =
                    self.survey(session, source, &list(session, path)?, Extent::AllRows)?;
                let relation = description.relation();
                self.keep_copies(description);
                Ok(relation)
            }
            _ => probed(session, source),
        }
    }

    /// `None` if the source has no quicker description than the whole one, which then reports any error too.
    pub fn describe_by_sample(&self, session: &Session, source: &Source) -> Option<Relation> {
        let Source::File {
            path,
            format: Format::Csv,
        } = source
        else {
            return None;
        };
        if is_url(path) {
            return None;
        }
        let description = self
            .survey(session, source, &list(session, path).ok()?, Extent::Sample)
            .ok()?;
        let relation = description.relation();
        self.keep_copies(description);
        Some(relation)
    }

    pub fn survey(
        &self,
        session: &Session,
        source: &Source,
        files: &[String],
        extent: Extent,
    ) -> SqlResult<Description> {
        let mut downloads = Vec::new();
        let mut inputs = Vec::new();
        for name in files {
            let download = if is_url(name) {
                Some(download(session, name)?)
            } else {
                None
            };
            inputs.push(Input {
                name: name.clone(),
                download: download.as_ref().map(|path| path.to_path_buf()),
            });
            downloads.push(download);
        }
        file::describe(source, &inputs, &self.options, extent)
            .map_err(|error| SqlError::new(error.to_string()))
    }

    pub fn keep_copies(&self, description: Description) {
        self.copies.borrow_mut().extend(description.into_copies());
    }
}

/// The files that a path or a glob stands for.
pub fn list(session: &Session, path: &str) -> SqlResult<Vec<String>> {
    let files = session.query(&format!("FROM glob({})", DuckDb.string(&pattern(path))))?;
    Ok(files.into_iter().flatten().flatten().collect())
}

/// Only DuckDB has the extensions and secrets that reach a URL.
fn download(session: &Session, url: &str) -> SqlResult<tempfile::TempPath> {
    let file = tempfile::NamedTempFile::new()
        .map_err(|error| SqlError::new(format!("cannot download {url}: {error}")))?;
    session.execute_once(&format!(
        "COPY (SELECT content FROM read_blob({})) TO {} (FORMAT blob, USE_TMP_FILE false)",
        DuckDb.string(url),
        DuckDb.string(&file.path().to_string_lossy())
    ))?;
    Ok(file.into_temp_path())
}

/// A table or a Parquet file, whose columns DuckDB knows.
pub fn probed(session: &Session, source: &Source) -> SqlResult<Relation> {
    for probe in describe::probes(source) {
        session.bind(&probe)?;
    }
    let mut relation = describe::take_source(source).map_err(SqlError::new)?;
    let Source::File { path, .. } = source else {
        return Ok(relation);
    };
    if is_glob(path) {
        add_doubts(
            &mut relation,
            &session.query(&parquet::lacking_columns_sql(path))?,
        );
    }
    let files = DuckDb.string(&pattern(path));
    if parquet::has_floats(&relation)
        && (is_glob(path)
            || !session
                .query(&parquet::long_decimals_sql(&files))?
                .is_empty())
    {
        let rounded = session.query(&parquet::rounded_columns_sql(&files))?;
        for column in add_doubts(&mut relation, &rounded) {
            relation.from = failing_where_read(&relation.from, &column);
        }
    }
    Ok(relation)
}

/// Each row has a column's name in lower case, and a doubt. Returns those columns.
fn add_doubts(relation: &mut Relation, rows: &[Row]) -> Vec<Column> {
    let mut doubtful = Vec::new();
    for column in &mut relation.columns {
        if let Some(row) = rows
            .iter()
            .find(|row| row[0] == Some(column.name.to_lowercase()))
        {
            column.doubt.clone_from(&row[1]);
            doubtful.push(column.clone());
        }
    }
    doubtful
}

/// A table expression in which reading the column raises its doubt as an error.
fn failing_where_read(from: &str, column: &Column) -> String {
    let name = DuckDb.identifier(&column.name);
    let failure = DuckDb.raise(&DuckDb.string(column.doubt.as_deref().unwrap_or_default()));
    let sql_type = &column.sql_type;
    format!(
        "(SELECT * REPLACE (CASE WHEN {name} IS NOT NULL THEN CAST({failure} AS {sql_type}) END AS {name}) FROM {from})"
    )
}
