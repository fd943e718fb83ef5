//! The one reader of data files, for checks, profiles, the extension and a model's `FROM 'file'`.
//!
//! It only describes: a survey finds the layout and what each column holds, the types are decided from that, and the
//! [`Description`] gives SQL in which DuckDB reads the rows with nothing left to guess.

mod copy;
mod csv;
mod description;
mod json;
mod parallel;
pub mod parquet;
mod partitions;
mod survey;
mod text;
mod values;

use encoding_rs::Encoding;

pub use copy::CleanCopy;
pub use csv::{SEPARATORS, separator_of};
pub use description::{Description, without_nulls};
pub use text::Input;
pub use values::{Tally, is_changed_by_cast};

use crate::source::{Format, Source, pattern};
use crate::{Error, Result};

/// What a user has said about the files.
#[derive(Debug, Clone)]
pub struct Options {
    encoding: &'static Encoding,
    /// Texts that are NULL in every column.
    nulls: Vec<String>,
    threads: usize,
    has_partitions: bool,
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

    fn is_null(&self, text: &str) -> bool {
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

/// Describes the text or JSON files that `source` stands for.
pub fn describe(
    source: &Source,
    inputs: &[Input],
    options: &Options,
    extent: Extent,
) -> Result<Description> {
    let survey = match source {
        _ if inputs.is_empty() => {
            return Err(Error::new(format!(
                "cannot read {source}: there is no such file"
            )));
        }
        Source::File {
            path,
            format: Format::Csv,
        } => csv::survey(&pattern(path), inputs, options, extent)?,
        Source::File {
            path,
            format: Format::Json,
        } => json::survey(&pattern(path), inputs, options)?,
        _ => return Err(Error::new(format!("{source} is no text or JSON file"))),
    };
    let description = Description::new(source, survey, options);
    let needs_all_rows = description.needs_all_rows();
    if needs_all_rows {
        describe(source, inputs, options, Extent::AllRows)
    } else {
        Ok(description)
    }
}
