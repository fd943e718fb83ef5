//! Decides how much of a row's values an outcome shows, under the tag `pii` and in the history.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::Problem;
use rowgate_constraints::{Check, Class, Column, Metric, Privacy, Reading, Rule, without_padding};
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
        let rule = &declared.rule;
        if self.is_private(declared, check)
            && (measures_column(rule) || rule.definition.is_custom())
        {
            return without_observed(reading);
        }
        reading
    }

    /// The problem of a check that could learn only from private metrics. It would always pass.
    pub fn keeps_out_of_history(self, declared: &Declared, check: &Check) -> Option<Problem> {
        let adds_up_values = declared
            .rule
            .args
            .metric
            .is_some_and(Metric::adds_up_values);
        (adds_up_values && self.is_private(declared, check)).then(|| {
            Problem::new("the history keeps no sum or mean of a column that is tagged pii, so this check could never learn")
                .help("follow a count instead, or give `sum` or `mean` a fixed limit")
        })
    }

    /// Whether the check reads values that must not be shown.
    pub fn is_private(self, declared: &Declared, check: &Check) -> bool {
        let Self(privacy) = self;
        *privacy == Privacy::Everything
            || has_pii(&declared.notes.tags)
            || privacy.is_passed_to(&declared.rule)
            || check
                .columns()
                .iter()
                .any(|column| privacy.hides(&column.name))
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

/// What history and notifications may hold. A sum or a mean is no row's value, but a minimum is, and
/// so may be the sum of one group.
pub fn shareable(reading: &Reading, declared: &Declared) -> Shareable {
    let rule = &declared.rule;
    let is_of_group = !rule.per.is_empty() && measures_column(rule);
    if rule.definition.traits.shows_row_value || is_of_group {
        return Shareable {
            observed: None,
            message: without_observed(reading.clone()).message(rule),
        };
    }
    Shareable {
        observed: reading
            .observed
            .clone()
            .filter(|_| !declared.judges_schema()),
        message: reading.message(rule),
    }
}

fn measures_column(rule: &Rule) -> bool {
    rule.definition.family == Family::Measure && !rule.args.columns.is_empty()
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
        without_padding(&written) == without_padding(text)
    };
    is_same.then_some(value)
}

fn shortened(text: String) -> String {
    match text.char_indices().nth(MAX_SAMPLE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
