//! What a user names as a relation: a table, or a file or glob.

use std::fmt;
use std::path::Path;

use crate::{Dialect, Error, Result, TableName};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    Parquet,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Table(TableName),
    File { path: String, format: Format },
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let lower = text.to_lowercase();
        let plain = [".gz", ".zst"].iter().find_map(|ending| lower.strip_suffix(ending)).unwrap_or(&lower);
        let format = match plain.rsplit_once('.').map(|(_, ending)| ending) {
            Some("csv" | "tsv" | "txt" | "psv" | "tab") => Format::Csv,
            Some("json" | "jsonl" | "ndjson") => Format::Json,
            Some("parquet" | "pq") => Format::Parquet,
            _ if text.contains(['/', '\\', '*']) && !text.contains('"') => {
                return Err(Error::new(format!("cannot tell what kind of file `{text}` is"))
                    .at(text)
                    .help("its name must end in .csv, .tsv, .txt, .json, .jsonl, .ndjson or .parquet"));
            }
            _ => return TableName::parse(text).map(Self::Table),
        };
        Ok(Self::File { path: text.to_owned(), format })
    }

    pub fn is_text_file(&self) -> bool {
        matches!(self, Self::File { format: Format::Csv, .. })
    }

    /// The name that qualifies its columns.
    pub fn alias(&self) -> &str {
        match self {
            Self::Table(name) => name.table(),
            Self::File { path, .. } => {
                let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
                file.split('.').next().filter(|stem| !stem.is_empty() && !stem.contains('*')).unwrap_or("file")
            }
        }
    }

    /// SQL that may follow `FROM`. `options` go to a file's reader, each with a comma before it.
    pub fn sql(&self, options: &str, dialect: &dyn Dialect) -> String {
        match self {
            Self::Table(name) => name.sql(dialect),
            Self::File { path, format } if is_glob(path) || dialect.is_cluster() => {
                dialect.read_file(path, *format, options)
            }
            Self::File { path, format } => dialect.read_file(&literal_pattern(path), *format, options),
        }
    }
}

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A file of that very name comes before those that the name would match.
pub fn is_glob(path: &str) -> bool {
    path.contains(WILDCARDS) && !Path::new(path).is_file()
}

/// The glob that matches only this file, since DuckDB takes every path for a glob.
pub fn literal_pattern(path: &str) -> String {
    path.chars().map(|ch| if WILDCARDS.contains(&ch) { format!("[{ch}]") } else { ch.to_string() }).collect()
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Table(name) => name.fmt(f),
            Self::File { path, .. } => f.write_str(path),
        }
    }
}
