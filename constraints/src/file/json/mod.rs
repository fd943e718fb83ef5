//! Surveys JSON files.
//!
//! DuckDB's own guess rounds a late fraction and long whole numbers, takes a date's day or month first as it pleases,
//! and holds every file of a glob in memory at once. So it is told the columns.

mod records;
mod scan;
mod shape;

use super::copy::{CleanCopy, CopyWriter};
use super::partitions::Partitions;
use super::survey::{Survey, SurveyedColumn, file_list};
use super::text::{Input, Text, WHOLE_FILE};
use super::{Extent, Options, parallel};
use crate::dialect::DuckDb;
use crate::{Dialect, Result};
use records::{Framing, Records, Walk};
use shape::{MAX_KEYS, Object, Shape};

/// DuckDB's own default.
const USUAL_RECORD_BYTES: usize = 16 << 20;
/// The one column of a file whose records are not objects.
const WHOLE_RECORD: &str = "json";

/// `pattern` is the path or glob as DuckDB is to be given it.
pub(super) fn survey(
    pattern: &str,
    inputs: &[Input],
    options: &Options,
    extent: Extent,
) -> Result<Survey> {
    let parts = parallel::survey_extent(
        inputs,
        options,
        extent,
        |_, _| true,
        |index, range, bytes| records::survey(&inputs[index], range, bytes, options),
    )?;
    let files: Vec<Walk> = parts
        .into_iter()
        .filter_map(|parts| parts.into_iter().reduce(joined))
        .collect();
    let mut shape = Shape::default();
    files.iter().for_each(|file| shape.merge(&file.shape));
    let object = shape.as_object().filter(|object| !object.fields.is_empty());

    let is_complete = files.iter().all(|file| file.reached_end);
    if !is_complete && (object.is_none() || files.iter().any(|file| !file.is_local_utf8)) {
        // A scan cannot read these, and a copy takes all rows anyway.
        return survey(pattern, inputs, options, Extent::AllRows);
    }

    let mut survey = Survey {
        is_complete,
        has_no_records: files.iter().all(|file| file.longest_record == 0),
        ..Survey::default()
    };
    match object {
        Some(object) => {
            refuse_unfit_keys(object, &inputs[0])?;
            survey.columns = object
                .fields
                .iter()
                .map(|(name, shape)| column(name, shape))
                .collect();
            let framings = files.iter().map(|file| file.framing);
            survey.files = scan::files(inputs.iter().zip(framings), object);
            for (input, file) in inputs.iter().zip(&files) {
                // A file with no records lacks nothing.
                if let Some(own) = &file.shape.object {
                    survey.note_lacking(input, |name| !own.fields.contains_key(name));
                }
            }
        }
        None => survey.columns.push(column(WHOLE_RECORD, &shape)),
    }
    let is_in_files = |name: &str| object.is_none() || survey.position(name).is_some();
    let partitions = Partitions::of(inputs, options, is_in_files);

    let longest = files
        .iter()
        .map(|file| file.longest_record)
        .max()
        .unwrap_or_default();
    let record_options = format!(
        "records = {}, maximum_object_size = {}",
        object.is_some(),
        USUAL_RECORD_BYTES.max(2 * longest)
    );
    let declared: Vec<String> = survey
        .columns
        .iter()
        .map(|column| declaration(&column.name, column.stored_type()))
        .collect();
    let reader = |files: &str, format: &str, columns: &[String], more: &str| {
        format!(
            "read_json({files}, format = '{format}', {record_options}, {more}, columns = {{{}}})",
            columns.join(", ")
        )
    };
    if files.iter().all(|file| file.is_local_utf8) {
        for framing in [Framing::Lines, Framing::Unstructured, Framing::Array] {
            let alike = inputs
                .iter()
                .zip(&files)
                .filter(|(_, file)| file.framing == framing);
            let alike: Vec<Input> = alike.map(|(input, _)| input.clone()).collect();
            if !alike.is_empty() {
                survey.readers.push(reader(
                    &file_list(&alike),
                    framing.name(),
                    &declared,
                    partitions.options(),
                ));
            }
        }
        survey.live_reader = Some(reader(
            &DuckDb.string(pattern),
            "auto",
            &declared,
            partitions.options(),
        ));
    } else {
        let copy =
            CleanCopy::write(|writer| write_records(writer, inputs, &files, &partitions, options))?;
        let of_folders = partitions
            .names
            .iter()
            .map(|name| declaration(name, "VARCHAR"));
        let columns: Vec<String> = declared.iter().cloned().chain(of_folders).collect();
        let format = Framing::Unstructured.name();
        survey.readers.push(reader(
            &DuckDb.string(&copy.path()),
            format,
            &columns,
            "hive_partitioning = false",
        ));
        survey.copies.push(copy);
    }
    survey.add_partitions(&partitions, inputs);
    Ok(survey)
}

fn joined(mut first: Walk, next: Walk) -> Walk {
    first.shape.merge(&next.shape);
    first.framing = first.framing.max(next.framing);
    first.longest_record = first.longest_record.max(next.longest_record);
    first
}

fn refuse_unfit_keys(object: &Object, input: &Input) -> Result<()> {
    if object.overflow.is_some() {
        return Err(input.error(format!(
            "its records have more keys than the limit of {MAX_KEYS}"
        )));
    }
    match object.unfit_key() {
        Some(key) if key.is_empty() => {
            Err(input.error("a key is empty, and so cannot name a column"))
        }
        Some(key) => Err(input.error(format!(
            "it has the key `{key}`, and another that differs only in case"
        ))),
        None => Ok(()),
    }
}

/// Strings, and columns of mixed types, are read as text, so that `7` and `"7"` are one key.
fn column(name: &str, shape: &Shape) -> SurveyedColumn {
    let column = SurveyedColumn {
        is_json: true,
        ..SurveyedColumn::of_text(name.to_owned(), shape.scalars.clone())
    };
    match shape.sql_type() {
        sql_type if shape.is_nested() || shape.is_unquoted() && sql_type != "JSON" => {
            SurveyedColumn {
                own_type: Some(sql_type),
                ..column
            }
        }
        _ => column,
    }
}

fn declaration(name: &str, sql_type: &str) -> String {
    format!("{}: {}", DuckDb.identifier(name), DuckDb.string(sql_type))
}

/// Writes the records of all files, each with its partition's values as its first keys.
fn write_records(
    writer: &mut CopyWriter,
    inputs: &[Input],
    files: &[Walk],
    partitions: &Partitions,
    options: &Options,
) -> Result<()> {
    for (input, file) in inputs.iter().zip(files) {
        let pairs = partitions.names.iter().zip(partitions.values(input));
        let pairs = pairs.map(|(name, value)| {
            format!("{}:{}", serde_json::json!(name), serde_json::json!(value))
        });
        let pairs = pairs.collect::<Vec<_>>().join(",");
        let text = Text::open(input, WHOLE_FILE, options.encoding)?;
        let mut records = Records::new(text, file.framing)?;
        let mut shape = Shape::default();
        while let Some(record) = records.next(|json, next| shape.add(json, next, 0, &[]))? {
            match record.strip_prefix('{') {
                Some(rest) if !pairs.is_empty() => {
                    let comma = if rest.trim_start() == "}" { "" } else { "," };
                    writer.push(&format!("{{{pairs}{comma}{rest}"))?;
                }
                _ => writer.push(record)?,
            }
            writer.push("\n")?;
        }
    }
    Ok(())
}
