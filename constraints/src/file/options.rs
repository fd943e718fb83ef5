//! How files are to be read.

use encoding_rs::Encoding;

use crate::{Error, Result};

/// What a user has said about the files.
#[derive(Debug, Clone)]
pub struct Options {
    pub(super) encoding: &'static Encoding,
    /// Texts that are NULL in every column.
    pub(super) nulls: Vec<String>,
    pub(super) threads: usize,
    pub(super) has_partitions: bool,
}

impl Options {
    pub fn new(encoding: Option<&str>, nulls: Vec<String>, threads: usize) -> Result<Self> {
        let label = encoding.unwrap_or("utf-8");
        // Python and DuckDB spell labels such as `latin-1` and `utf_16` in ways that the web's list lacks.
        let spellings = [
            label.to_owned(),
            label.replace('_', "-"),
            label.replace(['-', '_'], ""),
        ];
        let known = spellings
            .iter()
            .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        let encoding = known.ok_or_else(|| {
            Error::new(format!("there is no encoding called `{label}`"))
                .help("use a name such as utf-8, utf-16le, windows-1252, latin1 or shift_jis")
        })?;
        Ok(Self {
            encoding,
            nulls,
            threads,
            has_partitions: true,
        })
    }

    /// For an engine to which a folder such as `day=1` adds no column.
    pub fn without_partitions(self) -> Self {
        Self {
            has_partitions: false,
            ..self
        }
    }

    pub(super) fn is_null(&self, text: &str) -> bool {
        self.nulls.iter().any(|null| null == text)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            encoding: encoding_rs::UTF_8,
            nulls: Vec::new(),
            threads: 1,
            has_partitions: true,
        }
    }
}

/// How much of the files to survey.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    AllRows,
    /// Only the first rows, where the rest can be verified as DuckDB reads them. If that query fails, whatever the cause,
    /// the caller must describe all rows and try again. So a clean file is read once.
    Sample,
}
