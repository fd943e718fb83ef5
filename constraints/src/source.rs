//! What a user names as a relation: a table, or a file or glob.

use std::fmt;
use std::path::Path;

use crate::{Error, Result, TableName};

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
        let plain = [".gz", ".zst"]
            .iter()
            .find_map(|ending| lower.strip_suffix(ending))
            .unwrap_or(&lower);
        let format = match plain.rsplit_once('.').map(|(_, ending)| ending) {
            Some("csv" | "tsv" | "txt" | "psv" | "tab") => Format::Csv,
            Some("json" | "jsonl" | "ndjson") => Format::Json,
            Some("parquet" | "pq") => Format::Parquet,
            Some("xlsx" | "xlsm" | "xls" | "xlsb" | "ods") => {
                return Err(Error::new(format!("{text} is a spreadsheet workbook, which rowgate does not read"))
                    .at(text)
                    .help("save the sheet as CSV, or load the .xlsx file in a model with DuckDB's read_xlsx"));
            }
            _ if text.contains(['/', '\\', '*']) && !text.contains('"') => {
                return Err(Error::new(format!("cannot tell what kind of file `{text}` is"))
                    .at(text)
                    .help("its name must end in .csv, .tsv, .txt, .json, .jsonl, .ndjson or .parquet"));
            }
            _ => return TableName::parse(text).map(Self::Table),
        };
        Ok(Self::File {
            path: text.to_owned(),
            format,
        })
    }

    /// The name that qualifies its columns.
    pub fn alias(&self) -> &str {
        match self {
            Self::Table(name) => name.table(),
            Self::File { path, .. } => {
                let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
                file.split('.')
                    .next()
                    .filter(|stem| !stem.is_empty() && !stem.contains('*'))
                    .unwrap_or("file")
            }
        }
    }
}

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A file of that very name comes before those that the name would match.
pub fn is_glob(path: &str) -> bool {
    path.contains(WILDCARDS) && !Path::new(path).is_file()
}

/// The path or glob as DuckDB is to be given it.
pub fn pattern(path: &str) -> String {
    if is_glob(path) || is_url(path) {
        path.to_owned()
    } else {
        literal_pattern(path)
    }
}

pub fn is_url(path: &str) -> bool {
    path.contains("://")
}

/// The glob that matches only this file, since DuckDB takes every path for a glob.
pub fn literal_pattern(path: &str) -> String {
    path.chars()
        .map(|ch| {
            if WILDCARDS.contains(&ch) {
                format!("[{ch}]")
            } else {
                ch.to_string()
            }
        })
        .collect()
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Table(name) => name.fmt(f),
            Self::File { path, .. } => f.write_str(path),
        }
    }
}
