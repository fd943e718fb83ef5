//! The summary that `--notify` posts: what failed, warned or was set aside. It holds no row values.

use rowgate_constraints::count;
use rowgate_constraints::problem::{Place, Problem};
use rowgate_gate::outcome::{Action, Cause, ModelOutcome, Outcome, Status};
use serde::Serialize;
use serde_json::json;

use crate::printable::printable;

/// These keep the text below the length at which Slack cuts a message.
const MAX_FAILURES: usize = 20;
const MAX_LINE_CHARS: usize = 500;

#[derive(Serialize)]
struct Failure<'a> {
    model: Option<&'a str>,
    rule: Option<&'a str>,
    status: Status,
    message: String,
    /// A diagnosis's cause, or an error's.
    cause: Option<&'static str>,
    owner: Option<&'a str>,
    #[serde(flatten)]
    place: Option<&'a Place>,
}

/// `None` if there is nothing to tell.
pub fn payload(project: &str, outcome: &Outcome) -> Option<String> {
    let own = outcome
        .own_errors
        .iter()
        .map(|problem| of_problem(None, problem));
    let warnings = outcome.warnings.iter().map(|warning| Failure {
        status: Status::Warned,
        ..of_problem(None, warning)
    });
    let mut failures: Vec<Failure> = own
        .chain(outcome.models.iter().flat_map(of_model))
        .chain(warnings)
        .collect();
    if failures.is_empty() && outcome.status < Status::Failed {
        return None;
    }
    let total = failures.len();
    let mut lines = vec![heading(project, outcome, &failures)];
    // What is cut off should be the least urgent.
    failures.sort_by_key(|failure| failure.status < Status::Failed);
    failures.truncate(MAX_FAILURES);
    lines.extend(failures.iter().map(line));
    lines.extend((total > MAX_FAILURES).then(|| format!("and {} more", total - MAX_FAILURES)));
    // Slack reads these as markup, with which a name could mention everyone.
    let text = lines
        .join("\n")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let document = json!({
        "text": text,
        "version": outcome.version,
        "project": project,
        "status": outcome.status,
        "failures": failures,
    });
    Some(document.to_string())
}

/// The first line, which counts all that there is to tell.
fn heading(project: &str, outcome: &Outcome, failures: &[Failure]) -> String {
    let statuses = failures.iter().map(|failure| failure.status);
    let failed = statuses
        .clone()
        .filter(|status| *status >= Status::Failed)
        .count() as u64;
    let warned = statuses.filter(|status| *status == Status::Warned).count() as u64;
    let models = outcome.models.iter();
    let skipped = models
        .clone()
        .filter(|model| model.status == Status::Skipped)
        .count() as u64;
    let set_aside: u64 = models
        .filter_map(|model| Some(model.quarantine?.quarantined_row_count))
        .sum();

    let mut counts = Vec::new();
    if failed > 0 || outcome.status >= Status::Failed {
        counts.push(count(failed, "failure"));
    }
    if skipped > 0 {
        counts.push(format!("{} skipped", count(skipped, "model")));
    }
    if warned > 0 {
        counts.push(count(warned, "warning"));
    }
    if set_aside > 0 {
        counts.push(format!("{} set aside", count(set_aside, "row")));
    }
    let mut heading = format!("rowgate in {}: {}", printable(project), counts.join(", "));
    if outcome.action == Action::DryRun {
        heading += " in a dry run";
    }
    heading
}

fn of_problem<'a>(model: Option<&'a str>, problem: &'a Problem) -> Failure<'a> {
    let message = problem.shareable().to_owned();
    Failure {
        model,
        rule: None,
        status: Status::Error,
        message,
        cause: problem.cause,
        owner: None,
        place: problem.place.as_deref(),
    }
}

fn of_model(model: &ModelOutcome) -> impl Iterator<Item = Failure<'_>> {
    let is_told = |status: Status| match status {
        Status::Failed | Status::Error | Status::Warned => true,
        Status::Quarantined => model.quarantine.is_some(),
        Status::Passed | Status::Skipped => false,
    };
    let checks = model
        .checks
        .iter()
        .filter(move |check| is_told(check.status))
        .map(|check| Failure {
            model: Some(&model.name),
            rule: Some(&check.rule),
            status: check.status,
            message: check.shareable.message.clone().unwrap_or_default(),
            cause: check
                .diagnosis
                .as_ref()
                .map(|diagnosis| diagnosis.cause.name()),
            owner: check.notes.owner.as_deref(),
            place: check.place.as_ref(),
        });
    model
        .problem
        .iter()
        .map(|problem| of_problem(Some(&model.name), problem))
        .chain(checks)
}

fn line(failure: &Failure) -> String {
    let parts: Vec<&str> = [failure.model, failure.rule, Some(&failure.message)]
        .into_iter()
        .flatten()
        .collect();
    let text: String = printable(&parts.join(": "))
        .chars()
        .take(MAX_LINE_CHARS)
        .collect();
    let mut line = match failure.status {
        Status::Warned | Status::Quarantined => format!("• ({}) {text}", failure.status.name()),
        _ => format!("• {text}"),
    };
    if let Some(cause) = failure.cause
        && failure.rule.is_some()
        && cause != Cause::Unknown.name()
    {
        line += &format!(". Likely cause: {cause}");
    }
    if let Some(place) = failure.place.filter(|_| failure.status == Status::Error) {
        line += &format!(" ({}:{})", printable(&place.file), place.line);
    }
    if let Some(owner) = failure.owner {
        line += &format!(" (owner: {})", printable(owner));
    }
    line
}
