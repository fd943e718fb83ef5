//! The reader's entry point.

use super::{Description, Extent, Input, Options, csv, json};
use crate::source::{Format, Source, pattern};
use crate::{Error, Result, limits};

/// Describes the text or JSON files that `source` stands for.
pub fn describe(
    source: &Source,
    inputs: &[Input],
    options: &Options,
    extent: Extent,
) -> Result<Description> {
    // DuckDB's reader gives JSON numbers without their spelling, which is what there is to verify.
    let extent = match source {
        Source::File {
            format: Format::Json,
            ..
        } => Extent::AllRows,
        _ => extent,
    };
    describe_for_scan(source, inputs, options, extent)
}

/// As [`describe`], but the description's own SQL does not verify a sample of JSON.
pub(super) fn describe_for_scan(
    source: &Source,
    inputs: &[Input],
    options: &Options,
    extent: Extent,
) -> Result<Description> {
    limits::require_files(&source.to_string(), inputs.len())?;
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
        } => json::survey(&pattern(path), inputs, options, extent)?,
        _ => return Err(Error::new(format!("{source} is no text or JSON file"))),
    };
    limits::require_columns(&source.to_string(), survey.columns.len())?;
    let description = Description::new(source, survey, options);
    if description.needs_all_rows() {
        describe(source, inputs, options, Extent::AllRows)
    } else {
        Ok(description)
    }
}
