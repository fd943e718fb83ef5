//! Describes a CSV file that the cluster reads, with the same reader as on DuckDB.
//!
//! If this machine has the file too, all its rows decide the types. Otherwise its first lines do,
//! and a later value that does not fit is an error.

use arrow::array::AsArray;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::file::{self, Description, Extent, Input, Options, without_nulls};
use rowgate_constraints::source::{Format, Source, is_url, pattern};
use rowgate_constraints::{Casting, Class, Dialect, Relation, Storage};

use super::connection::Connection;
use super::csv_lines;
use crate::{SqlError, SqlResult};

const SAMPLE_LINES: usize = 3000;

pub fn describe(connection: &Connection, source: &Source, path: &str) -> SqlResult<Relation> {
    let reader = format!(r"text.{} WITH (lineSep = '\n')", Spark.identifier(path));
    let lines = connection.open_files("value, _metadata AS part", &reader)?;
    let head = first_lines(connection, &lines)?;
    let delimiter = file::separator_of(&String::from_utf8_lossy(&head));
    csv_lines::refuse_misread(connection, &lines, &delimiter)?;
    let description = survey(source, path, &head, &connection.file_options)?;
    let mut columns = description.columns(Casting::Imitated);
    // `RAISE_ERROR` catches what the check of the lines cannot: an open quote that runs into a
    // later quoted value.
    let options =
        format!(", escape = '\"', sep = '{delimiter}', unescapedQuoteHandling = 'RAISE_ERROR'");
    let file = connection.open_files("*", &Spark.read_file(path, Format::Csv, &options))?;
    let header = connection.columns(&file)?;
    let is_header = header.len() == columns.len()
        && header.iter().zip(&columns).all(|(theirs, own)| {
            theirs.name.starts_with("_c")
                || theirs.name.trim().eq_ignore_ascii_case(own.name.trim())
        });
    if !is_header {
        return Err(SqlError::new(format!(
            "Spark can read {source} only if its first line is a header in UTF-8, with another name for each column"
        )));
    }
    if header.len() == 1 {
        csv_lines::refuse_lost_values(connection, &lines)?;
    }
    let mut names = Vec::new();
    let mut texts = Vec::new();
    for (column, nulls) in columns.iter_mut().zip(description.nulls()) {
        let name = Spark.identifier(&column.name);
        texts.push(format!("{} AS {name}", without_nulls(&name, nulls, &Spark)));
        names.push(name);
        column.sql_type = match (column.class(), column.sql_type.as_str()) {
            (Class::Text | Class::Time, _) => "STRING",
            (_, "TIMESTAMP WITH TIME ZONE" | "TIMESTAMPTZ_NS") => "TIMESTAMP_LTZ",
            (_, "TIMESTAMP_NS") => "TIMESTAMP",
            (_, "HUGEINT") => "DECIMAL(38, 0)",
            (_, same) => same,
        }
        .to_owned();
    }
    let from = format!(
        "(SELECT {} FROM {file} AS __file({}))",
        texts.join(", "),
        names.join(", ")
    );
    Ok(Relation {
        name: source.to_string(),
        alias: source.alias().to_owned(),
        from,
        columns,
        storage: Storage::Streamed,
    }
    .with_typed_columns(&Spark))
}

/// The start of one of the files, as bytes, since Spark would replace any that are not UTF-8.
fn first_lines(connection: &Connection, lines: &str) -> SqlResult<Vec<u8>> {
    let file = connection
        .session
        .value(&format!("SELECT part.file_path FROM {lines} LIMIT 1"))?
        .unwrap_or_default();
    let batches = connection.session.batches(&format!(
        "SELECT CAST(value AS BINARY) FROM {lines}
         WHERE part.file_path = {} AND part.file_block_start = 0 LIMIT {SAMPLE_LINES}",
        Spark.string(&file)
    ))?;
    let mut head = Vec::new();
    for batch in &batches {
        let Some(lines) = batch.column(0).as_binary_opt::<i32>() else {
            continue;
        };
        for line in lines.iter().flatten() {
            head.extend(line.strip_suffix(b"\r").unwrap_or(line));
            head.push(b'\n');
        }
    }
    Ok(head)
}

/// The files at `path` that this machine can see too.
fn local_inputs(path: &str) -> Vec<Input> {
    if is_url(path) {
        return Vec::new();
    }
    let Ok(matches) = glob::glob(&pattern(path)) else {
        return Vec::new();
    };
    // A folder that cannot be read here may still be readable on the cluster.
    matches
        .filter_map(Result::ok)
        .filter(|file| file.is_file())
        .map(|file| Input::local(file.display().to_string()))
        .collect()
}

/// Finds the columns and their types in the local files, or else in `head`.
fn survey(source: &Source, path: &str, head: &[u8], options: &Options) -> SqlResult<Description> {
    let mut inputs = local_inputs(path);
    let cannot_keep =
        |error: std::io::Error| SqlError::new(format!("cannot keep a sample of {source}: {error}"));
    let sample = tempfile::NamedTempFile::new().map_err(cannot_keep)?;
    if inputs.is_empty() {
        std::fs::write(&sample, head).map_err(cannot_keep)?;
        inputs.push(Input {
            name: "the first file".to_owned(),
            download: Some(sample.path().to_owned()),
        });
    }
    let options = options.clone().without_partitions();
    file::describe(source, &inputs, &options, Extent::AllRows)
        .map_err(|error| SqlError::new(error.to_string()))
}
