//! What a failed check shows besides its counts: samples, a diagnosis, and a way to all its rows.
//!
//! The verdict stands without these, so a query that fails here only leaves its part out.

use std::path::Path;

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Check, Column, Privacy, Select, count, without_padding};
use rowgate_engine::{Engine, KEY_EXAMPLES};
use serde_json::{Map, Value};

use super::diagnosis::{Write, diagnose};
use super::mask::Mask;
use super::measure::{self, Repeats};
use crate::outcome::CheckOutcome;
use crate::{FailureOutput, failure_output, query};

pub const SAMPLES: u64 = 5;
/// Up to so many distinct keys, grouping all rows is quicker than picking out the repeated ones.
const FEW_KEYS: u64 = 20_000;
/// Up to so many rows, sorting them all in SQL is quicker than finding which to sort.
const FEW_ROWS: u64 = 50_000;

/// Gathers the evidence on one failed check.
pub struct Evidence<'a> {
    pub engine: &'a dyn Engine,
    pub privacy: &'a Privacy,
    pub failure_output: &'a FailureOutput,
    /// The node or relation, as a command line names it.
    pub name: &'a str,
    /// The check's index among those of its relation.
    pub index: usize,
    pub check: &'a Check<'a>,
    pub write: Write,
}

impl<'a> Evidence<'a> {
    pub fn add_to(&self, outcome: &mut CheckOutcome, mut repeats: Option<Repeats>) {
        let check = self.check;
        if check.rule.definition.family == Family::Schema {
            return;
        }
        let first_violations = self.first_violations(outcome);
        let first_violations = first_violations.as_ref().unwrap_or(check);
        if let Some(gap) = self.first_gap(first_violations) {
            outcome.append(&gap);
        }
        let is_key = !check.key().is_empty();
        if is_key && !check.rule.per.is_empty() {
            repeats = measure::repeats_in_groups(self.engine, check);
        }
        // The same check, on only the rows whose keys are known to repeat.
        let narrowed = match &repeats {
            Some(repeats) if repeats.distinct_keys > FEW_KEYS => check.among(&repeats.hashes).ok(),
            _ => None,
        };
        let narrowed = narrowed.as_ref().unwrap_or(check);
        let repeated_keys = repeats.map(|repeats| repeats.keys);

        // Whether a group fails shows only in all its rows.
        let sampled = match check.judges_each_group() {
            true => check,
            false if is_key => narrowed,
            false => first_violations,
        };
        self.add_samples(sampled, outcome);
        let is_all_null = |sample: &Map<String, Value>| sample.values().all(Value::is_null);
        if (outcome.samples.is_empty() || outcome.samples.iter().any(is_all_null))
            && let Some(note) = self.note_on_empty_rows()
        {
            outcome.append(&note);
        }
        if is_key {
            let repeats = repeated_keys.map(|keys| (narrowed, keys));
            outcome.diagnosis = diagnose(self.engine, check, repeats, self.privacy, self.write);
        }
        match self.failure_output {
            FailureOutput::NotOffered => {}
            FailureOutput::Command(_) => {
                outcome.list_command = self.failure_output.command(self.name)
            }
            FailureOutput::Folder(folder) => {
                // The kernel keeps the hashes of only so many keys.
                let has_all_hashes = repeated_keys.is_some_and(|keys| keys <= KEY_EXAMPLES as u64);
                match self.export(if has_all_hashes { narrowed } else { check }, folder) {
                    Ok(path) => outcome.failures_file = Some(path),
                    Err(problem) => outcome.problem = Some(problem),
                }
            }
        }
    }

    fn add_samples(&self, check: &Check, outcome: &mut CheckOutcome) {
        let Some(samples) = check.samples(SAMPLES) else {
            return;
        };
        outcome.samples_are_groups =
            !self.check.rule.per.is_empty() && self.check.judges_each_group() && !samples.counted;
        for mut row in self.engine.query(&samples.sql).unwrap_or_default() {
            if samples.counted
                && let Some(occurrences) = row.pop()
            {
                outcome.sample_counts.extend(query::count_in(&occurrences));
            }
            let mut sample = Map::new();
            for (column, text) in samples.columns.iter().zip(row) {
                sample.insert(column.name.clone(), Mask(self.privacy).value(column, text));
            }
            outcome.samples.push(sample);
        }
    }

    /// The check on only the rows that show its first gaps or overlaps, if there are many to sort.
    fn first_violations(&self, outcome: &CheckOutcome) -> Option<Check<'a>> {
        outcome.row_count.filter(|rows| *rows > FEW_ROWS)?;
        let bounds = query::row(self.engine, &self.check.first_violations_sql()?).ok()?;
        let [low, high] = [0, 1].map(|at| bounds[at].as_ref()?.parse().ok());
        self.check.within(low?, high?).ok()
    }

    /// Names the first value that a sequence lacks.
    fn first_gap(&self, check: &Check) -> Option<String> {
        let sql = check.first_gap_sql()?;
        if self
            .check
            .columns()
            .iter()
            .any(|column| self.privacy.hides(&column.name))
        {
            return None;
        }
        let row: Option<Vec<String>> = query::row(self.engine, &sql).ok()?.into_iter().collect();
        let [before, after, expected, is_missing] = <[String; 4]>::try_from(row?).ok()?;
        let [before, after, expected] =
            [&before, &after, &expected].map(|text| without_padding(text));
        Some(if is_missing == "true" {
            format!(". {expected} is missing: {before} is followed by {after}")
        } else {
            format!(". {before} is followed by {after}, and not by {expected}")
        })
    }

    /// Spreadsheets leave rows of bare separators. They are judged like any other, so a failure has
    /// to point them out.
    fn note_on_empty_rows(&self) -> Option<String> {
        let relation = self.check.subject.relation;
        if !relation
            .columns
            .first()
            .is_some_and(Column::is_from_text_file)
        {
            return None;
        }
        let dialect = self.engine.dialect();
        let mut empty = Select::from(relation.aliased(dialect));
        for column in &relation.columns {
            empty = empty.filter(format!("{} IS NULL", relation.value(column, dialect).sql));
        }
        let empty = empty.filter_if_some(self.check.filter());
        let rows = query::count_rows(self.engine, empty, &[relation]).ok()?;
        (rows > 0).then(|| {
            format!(
                ". The file has {} with no value at all, which count as NULLs; delete such rows",
                count(rows, "row")
            )
        })
    }

    fn export(&self, check: &Check, folder: &Path) -> Result<String> {
        let file = failure_output::file_name(self.name, self.index, check.rule.definition.name);
        export_rows(self.engine, &check.offenders_sql(), folder, &file)
            .map_err(|problem| problem.revealed(self.privacy))
    }
}

/// Writes a query's rows to a file in the folder, and returns the path or glob that reads them.
pub fn export_rows(engine: &dyn Engine, sql: &str, folder: &Path, file: &str) -> Result<String> {
    let mut path = folder.join(file);
    std::fs::create_dir_all(folder).map_err(|error| Problem::io("make", folder, &error))?;
    if let Err(error) = engine.export(sql, &path) {
        return Err(Problem::from(error).prefixed(&format!("cannot write {}: ", path.display())));
    }
    // Spark writes a folder of parts.
    if path.is_dir() {
        path.push("*.parquet");
    }
    Ok(path.display().to_string())
}
