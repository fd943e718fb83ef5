//! Posts a summary of what failed or was set aside to a webhook. It holds no row values, and the URL, a secret, is
//! never shown.

use std::time::Duration;

use rowgate_constraints::count;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_gate::outcome::{Action, Cause, ModelOutcome, Outcome, Status};
use serde::Serialize;
use serde_json::json;

use crate::printable::printable;

const TIMEOUT: Duration = Duration::from_secs(5);
/// These keep the text below the length at which Slack cuts a message.
const MAX_FAILURES: usize = 20;
const MAX_LINE_CHARS: usize = 500;

#[derive(Serialize)]
struct Failure<'a> {
    model: Option<&'a str>,
    rule: Option<&'a str>,
    status: Status,
    message: String,
    cause: Option<Cause>,
    owner: Option<&'a str>,
}

/// Does nothing if all held, and no row was set aside.
pub fn post(url: &str, outcome: &Outcome) -> Result<()> {
    if outcome.status < Status::Failed && rows_set_aside(outcome) == 0 {
        return Ok(());
    }
    // This fails only if a provider is installed already.
    #[expect(
        deprecated,
        reason = "it lacks only post-quantum key exchange, and is much quicker to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would turn the post into a GET, and lose it without a word.
    let agent = ureq::Agent::config_builder()
        .timeout_global(Some(TIMEOUT))
        .max_redirects(0)
        .build()
        .new_agent();
    let cause = match agent
        .post(url)
        .content_type("application/json")
        .send(payload(outcome))
    {
        Ok(response) if response.status().is_success() => return Ok(()),
        Ok(response) => format!("the server answered {}", response.status().as_u16()),
        // The library's own words may quote the URL.
        Err(ureq::Error::StatusCode(code)) => format!("the server answered {code}"),
        Err(ureq::Error::Timeout(_)) => {
            format!("there was no answer in {} seconds", TIMEOUT.as_secs())
        }
        Err(ureq::Error::BadUri(_) | ureq::Error::Http(_)) => {
            "its address is not an http or https URL".to_owned()
        }
        Err(ureq::Error::Io(error)) => format!("the connection failed ({})", error.kind()),
        Err(_) => "the connection failed".to_owned(),
    };
    Err(Problem::new(format!(
        "the notification was not sent: {cause}"
    )))
}

fn rows_set_aside(outcome: &Outcome) -> u64 {
    let counts = outcome.models.iter().filter_map(|model| model.quarantine);
    counts.map(|counts| counts.quarantined_row_count).sum()
}

fn payload(outcome: &Outcome) -> String {
    let own = outcome
        .own_errors
        .iter()
        .map(|problem| of_problem(None, problem));
    let mut failures: Vec<Failure> = own
        .chain(outcome.models.iter().flat_map(of_model))
        .collect();
    let total = failures.len();
    let failed = failures
        .iter()
        .filter(|failure| failure.status >= Status::Failed)
        .count() as u64;
    // What is cut off should be the least urgent.
    failures.sort_by_key(|failure| failure.status < Status::Failed);
    failures.truncate(MAX_FAILURES);
    let skipped = outcome
        .models
        .iter()
        .filter(|model| model.status == Status::Skipped)
        .count() as u64;
    let mut counts = Vec::new();
    if failed > 0 || outcome.status >= Status::Failed {
        counts.push(count(failed, "failure"));
    }
    if skipped > 0 {
        counts.push(format!("{} skipped", count(skipped, "model")));
    }
    if let set_aside @ 1.. = rows_set_aside(outcome) {
        counts.push(format!("{} set aside", count(set_aside, "row")));
    }
    let mut heading = format!("rowgate: {}", counts.join(", "));
    if outcome.action == Action::DryRun {
        heading += " in a dry run";
    }
    let mut lines = vec![heading];
    lines.extend(failures.iter().map(line));
    lines.extend((total > MAX_FAILURES).then(|| format!("and {} more", total - MAX_FAILURES)));
    // Slack reads these as markup, with which a name could mention everyone.
    let text = lines
        .join("\n")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    json!({"text": text, "version": outcome.version, "status": outcome.status, "failures": failures})
        .to_string()
}

fn of_problem<'a>(model: Option<&'a str>, problem: &Problem) -> Failure<'a> {
    let message = problem.shareable().to_owned();
    Failure {
        model,
        rule: None,
        status: Status::Error,
        message,
        cause: None,
        owner: None,
    }
}

fn of_model(model: &ModelOutcome) -> impl Iterator<Item = Failure<'_>> {
    let is_told = |status: Status| {
        status >= Status::Failed || (status == Status::Quarantined && model.quarantine.is_some())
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
            cause: check.diagnosis.as_ref().map(|diagnosis| diagnosis.cause),
            owner: check.notes.owner.as_deref(),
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
    let mut line = format!("• {text}");
    if let Some(cause) = failure.cause
        && cause != Cause::Unknown
    {
        line += &format!(". Likely cause: {}", cause.name());
    }
    if let Some(owner) = failure.owner {
        line += &format!(" (owner: {})", printable(owner));
    }
    line
}
