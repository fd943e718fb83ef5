//! What reading the files found out, whatever their format, before any type is decided.

use std::collections::{HashMap, HashSet};

use super::batch::SurveyedFile;
use super::copy::CleanCopy;
use super::partitions::Partitions;
use super::text::Input;
use super::values::Tally;
use crate::dialect::DuckDb;
use crate::source::literal_pattern;
use crate::{Dialect, Skipped};

#[derive(Default)]
pub(super) struct Survey {
    pub columns: Vec<SurveyedColumn>,
    /// Calls of DuckDB's readers that together give all rows.
    pub readers: Vec<String>,
    /// One call that finds the files anew each time, for a view. Absent if there can be none.
    pub live_reader: Option<String>,
    /// What some of the readers read.
    pub copies: Vec<CleanCopy>,
    pub skipped: Vec<Skipped>,
    /// What to add to the file's name in a message on its columns.
    pub remark: String,
    /// The options of `read_csv` that a person would give for these files.
    pub layout_options: String,
    /// False if only a sample of the rows was read.
    pub is_complete: bool,
    /// Set for JSON files with no record, which name no columns.
    pub has_no_records: bool,
    /// The first file whose columns were added.
    pub first_file: Option<Input>,
    /// The files, for a scan to read. Empty if their records have no columns.
    pub files: Vec<Box<dyn SurveyedFile>>,
    pub partitions: Partitions,
}

pub(super) struct SurveyedColumn {
    pub name: String,
    pub tally: Tally,
    /// The type in which the reader gives it, unless that is as text.
    pub own_type: Option<String>,
    pub is_json: bool,
    pub doubt: Option<String>,
}

impl SurveyedColumn {
    pub fn of_text(name: String, tally: Tally) -> Self {
        Self {
            name,
            tally,
            own_type: None,
            is_json: false,
            doubt: None,
        }
    }

    pub fn stored_type(&self) -> &str {
        self.own_type.as_deref().unwrap_or("VARCHAR")
    }
}

impl Survey {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// Adds the columns of a file, and of those like it, matching them by name.
    pub fn add_columns(&mut self, input: &Input, columns: Vec<SurveyedColumn>) {
        let Some(first_file) = self.first_file.clone() else {
            (self.first_file, self.columns) = (Some(input.clone()), columns);
            return;
        };
        let lower = |column: &SurveyedColumn| column.name.to_ascii_lowercase();
        let own: HashSet<String> = columns.iter().map(lower).collect();
        self.note_lacking(input, |name| !own.contains(&name.to_ascii_lowercase()));
        let positions: HashMap<String, usize> = self.columns.iter().map(lower).zip(0..).collect();
        for mut column in columns {
            if let Some(&index) = positions.get(&lower(&column)) {
                let known = &mut self.columns[index];
                known.tally.merge(&column.tally);
                known.doubt = known.doubt.take().or(column.doubt);
            } else {
                column
                    .doubt
                    .get_or_insert_with(|| lacking_column(&first_file.name, &column.name));
                self.columns.push(column);
            }
        }
    }

    /// Casts doubt on each column that the file lacks, since its rows would pass any check with their NULLs.
    pub fn note_lacking(&mut self, input: &Input, lacks: impl Fn(&str) -> bool) {
        for column in self
            .columns
            .iter_mut()
            .filter(|column| column.doubt.is_none() && lacks(&column.name))
        {
            column.doubt = Some(lacking_column(&input.name, &column.name));
        }
    }

    pub fn add_partitions(&mut self, partitions: &Partitions, inputs: &[Input]) {
        let mut tallies = vec![Tally::default(); partitions.names.len()];
        for input in inputs {
            for (tally, value) in tallies.iter_mut().zip(partitions.values(input)) {
                value.iter().for_each(|value| tally.add(value));
            }
        }
        self.partitions = partitions.clone();
        let names = partitions.names.iter().cloned();
        self.columns.extend(
            names
                .zip(tallies)
                .map(|(name, tally)| SurveyedColumn::of_text(name, tally)),
        );
    }
}

pub fn lacking_column(file: &str, column: &str) -> String {
    format!("{file} has no column `{column}`, which other files have; check these files apart")
}

/// SQL for just these files, whatever characters their names hold.
pub(super) fn file_list(inputs: &[Input]) -> String {
    let names: Vec<String> = inputs
        .iter()
        .map(|input| DuckDb.string(&literal_pattern(&input.name)))
        .collect();
    format!("[{}]", names.join(", "))
}
