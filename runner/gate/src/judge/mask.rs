//! Decides how much of a row's values an outcome shows, under the tag `pii` and in the history.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::{Check, Class, Column, Privacy, Reading};
use rowgate_project::{Declared, has_pii};
use serde_json::Value;

use crate::outcome::Shareable;

const MAX_SAMPLE_CHARS: usize = 200;
const HIDDEN: &str = "***";

#[derive(Clone, Copy)]
pub struct Mask<'a>(pub &'a Privacy);

impl Mask<'_> {
    /// Hides a metric of a private column, and the message of a custom macro that may read one.
    pub fn reading(self, reading: Reading, declared: &Declared, check: &Check) -> Reading {
        let Self(privacy) = self;
        let rule = &declared.rule;
        let is_private = *privacy == Privacy::Everything
            || has_pii(&declared.notes.tags)
            || privacy.is_passed_to(rule)
            || check
                .columns()
                .iter()
                .any(|column| privacy.hides(&column.name));
        let measures_column =
            rule.definition.family == Family::Measure && !rule.args.columns.is_empty();
        if is_private && (measures_column || rule.definition.is_custom()) {
            return without_observed(reading);
        }
        reading
    }

    /// A column's value as an outcome may show it.
    pub fn value(self, column: &Column, text: Option<String>) -> Value {
        match text {
            None => Value::Null,
            Some(_) if self.0.hides(&column.name) => HIDDEN.into(),
            Some(text) => as_json_scalar(column, &text).unwrap_or_else(|| shortened(text).into()),
        }
    }
}

/// What history and notifications may hold. A sum or a mean is no row's value, but a minimum is.
pub fn shareable(reading: &Reading, declared: &Declared) -> Shareable {
    let rule = &declared.rule;
    if rule.definition.traits.shows_row_value {
        return Shareable {
            observed: None,
            message: without_observed(reading.clone()).message(rule),
        };
    }
    Shareable {
        observed: reading.observed.clone(),
        message: reading.message(rule),
    }
}

fn without_observed(mut reading: Reading) -> Reading {
    if let Some(observed) = &mut reading.observed {
        *observed = HIDDEN.to_owned();
    }
    reading
}

/// The number or boolean, if JSON holds it exactly. A text file's value must keep its spelling too.
fn as_json_scalar(column: &Column, text: &str) -> Option<Value> {
    if !column.class().is_number() && column.class() != Class::Boolean {
        return None;
    }
    let value: Value = text.parse().ok()?;
    let written = value.to_string();
    let is_same = if column.is_from_text_file() {
        written == text
    } else {
        without_trailing_zeros(&written) == without_trailing_zeros(text)
    };
    is_same.then_some(value)
}

fn without_trailing_zeros(number: &str) -> &str {
    if !number.contains('.') {
        return number;
    }
    number.trim_end_matches('0').trim_end_matches('.')
}

fn shortened(text: String) -> String {
    match text.char_indices().nth(MAX_SAMPLE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
