//! A check that did not hold.

use annotate_snippets::Level;
use rowgate_constraints::count;
use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::{CheckOutcome, Status};
use rowgate_project::Stage;
use serde_json::{Map, Value};

use super::diagnostic::{diagnostic, error};

/// The check's violation and its error. Empty if it held.
pub fn check(check: &CheckOutcome) -> String {
    let mut text = String::new();
    if let Some(level) = level(check) {
        let message = check.message.as_deref().unwrap_or_default();
        text += &diagnostic(level, message, check.place.as_ref(), footers(check));
    }
    if let Some(problem) = &check.problem {
        text += &error_of(&check.rule, problem);
    }
    text
}

/// An error without a place has to name its rule.
fn error_of(rule: &str, problem: &Problem) -> String {
    if problem.place.is_some() {
        return error(problem);
    }
    error(&Problem {
        message: format!("{rule}: {}", problem.message),
        ..problem.clone()
    })
}

/// `None` if the check found no violation.
fn level(check: &CheckOutcome) -> Option<Level<'static>> {
    let level = match (check.status, check.stage) {
        (Status::Warned, _) if check.waived => Level::WARNING.with_name("waived"),
        (Status::Warned, _) => Level::WARNING,
        (Status::Quarantined, _) => Level::WARNING.with_name("quarantined"),
        (Status::Failed, Stage::Warning) => Level::ERROR.with_name("failed under --strict"),
        (Status::Failed, Stage::Audit) => Level::ERROR.with_name("audit failed"),
        (Status::Failed, _) => Level::ERROR.with_name("failed"),
        _ => return None,
    };
    Some(level)
}

fn footers(check: &CheckOutcome) -> Vec<(&'static str, Option<String>)> {
    let notes = &check.notes;
    // A line of SQL shows the rule itself, and a line of JSON does not.
    let is_rule_shown = check
        .place
        .as_ref()
        .is_some_and(|place| !place.file.to_lowercase().ends_with(".json"));
    let samples_name = if check.samples_are_groups {
        "groups"
    } else {
        "values"
    };
    let diagnosis = check.diagnosis.as_ref();
    let cause =
        diagnosis.map(|diagnosis| format!("{}: {}", diagnosis.cause.name(), diagnosis.evidence));
    let meta: Vec<String> = notes
        .meta
        .iter()
        .map(|(key, value)| match value {
            Value::String(text) => format!("{key}={text}"),
            other => format!("{key}={other}"),
        })
        .collect();
    let all_rows = [
        &check.failures_file,
        &check.quarantine_query,
        &check.list_command,
    ]
    .into_iter()
    .flatten()
    .next();
    vec![
        ("rule", (!is_rule_shown).then(|| check.rule.clone())),
        ("about", notes.description.clone()),
        (samples_name, listed(&samples(check))),
        ("cause", cause),
        ("fix", diagnosis.map(|diagnosis| diagnosis.fix.clone())),
        ("help", check.help.clone()),
        ("owner", notes.owner.clone()),
        ("assignee", notes.assignee.clone()),
        ("tags", listed(&notes.tags)),
        ("meta", listed(&meta)),
        ("all rows", all_rows.cloned()),
    ]
}

fn listed(items: &[String]) -> Option<String> {
    (!items.is_empty()).then(|| items.join(", "))
}

fn samples(check: &CheckOutcome) -> Vec<String> {
    let sample = |(at, row)| match check.sample_counts.get(at) {
        Some(&rows) => format!("{} in {}", values(row), count(rows, "row")),
        None => values(row),
    };
    check.samples.iter().enumerate().map(sample).collect()
}

/// A row's one value, or its values with their column names.
pub fn values(row: &Map<String, Value>) -> String {
    let shown = |value: &Value| match value {
        Value::Null => "NULL".to_owned(),
        Value::String(text) => format!("'{text}'"),
        other => other.to_string(),
    };
    if row.len() == 1 {
        return row.values().map(shown).collect();
    }
    let pairs: Vec<String> = row
        .iter()
        .map(|(name, value)| format!("{name} = {}", shown(value)))
        .collect();
    format!("({})", pairs.join(", "))
}
