//! Describes a CSV file that the cluster reads, with the same reader as on DuckDB.
//!
//! If this machine has the file too, all its rows decide the types. Otherwise its first lines do, and a later value that
//! does not fit is an error.

use arrow::array::AsArray;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::file::{self, Description, Extent, Input, Options, without_nulls};
use rowgate_constraints::source::{Format, Source, is_url, pattern};
use rowgate_constraints::{Casting, Class, Dialect, Relation, Storage};

use super::{SparkEngine, csv_lines};
use crate::{SqlError, SqlResult};

const SAMPLE_LINES: usize = 3000;

pub fn describe(cluster: &SparkEngine, source: &Source, path: &str) -> SqlResult<Relation> {
    let reader = format!(r"text.{} WITH (lineSep = '\n')", Spark.identifier(path));
    let lines = cluster.open_files("value, _metadata AS part", &reader)?;
    let head = first_lines(cluster, &lines)?;
    let delimiter = file::separator_of(&String::from_utf8_lossy(&head));
    csv_lines::refuse_misread(cluster, &lines, &delimiter)?;
    let description = survey(source, path, &head, &cluster.file_options)?;
    let mut columns = description.columns(Casting::Imitated);
    // That leaves a quoted value which an earlier open quote runs into.
    let options =
        format!(", escape = '\"', sep = '{delimiter}', unescapedQuoteHandling = 'RAISE_ERROR'");
    let file = cluster.open_files("*", &Spark.read_file(path, Format::Csv, &options))?;
    let header = cluster.columns(&file)?;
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
        csv_lines::refuse_lost_values(cluster, &lines)?;
    }
    let (mut names, mut texts) = (Vec::new(), Vec::new());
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
    let (name, alias) = (source.to_string(), source.alias().to_owned());
    Ok(Relation {
        name,
        alias,
        from,
        columns,
        storage: Storage::Streamed,
    }
    .with_typed_columns(&Spark))
}

/// The start of one of the files, as bytes, since Spark would replace any that are not UTF-8.
fn first_lines(cluster: &SparkEngine, lines: &str) -> SqlResult<Vec<u8>> {
    let file = cluster
        .session
        .value(&format!("SELECT part.file_path FROM {lines} LIMIT 1"))?
        .unwrap_or_default();
    let batches = cluster.session.batches(&format!(
        "SELECT CAST(value AS BINARY) FROM {lines}
         WHERE part.file_path = {} AND part.file_block_start = 0 LIMIT {SAMPLE_LINES}",
        Spark.string(&file)
    ))?;
    let lines = batches
        .iter()
        .filter_map(|batch| batch.column(0).as_binary_opt::<i32>())
        .flatten()
        .flatten();
    Ok(lines
        .flat_map(|line| [line.strip_suffix(b"\r").unwrap_or(line), b"\n"])
        .flatten()
        .copied()
        .collect())
}

fn survey(source: &Source, path: &str, head: &[u8], options: &Options) -> SqlResult<Description> {
    let matches = glob::glob(&pattern(path))
        .into_iter()
        .flatten()
        .flatten()
        .filter(|_| !is_url(path));
    let mut inputs: Vec<Input> = matches
        .filter(|file| file.is_file())
        .map(|file| Input::local(file.display().to_string()))
        .collect();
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
