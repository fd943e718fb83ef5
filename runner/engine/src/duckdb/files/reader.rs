//! Lists, downloads and describes files.

use std::cell::RefCell;
use std::sync::Arc;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::file::{
    self, CleanCopy, Description, Extent, Input, Options, Sampled, Scan, parquet,
};
use rowgate_constraints::source::{Format, Source, is_glob, is_url, pattern};
use rowgate_constraints::{Column, Dialect, Relation, Select, limits};
use rowgate_extension::describe;

use crate::duckdb::session::Session;
use crate::{Row, Sample, SqlError, SqlResult};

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

    pub fn describe_by_sample(&self, session: &Session, source: &Source) -> Option<Sample> {
        let Source::File {
            path,
            format: Format::Csv | Format::Json,
        } = source
        else {
            return None;
        };
        if is_url(path) {
            return None;
        }
        let files = list(session, path).ok()?.into_iter();
        let inputs: Vec<Input> = files.map(Input::local).collect();
        match Scan::sample(source, &inputs, &self.options).ok()? {
            Sampled::Scan(scan) => {
                let scan = Arc::new(scan);
                let function = session.register_scan(Arc::clone(&scan)).ok()?;
                Some(Sample {
                    relation: scan.relation(&function),
                    scan: Some(scan),
                })
            }
            Sampled::Described(description) => {
                let relation = description.relation();
                self.keep_copies(description);
                Some(Sample {
                    relation,
                    scan: None,
                })
            }
        }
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
    limits::require_files(path, files.len()).map_err(|error| SqlError::new(error.to_string()))?;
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
    match source {
        // A run describes many narrow tables, and writing a wide one takes far longer than any probe.
        Source::Table(name) if !session.is_in_transaction() => {
            return probed_table(session, source, &name.sql(&DuckDb));
        }
        // Too many files are refused before DuckDB opens each.
        Source::File { path, .. } if is_glob(path) && !is_url(path) => drop(list(session, path)?),
        _ => {}
    }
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

/// Asks for the collations of the text columns only, since each takes long to find.
fn probed_table(session: &Session, source: &Source, table: &str) -> SqlResult<Relation> {
    session.bind(&describe::probe_of_types(table))?;
    let mut relation = describe::take_source(source).map_err(SqlError::new)?;
    let mut texts: Vec<&mut Column> = relation.columns.iter_mut().collect();
    texts.retain(|column| column.collated);
    if texts.is_empty() {
        return Ok(relation);
    }
    let names = texts.iter().map(|column| DuckDb.identifier(&column.name));
    let only_texts = format!("({})", Select::from(table).list(names));
    session.bind(&describe::probe(&only_texts))?;
    let found = describe::take(&only_texts, "", "").map_err(SqlError::new)?;
    for (column, found) in texts.into_iter().zip(found.columns) {
        column.collated = found.collated;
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
