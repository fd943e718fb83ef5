//! Puts a failure into words.

use crate::catalogue::Family;
use crate::{Reading, Rule};

/// As in "1 row" and "2 rows".
pub fn count(number: impl Into<u64>, noun: &str) -> String {
    match number.into() {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

impl Reading {
    /// Says what is wrong, or `None` if nothing is.
    pub fn message(&self, rule: &Rule) -> Option<String> {
        if self.passed {
            return None;
        }
        let mut message = (rule.definition.complaint)(&rule.args, self);
        let fields = match &rule.args.label {
            Some(label) => label.clone(),
            None => rule.args.columns.join(", "),
        };
        if !fields.is_empty() {
            message = format!("For the field {fields}, {message}");
        }
        if let Some(groups) = self.failed_groups.filter(|groups| *groups > 0) {
            let verb = if groups == 1 { "fails" } else { "fail" };
            message += &format!(" ({} {verb})", count(groups, "group"));
        }
        if rule.on_batch {
            message += " [on batch]";
        }
        if !rule.per.is_empty() {
            message += &format!(" [per: {}]", rule.per.join(", "));
        }
        if let Some(filter) = &rule.filter {
            message += &format!(" [filter: {filter}]");
        }
        if self.noted > 0 {
            message += &self.note(rule);
        }
        Some(message)
    }

    fn note(&self, rule: &Rule) -> String {
        if rule.definition.family == Family::Row {
            let kind = if rule.args.values.iter().all(|value| value.is_number()) {
                "a number"
            } else {
                "a date"
            };
            return format!(". {} of them cannot be read as {kind}", self.noted);
        }
        if rule.definition.traits.refuses_null_keys {
            return String::new();
        }
        let present: Vec<_> = rule
            .args
            .columns
            .iter()
            .map(|name| format!("{} IS NOT NULL", rule.args.spelt(name)))
            .collect();
        format!(
            ". NULLs count as equal, and are {} of them; to allow them, add `where {}`",
            self.noted,
            present.join(" AND ")
        )
    }
}
