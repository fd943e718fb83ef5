//! What the planned query measured for one check, and how a failure is put into words.

use crate::catalogue::Family;
use crate::{Rule, display_name};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reading {
    pub passed: bool,
    /// The rows that the check's `where` picked.
    pub rows: u64,
    pub violations: Option<u64>,
    /// The violating rows that have a cause of their own: a NULL in a key, or text that is no number or date.
    pub noted: u64,
    /// The measure that was compared, such as a minimum. Under `per`, that of one failing group.
    pub observed: Option<String>,
    /// The groups that failed, where each group is judged apart.
    pub failed_groups: Option<u64>,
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
            message += &format!(" ({groups} {})", if groups == 1 { "group fails" } else { "groups fail" });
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
            let kind = if rule.args.values.iter().all(|value| value.is_number()) { "a number" } else { "a date" };
            return format!(". {} of them cannot be read as {kind}", self.noted);
        }
        if rule.definition.name == "primary_key" {
            return String::new();
        }
        let present: Vec<_> =
            rule.args.columns.iter().map(|name| format!("{} IS NOT NULL", display_name(name))).collect();
        format!(
            ". NULLs count as equal, and are {} of them; to allow them, add `where {}`",
            self.noted,
            present.join(" AND ")
        )
    }

    /// "50.000% of 4 records (2)", followed by what those records do.
    pub(crate) fn share(&self, predicate: &str) -> String {
        let violations = self.violations.unwrap_or_default();
        let percent = 100.0 * violations as f64 / self.rows.max(1) as f64;
        format!("{percent:.3}% of {} records ({violations}) {predicate}", self.rows)
    }

    /// The measure, without the zeros that its type pads a number with.
    pub(crate) fn shown(&self) -> &str {
        let text = self.observed.as_deref().unwrap_or("NULL");
        let is_decimal = text.contains('.') && !text.contains(['e', 'E']) && text.parse::<f64>().is_ok();
        if is_decimal { text.trim_end_matches('0').trim_end_matches('.') } else { text }
    }
}
