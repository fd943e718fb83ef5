//! One model: a line with its verdict, and below it the profile and each failure.

use anstyle::{AnsiColor, Style};
use rowgate_constraints::count;
use rowgate_gate::outcome::{Action, ModelOutcome, QuarantineCounts, Status};

use super::check::check;
use super::diagnostic::error;
use super::profile;
use crate::printable::printable;

pub fn model(action: Action, model: &ModelOutcome) -> String {
    let (mark, color) = match model.status {
        Status::Passed | Status::Warned | Status::Quarantined => ("✓", AnsiColor::Green),
        Status::Skipped => ("-", AnsiColor::Yellow),
        Status::Failed | Status::Error => ("✗", AnsiColor::Red),
    };
    let style = color.on_default().bold();
    let bold = Style::new().bold();
    let name = printable(&model.name);
    let verdict = printable(&verdict(action, model));
    let mut blocks = vec![format!(
        "{style}{mark}{style:#} {bold}{name}{bold:#}  {verdict}\n"
    )];
    blocks.extend(model.profile.as_ref().map(profile::text));

    let mut failures: String = model.checks.iter().map(check).collect();
    failures.extend(model.problem.as_ref().map(error));
    if !failures.is_empty() {
        blocks.push(failures);
    }
    blocks.join("\n")
}

fn verdict(action: Action, model: &ModelOutcome) -> String {
    let message = model.message.as_deref().unwrap_or_default();
    let consequence = match action {
        Action::Check | Action::Profile => String::new(),
        _ if model.only_checked => format!("; {message}"),
        _ => "; nothing was written".to_owned(),
    };
    match model.status {
        Status::Passed | Status::Warned | Status::Quarantined => success(model),
        Status::Skipped if model.rolled_back => message.to_owned(),
        Status::Skipped => format!("skipped: {message}"),
        Status::Failed => {
            let failed = checks_with(model, Status::Failed);
            let checks = count(model.checks.len() as u64, "check");
            let skipped = match checks_with(model, Status::Skipped) {
                0 => String::new(),
                skipped => format!(", {skipped} skipped"),
            };
            format!("{failed} of {checks} failed{skipped}{consequence}")
        }
        Status::Error if model.published => "is published, but a later step failed".to_owned(),
        Status::Error if model.may_be_published => "may or may not be published".to_owned(),
        Status::Error => format!("could not be evaluated{consequence}"),
    }
}

fn success(model: &ModelOutcome) -> String {
    let mut parts = Vec::new();
    if let Some(rows) = model.row_count {
        parts.push(match model.table_row_count {
            Some(total) => format!("{} ({total} in all)", count(rows, "row")),
            None => count(rows, "row"),
        });
    }
    if let Some(removed @ 1..) = model.removed_row_count {
        parts.push(format!("{} removed", count(removed, "old row")));
    }
    parts.extend(model.quarantine.iter().flat_map(quarantine));
    let held = checks_with(model, Status::Passed);
    if held > 0 {
        parts.push(format!("{} held", count(held, "check")));
    }
    let warned = checks_with(model, Status::Warned);
    if warned > 0 {
        parts.push(count(warned, "warning"));
    }
    if let skipped @ 1.. = checks_with(model, Status::Skipped) {
        parts.push(format!(
            "{} skipped that only a run can judge",
            count(skipped, "check")
        ));
    }
    for check in model.checks.iter().filter(|check| check.learning) {
        parts.push(format!(
            "{} is {}",
            check.rule,
            check.message.as_deref().unwrap_or_default()
        ));
    }
    parts.extend(model.message.clone());
    parts.extend(
        model
            .exported
            .iter()
            .map(|file| format!("exported to {file}")),
    );
    if parts.is_empty() {
        return model.kind.unwrap_or_default().to_owned();
    }
    parts.join(", ")
}

fn quarantine(counts: &QuarantineCounts) -> Vec<String> {
    let from_earlier_runs = counts.waiting_row_count - counts.quarantined_row_count;
    let parts = [
        (counts.quarantined_row_count, "set aside"),
        (counts.released_row_count, "released"),
        (counts.superseded_row_count, "in quarantine superseded"),
        (from_earlier_runs, "still waiting"),
    ];
    let parts = parts.into_iter().filter(|(rows, _)| *rows > 0);
    parts
        .map(|(rows, what)| format!("{} {what}", count(rows, "row")))
        .collect()
}

fn checks_with(model: &ModelOutcome, status: Status) -> u64 {
    model
        .checks
        .iter()
        .filter(|check| check.status == status)
        .count() as u64
}
