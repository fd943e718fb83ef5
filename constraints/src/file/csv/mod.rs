//! Surveys text files with a separator.
//!
//! The layout is not left to DuckDB's sniffer, which makes a ragged file fit by skipping its first rows, or by reading
//! each line as one value. DuckDB is told the layout, and reads every column as text.

mod head;
mod layout;
mod record;
mod rows;
mod scan;
mod title;

use std::ops::Range;
use std::sync::Arc;

pub use layout::{SEPARATORS, separator_of};

use super::copy::{CleanCopy, CopyWriter};
use super::partitions::Partitions;
use super::survey::{Survey, SurveyedColumn, file_list};
use super::text::{Input, WHOLE_FILE};
use super::values::Tally;
use super::{Extent, Options, parallel};
use crate::dialect::DuckDb;
use crate::{Dialect, Result, limits};
use layout::{Layout, QUOTES};
use record::Field;
use rows::Rows;

/// Files that one call of `read_csv` can read.
struct Group {
    layout: Arc<Layout>,
    inputs: Vec<Input>,
    tallies: Vec<Tally>,
    is_regular: bool,
    has_rows_in_quotes: bool,
}

/// What a part of a file holds.
struct Part {
    tallies: Vec<Tally>,
    is_regular: bool,
    reached_end: bool,
    /// Whether a quoted value holds a line that looks like a row. DuckDB's threads could take it for their first.
    has_rows_in_quotes: bool,
}

/// `pattern` is the path or glob as DuckDB is to be given it.
pub(super) fn survey(
    pattern: &str,
    inputs: &[Input],
    options: &Options,
    extent: Extent,
) -> Result<Survey> {
    let (inputs, layouts) = layouts(inputs, options)?;
    let starts_row = |index: usize, text: &str| layouts[index].starts_rows(text);
    let files = parallel::survey_extent(
        &inputs,
        options,
        extent,
        starts_row,
        |index, range, bytes| survey_part(&inputs[index], range, &layouts[index], options, bytes),
    )?;
    let is_complete = files.iter().flatten().all(|part| part.reached_end);
    if !is_complete && files.iter().flatten().any(|part| !part.is_regular) {
        // The copy will take all rows anyway.
        return survey(pattern, &inputs, options, Extent::AllRows);
    }
    let groups = groups(&inputs, layouts, files);
    let is_in_files = |name: &str| groups.iter().any(|group| group.layout.has_name(name));
    let partitions = Partitions::of(&inputs, options, is_in_files);

    let mut survey = Survey {
        is_complete,
        ..Survey::default()
    };
    for group in &groups {
        survey.add_columns(&group.inputs[0], group.columns());
        survey
            .files
            .extend(scan::files(&group.inputs, &group.layout));
        survey.skipped.extend(group.layout.skipped(&group.inputs));
        if group.is_regular {
            survey.readers.push(group.reader(&partitions));
        } else {
            let copy = CleanCopy::write(|writer| group.write_rows(writer, &partitions, options))?;
            survey
                .readers
                .push(group.reader_of_copy(&copy, &partitions));
            survey.copies.push(copy);
        }
    }
    survey.add_partitions(&partitions, &inputs);
    let first = &groups[0].layout;
    if groups
        .iter()
        .all(|group| group.layout.reader_options() == first.reader_options())
    {
        survey.remark = first.remark();
        survey.layout_options = first.reader_options();
        survey.live_reader = groups
            .iter()
            .all(|group| group.is_regular)
            .then(|| first.live_reader(pattern, &partitions));
    }
    Ok(survey)
}

/// The files that are not empty, and the layout of each.
fn layouts(inputs: &[Input], options: &Options) -> Result<(Vec<Input>, Vec<Arc<Layout>>)> {
    let first_head = Layout::head(&inputs[0], options)?;
    let first = Layout::of(&first_head)?.filter(Layout::is_plain);
    let first = first.map(|layout| (&first_head.rest()[..layout.rows_start], Arc::new(layout)));
    let first = first.filter(|(header, _)| header.ends_with('\n'));
    let layouts = parallel::map(inputs, options.threads, |input| {
        let head = Layout::head(input, options)?;
        match &first {
            // The files of a glob mostly start with the very same header, and finding a layout takes long.
            Some((header, layout)) if head.rest().starts_with(header) => {
                Ok(Some(Arc::clone(layout)))
            }
            _ => Ok(Layout::of(&head)?.map(Arc::new)),
        }
    });
    let layouts = layouts.into_iter().collect::<Result<Vec<_>>>()?;
    let with_rows = inputs
        .iter()
        .zip(layouts)
        .filter_map(|(input, layout)| Some((input.clone(), layout?)));
    let (with_rows, layouts): (Vec<Input>, Vec<_>) = with_rows.unzip();
    if with_rows.is_empty() {
        return Err(inputs[0].error("it is empty, and has not even a header"));
    }
    Ok((with_rows, layouts))
}

fn survey_part(
    input: &Input,
    range: Range<u64>,
    layout: &Layout,
    options: &Options,
    bytes: usize,
) -> Result<Part> {
    limits::require_columns(&input.name, layout.names.len())?;
    let mut tallies = vec![Tally::new(layout.separator.byte == b';'); layout.names.len()];
    let (mut seen_bytes, mut has_rows_in_quotes) = (0, false);
    let mut rows = Rows::open(input, range, layout, options)?;
    rows.walk(layout, |line, fields| {
        for (tally, field) in tallies.iter_mut().zip(fields) {
            let value = &line[field.range.clone()];
            if !value.is_empty() && !options.is_null(value) {
                tally.add(value);
            }
            has_rows_in_quotes |= field.is_quoted && layout.has_row_inside(value);
        }
        seen_bytes += line.len() + 1;
        Ok(seen_bytes < bytes)
    })?;
    Ok(Part {
        tallies,
        is_regular: rows.is_regular,
        reached_end: rows.has_ended(),
        has_rows_in_quotes,
    })
}

fn groups(inputs: &[Input], layouts: Vec<Arc<Layout>>, files: Vec<Vec<Part>>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for ((input, layout), parts) in inputs.iter().zip(layouts).zip(files) {
        let is_regular = parts.iter().all(|part| part.is_regular);
        let known = groups
            .iter()
            .position(|group| group.is_regular == is_regular && group.layout == layout);
        let index = known.unwrap_or_else(|| {
            let tallies = vec![Tally::default(); layout.names.len()];
            groups.push(Group {
                layout,
                inputs: Vec::new(),
                tallies,
                is_regular,
                has_rows_in_quotes: false,
            });
            groups.len() - 1
        });
        let group = &mut groups[index];
        group.inputs.push(input.clone());
        group.has_rows_in_quotes |= parts.iter().any(|part| part.has_rows_in_quotes);
        for (column, of_group) in group.tallies.iter_mut().enumerate() {
            let mut of_file = Tally::default();
            for part in &parts {
                of_file.merge(&part.tallies[column]);
            }
            of_group.merge(&of_file.settled());
        }
    }
    groups
}

impl Group {
    fn columns(&self) -> Vec<SurveyedColumn> {
        let repeated = self.layout.repeated_names();
        let column = |(name, tally): (String, &Tally)| {
            let file = &self.inputs[0].name;
            let doubt = repeated.contains(&name.to_ascii_lowercase()).then(|| {
                format!("the header of {file} names `{name}` more than once; rename all but one")
            });
            SurveyedColumn {
                doubt,
                ..SurveyedColumn::of_text(name, tally.clone())
            }
        };
        self.layout
            .column_names()
            .into_iter()
            .zip(&self.tallies)
            .map(column)
            .collect()
    }

    fn reader(&self, partitions: &Partitions) -> String {
        format!(
            "read_csv({}, auto_detect = false, {}, {QUOTES}, new_line = '{}', parallel = {}, {}, {})",
            file_list(&self.inputs),
            self.layout.reader_options(),
            self.layout.line_ending.escape_default(),
            !self.has_rows_in_quotes,
            partitions.options(),
            text_columns(self.layout.column_names().iter())
        )
    }

    fn reader_of_copy(&self, copy: &CleanCopy, partitions: &Partitions) -> String {
        format!(
            "read_csv('{}', auto_detect = false, delim = ',', header = false, {QUOTES}, new_line = '\\n', parallel = {}, {})",
            copy.path(),
            !self.has_rows_in_quotes,
            text_columns(self.layout.column_names().iter().chain(&partitions.names))
        )
    }

    /// Writes the rows of all files, each followed by its partition's values.
    fn write_rows(
        &self,
        writer: &mut CopyWriter,
        partitions: &Partitions,
        options: &Options,
    ) -> Result<()> {
        for input in &self.inputs {
            let value = |value: Option<String>| {
                format!(",\"{}\"", value.unwrap_or_default().replace('"', "\"\""))
            };
            let row_end = partitions
                .values(input)
                .into_iter()
                .map(value)
                .collect::<String>()
                + "\n";
            let mut rows = Rows::open(input, WHOLE_FILE, &self.layout, options)?;
            rows.walk(&self.layout, |line, fields| {
                for (index, field) in fields.iter().enumerate() {
                    writer.push(if index == 0 { "\"" } else { ",\"" })?;
                    write_value(writer, line, field)?;
                    writer.push("\"")?;
                }
                writer.push(&row_end).map(|()| true)
            })?;
        }
        Ok(())
    }
}

fn write_value(writer: &mut CopyWriter, line: &str, field: &Field) -> Result<()> {
    let value = &line[field.range.clone()];
    if field.is_quoted || !value.contains('"') {
        writer.push(value)
    } else {
        writer.push(&value.replace('"', "\"\""))
    }
}

fn text_columns<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let columns: Vec<String> = names
        .map(|name| format!("{}: 'VARCHAR'", DuckDb.identifier(name)))
        .collect();
    format!("columns = {{{}}}", columns.join(", "))
}
