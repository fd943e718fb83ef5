//! What a failure shows besides its counts, and what the `pii` tag keeps it from showing.

use std::path::Path;

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Check, Class, Column, Privacy, Reading, Samples, count};
use rowgate_engine::{KEY_EXAMPLES, Row};
use rowgate_project::{Declared, has_pii};
use serde_json::Value;

use crate::measure::{self, Repeats};
use crate::outcome::{CheckOutcome, Shareable};
use crate::{Judge, Listing, diagnosis, listing};

const SAMPLES: u64 = 5;
/// So few are quicker to group than to narrow down.
const FEW_KEYS: u64 = 20_000;
const MAX_SAMPLE_CHARS: usize = 200;
const MASK: &str = "***";

/// Hides a measure that is itself one of the column's values, and a custom macro's message.
pub fn masked(reading: Reading, declared: &Declared, check: &Check, privacy: &Privacy) -> Reading {
    let is_private = *privacy == Privacy::Everything
        || has_pii(&declared.notes.tags)
        || privacy.is_passed_to(&declared.rule)
        || check
            .columns()
            .iter()
            .any(|column| privacy.hides(&column.name));
    let definition = declared.rule.definition;
    let shows_value = definition.family == Family::Measure
        && !declared.rule.args.columns.is_empty()
        || definition.is_custom();
    Reading {
        observed: reading.observed.map(|value| {
            if is_private && shows_value {
                MASK.to_owned()
            } else {
                value
            }
        }),
        ..reading
    }
}

/// What history and notifications may hold. A sum or a mean is no row's value, but a minimum is.
pub fn shareable(reading: &Reading, declared: &Declared) -> Shareable {
    let shows_value = declared.rule.definition.traits.shows_row_value;
    let observed = reading.observed.clone().filter(|_| !shows_value);
    let hidden = Reading {
        observed: reading.observed.as_ref().map(|_| MASK.to_owned()),
        ..reading.clone()
    };
    Shareable {
        observed,
        message: if shows_value { &hidden } else { reading }.message(&declared.rule),
    }
}

pub fn gather(
    judge: &Judge,
    index: usize,
    check: &Check,
    repeats: Option<Repeats>,
    report: &mut CheckOutcome,
) {
    let has_groups = !check.key().is_empty() && !check.rule.per.is_empty();
    let repeats = if has_groups {
        measure::repeats_in_groups(judge.engine, check)
    } else {
        repeats
    };
    let narrowed = repeats
        .as_ref()
        .filter(|repeats| repeats.distinct_keys > FEW_KEYS);
    let narrowed = narrowed.and_then(|repeats| check.among(&repeats.hashes).ok());
    let repeats = repeats.map(|repeats| (narrowed.as_ref().unwrap_or(check), repeats.keys));
    // Whether a group fails shows only in all its rows.
    let sampled = narrowed
        .as_ref()
        .filter(|_| !check.judges_each_group())
        .unwrap_or(check);
    // The verdict stands without samples, so a query that fails here is not an error.
    if let Some(samples) = sampled.samples(SAMPLES) {
        report.samples_are_groups =
            !check.rule.per.is_empty() && check.judges_each_group() && !samples.counted;
        for row in judge.engine.query(&samples.sql).unwrap_or_default() {
            add_sample(&samples, row, &judge.privacy, report);
        }
    }
    if report.samples.is_empty()
        || report
            .samples
            .iter()
            .any(|sample| sample.values().all(Value::is_null))
    {
        let note = empty_rows(judge, check);
        report
            .message
            .iter_mut()
            .for_each(|message| message.extend(note.as_deref()));
    }
    if !check.key().is_empty() {
        report.diagnosis = diagnosis::diagnose(judge.engine, check, repeats, &judge.privacy);
    }
    let all_repeats = repeats
        .filter(|(_, keys)| *keys <= KEY_EXAMPLES as u64)
        .map(|(narrowed, _)| narrowed);
    match judge.listing {
        Listing::NotOffered => {}
        Listing::Command(_) => report.list_command = judge.listing.command(judge.name),
        Listing::Folder(folder) => match export(judge, index, all_repeats.unwrap_or(check), folder)
        {
            Ok(path) => report.failures_file = Some(path),
            Err(problem) => report.problem = Some(problem),
        },
    }
}

fn add_sample(samples: &Samples, mut row: Row, privacy: &Privacy, report: &mut CheckOutcome) {
    if samples.counted {
        report.sample_counts.extend(
            row.pop()
                .flatten()
                .and_then(|count| count.parse::<u64>().ok()),
        );
    }
    let field = |(column, text): (&&Column, Option<String>)| {
        (column.name.clone(), shown_value(column, text, privacy))
    };
    report
        .samples
        .push(samples.columns.iter().zip(row).map(field).collect());
}

/// A column's value as a report may show it.
pub fn shown_value(column: &Column, text: Option<String>, privacy: &Privacy) -> Value {
    match text {
        None => Value::Null,
        Some(_) if privacy.hides(&column.name) => MASK.into(),
        Some(text) => typed(column, text),
    }
}

/// Spreadsheets leave rows of bare separators. They are judged like any other, so a failure has to point them out.
fn empty_rows(judge: &Judge, check: &Check) -> Option<String> {
    let (relation, dialect) = (check.subject.relation, judge.engine.dialect());
    relation
        .columns
        .first()
        .filter(|column| column.is_from_text_file())?;
    let nulls = relation
        .columns
        .iter()
        .map(|column| format!("{} IS NULL", relation.value(column, dialect).sql));
    let nulls = nulls
        .chain(check.filter())
        .collect::<Vec<_>>()
        .join(" AND ");
    let found = judge
        .engine
        .query(&format!(
            "SELECT count(*) FROM {} WHERE {nulls}",
            relation.aliased(dialect)
        ))
        .ok()?;
    let rows = found
        .concat()
        .pop()??
        .parse::<u64>()
        .ok()
        .filter(|rows| *rows > 0)?;
    Some(format!(
        ". The file has {} with no value at all, which count as NULLs; delete such rows",
        count(rows, "row")
    ))
}

/// A number or a boolean where JSON holds it just as it is, and otherwise text.
fn typed(column: &Column, text: String) -> Value {
    let class = column.class();
    let without_zeros = |text: &str| {
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.')
        } else {
            text
        }
        .to_owned()
    };
    let is_same = |value: &Value| match column.is_from_text_file() {
        true => *value.to_string() == *text,
        false => without_zeros(&value.to_string()) == without_zeros(&text),
    };
    let exact = (class.is_number() || class == Class::Boolean)
        .then(|| text.parse::<Value>().ok().filter(is_same))
        .flatten();
    exact.unwrap_or_else(|| match text.char_indices().nth(MAX_SAMPLE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    })
}

fn export(judge: &Judge, index: usize, check: &Check, folder: &Path) -> Result<String> {
    let path = folder.join(listing::file_name(
        judge.name,
        index,
        check.rule.definition.name,
    ));
    std::fs::create_dir_all(folder).map_err(|error| Problem::io("make", folder, &error))?;
    judge
        .engine
        .export(&check.offenders_sql(), &path)
        .map_err(|error| {
            Problem::from(error)
                .prefixed(&format!("cannot write {}: ", path.display()))
                .revealed(&judge.privacy)
        })?;
    // Spark writes a folder of parts.
    Ok(if path.is_dir() {
        path.join("*.parquet")
    } else {
        path
    }
    .display()
    .to_string())
}
