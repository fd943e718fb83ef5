//! Describes a CSV file that the cluster reads. DuckDB looks at its first lines, as it would at the file's, so that both
//! engines find the same separator, types and spellings.

use arrow::array::AsArray;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::source::{Format, Source};
use rowgate_constraints::{Dialect, Relation};

use super::{Cluster, csv_lines};
use crate::engine::duck::{self, Duck};
use crate::engine::{Access, Engine, SqlError, SqlResult};
use crate::project::{Config, Macros};

/// Enough for the rows that the types are guessed from, even if some span several lines.
const SAMPLE_LINES: usize = 3000;

pub fn describe(cluster: &Cluster, source: &Source, path: &str) -> SqlResult<Relation> {
    let reader = format!(r"text.{} WITH (lineSep = '\n')", Spark.identifier(path));
    let lines = cluster.open_files("value, _metadata AS part", &reader)?;
    let head = first_lines(cluster, &lines)?;
    let sample = on_duckdb(&head, source)?;
    let delimiter = duck::delimiter(&String::from_utf8_lossy(&head));
    csv_lines::refuse_misread(cluster, &lines, &delimiter)?;
    // That leaves a quoted value which an earlier open quote runs into.
    let options = format!(", escape = '\"', sep = '{delimiter}', unescapedQuoteHandling = 'RAISE_ERROR'");
    let file = cluster.open_files("*", &Spark.read_file(path, Format::Csv, &options))?;
    let header = cluster.columns(&file)?;
    let is_header = header.len() == sample.columns.len()
        && header.iter().zip(&sample.columns).all(|(theirs, own)| {
            theirs.name.starts_with("_c") || theirs.name.trim().eq_ignore_ascii_case(own.name.trim())
        });
    if !is_header {
        return Err(SqlError::new(format!(
            "Spark can read {source} only if its first line is a header in UTF-8, with another name for each column"
        )));
    }
    if header.len() == 1 {
        csv_lines::refuse_lost_values(cluster, &lines)?;
    }
    let names: Vec<String> = sample.columns.iter().map(|column| Spark.identifier(&column.name)).collect();
    let mut relation = Relation {
        name: source.to_string(),
        alias: source.alias().to_owned(),
        from: format!("(SELECT * FROM {file} AS __file({}))", names.join(", ")),
        ..sample
    };
    for column in &mut relation.columns {
        column.sql_type = match column.sql_type.as_str() {
            "VARCHAR" | "TIME" => "STRING",
            "TIMESTAMP WITH TIME ZONE" => "TIMESTAMP_LTZ",
            same => same,
        }
        .to_owned();
    }
    Ok(relation.into_text_file(|column| column.spelling().clone(), &Spark))
}

/// The start of one of the files, as bytes, since Spark would replace any that are not UTF-8.
fn first_lines(cluster: &Cluster, lines: &str) -> SqlResult<Vec<u8>> {
    let file = cluster.session.value(&format!("SELECT part.file_path FROM {lines} LIMIT 1"))?.unwrap_or_default();
    let batches = cluster.session.batches(&format!(
        "SELECT CAST(value AS BINARY) FROM {lines}
         WHERE part.file_path = {} AND part.file_block_start = 0 LIMIT {SAMPLE_LINES}",
        Spark.string(&file)
    ))?;
    let lines = batches.iter().filter_map(|batch| batch.column(0).as_binary_opt::<i32>()).flatten().flatten();
    Ok(lines.flat_map(|line| [line.strip_suffix(b"\r").unwrap_or(line), b"\n"]).flatten().copied().collect())
}

fn on_duckdb(sample: &[u8], source: &Source) -> SqlResult<Relation> {
    let cannot_keep = |error: std::io::Error| SqlError::new(format!("cannot keep a sample of {source}: {error}"));
    let file = tempfile::NamedTempFile::new().map_err(cannot_keep)?;
    std::fs::write(&file, sample).map_err(cannot_keep)?;
    let path = file.path().display().to_string();
    let duck = Duck::open(&Config::default(), &Macros::default(), Access::FilesOnly)
        .map_err(|problem| SqlError::new(problem.message))?;
    duck.describe(&Source::File { path: path.clone(), format: Format::Csv })
        .map_err(|error| SqlError::new(error.message.replace(&path, &source.to_string())))
}
