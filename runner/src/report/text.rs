//! The report for a person at a terminal.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use rowgate_constraints::count;
use rowgate_constraints::problem::{Place, Problem};
use rowgate_gate::outcome::{Action, CheckOutcome, ModelOutcome, Outcome, Status};
use rowgate_project::Stage;
use serde_json::{Map, Value};

use super::profile;

/// The text with its control characters spelt out, so that data cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let is_control = |ch: char| {
        ch.is_control() || matches!(ch, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|ch| {
            if is_control(ch) {
                ch.escape_default().to_string()
            } else {
                ch.to_string()
            }
        })
        .collect()
}

fn printable_lines(text: &str) -> String {
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(printable)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn model(action: Action, model: &ModelOutcome) -> String {
    let with = |status: Status| {
        model
            .checks
            .iter()
            .filter(|check| check.status == status)
            .count() as u64
    };
    let checks = count(model.checks.len() as u64, "check");
    let rows = model.row_count.map(|rows| match model.table_row_count {
        Some(total) => format!("{} ({total} in all)", count(rows, "row")),
        None => count(rows, "row"),
    });
    let removed = model.removed_row_count.filter(|rows| *rows > 0);
    let removed = removed.map(|rows| format!("{} removed", count(rows, "old row")));
    let untouched = match action {
        Action::Check | Action::Profile => String::new(),
        _ if model.only_checked => format!("; {}", model.message.as_deref().unwrap_or_default()),
        _ => "; nothing was written".to_owned(),
    };
    let (mark, color, outcome) = match model.status {
        Status::Skipped if model.rolled_back => (
            "-",
            AnsiColor::Yellow,
            model.message.clone().unwrap_or_default(),
        ),
        Status::Skipped => (
            "-",
            AnsiColor::Yellow,
            format!("skipped: {}", model.message.as_deref().unwrap_or_default()),
        ),
        Status::Failed => (
            "✗",
            AnsiColor::Red,
            format!("{} of {checks} failed{untouched}", with(Status::Failed)),
        ),
        Status::Error if model.may_be_published => (
            "✗",
            AnsiColor::Red,
            "may or may not be published".to_owned(),
        ),
        Status::Error => (
            "✗",
            AnsiColor::Red,
            format!("could not be evaluated{untouched}"),
        ),
        Status::Passed | Status::Warned => {
            let held = (with(Status::Passed) > 0)
                .then(|| format!("{} held", count(with(Status::Passed), "check")));
            let warned = (with(Status::Warned) > 0).then(|| count(with(Status::Warned), "warning"));
            let parts: Vec<String> = [rows, removed, held, warned, model.message.clone()]
                .into_iter()
                .flatten()
                .collect();
            (
                "✓",
                AnsiColor::Green,
                if parts.is_empty() {
                    model.kind.unwrap_or_default().to_owned()
                } else {
                    parts.join(", ")
                },
            )
        }
    };
    let (style, bold) = (color.on_default().bold(), Style::new().bold());
    let head = format!(
        "{style}{mark}{style:#} {bold}{}{bold:#}  {}\n",
        printable(&model.name),
        printable(&outcome)
    );
    let failures: String = model
        .checks
        .iter()
        .flat_map(check)
        .chain(model.problem.iter().map(error))
        .collect();
    let details = match model.profile.as_ref().map(profile::text) {
        Some(profile) if !failures.is_empty() => format!("{profile}\n{failures}"),
        profile => profile.unwrap_or(failures),
    };
    if details.is_empty() {
        head
    } else {
        format!("{head}\n{details}")
    }
}

pub fn check(check: &CheckOutcome) -> Vec<String> {
    let problem = check.problem.iter().map(|problem| match &problem.place {
        Some(_) => error(problem),
        None => error(&Problem {
            message: format!("{}: {}", check.rule, problem.message),
            ..problem.clone()
        }),
    });
    let level = match (check.status, check.stage) {
        (Status::Warned, _) if check.waived => Level::WARNING.with_name("waived"),
        (Status::Warned, _) => Level::WARNING,
        (Status::Failed, Stage::Warning) => Level::ERROR.with_name("failed under --strict"),
        (Status::Failed, Stage::Audit) => Level::ERROR.with_name("audit failed"),
        (Status::Failed, _) => Level::ERROR.with_name("failed"),
        _ => return problem.collect(),
    };
    let samples: Vec<String> = check
        .samples
        .iter()
        .enumerate()
        .map(|(at, row)| sample(row, check.sample_counts.get(at)))
        .collect();
    let notes = &check.notes;
    let meta = notes.meta.iter().map(|(key, value)| {
        format!(
            "{key}={}",
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        )
    });
    let listed = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    let is_in_json = |place: &Place| place.file.to_lowercase().ends_with(".json");
    let diagnosis = check.diagnosis.as_ref();
    let footers = [
        (
            "rule",
            check
                .place
                .as_ref()
                .is_none_or(is_in_json)
                .then(|| check.rule.clone()),
        ),
        ("about", notes.description.clone()),
        (
            if check.samples_are_groups {
                "groups"
            } else {
                "values"
            },
            listed(samples),
        ),
        (
            "cause",
            diagnosis
                .map(|diagnosis| format!("{}: {}", diagnosis.cause.name(), diagnosis.evidence)),
        ),
        ("fix", diagnosis.map(|diagnosis| diagnosis.fix.clone())),
        ("help", check.help.clone()),
        ("owner", notes.owner.clone()),
        ("assignee", notes.assignee.clone()),
        ("tags", listed(notes.tags.clone())),
        ("meta", listed(meta.collect())),
        (
            "all rows",
            check
                .failures_file
                .clone()
                .or_else(|| check.list_command.clone()),
        ),
    ];
    let failure = diagnostic(
        level,
        check.message.as_deref().unwrap_or_default(),
        check.place.as_ref(),
        footers,
    );
    std::iter::once(failure).chain(problem).collect()
}

fn sample(row: &Map<String, Value>, rows: Option<&u64>) -> String {
    values(row)
        + &rows
            .map(|rows| format!(" in {}", count(*rows, "row")))
            .unwrap_or_default()
}

pub fn values(row: &Map<String, Value>) -> String {
    let shown = |value: &Value| match value {
        Value::Null => "NULL".to_owned(),
        Value::String(text) => format!("'{text}'"),
        other => other.to_string(),
    };
    match row.len() {
        1 => row.values().map(shown).collect(),
        _ => format!(
            "({})",
            row.iter()
                .map(|(name, value)| format!("{name} = {}", shown(value)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    }
}

pub fn error(problem: &Problem) -> String {
    diagnostic(
        Level::ERROR,
        &problem.message,
        problem.place.as_deref(),
        [("help", problem.help.clone())],
    )
}

pub fn warning(problem: &Problem) -> String {
    diagnostic(
        Level::WARNING,
        &problem.message,
        problem.place.as_deref(),
        [("help", problem.help.clone())],
    )
}

/// A message, its place underlined in the user's line, and the named lines below it that have a text.
fn diagnostic<'a>(
    level: Level<'a>,
    message: &str,
    place: Option<&Place>,
    footers: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> String {
    let mut group = Group::with_title(level.secondary_title(printable_lines(message)));
    if let Some(Place {
        file,
        line,
        text,
        span,
    }) = place
    {
        let shown = |text: &str| printable(&text.replace('\t', " "));
        let span = shown(&text[..span.start]).len()..shown(&text[..span.end]).len();
        let snippet = Snippet::source(shown(text))
            .path(printable(file))
            .line_start(*line);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
    }
    let footers = footers
        .into_iter()
        .filter_map(|(name, text)| Some(Level::NOTE.with_name(name).message(printable(&text?))));
    Renderer::styled().render(&[group.elements(footers)]) + "\n\n"
}

pub fn summary(report: &Outcome) -> String {
    if report.models.len() < 2 && report.action != Action::DryRun {
        return String::new();
    }
    let passed = if report.action == Action::Run {
        "published"
    } else {
        "passed"
    };
    let outcome = |model: &ModelOutcome| match model.status {
        Status::Passed | Status::Warned if model.only_checked => "checked",
        Status::Passed | Status::Warned => passed,
        Status::Skipped if model.rolled_back => "rolled back",
        Status::Skipped => "skipped",
        Status::Failed => "failed",
        Status::Error => "in error",
    };
    let counts = [
        passed,
        "checked",
        "failed",
        "in error",
        "rolled back",
        "skipped",
    ]
    .into_iter()
    .filter_map(|word| {
        let models = report
            .models
            .iter()
            .filter(|model| outcome(model) == word)
            .count();
        (models > 0).then(|| format!("{models} {word}"))
    });
    let dry = if report.action == Action::DryRun {
        ". This was a dry run: nothing was kept"
    } else {
        ""
    };
    format!(
        "\n{}: {}{dry}.\n",
        count(report.models.len() as u64, "model"),
        counts.collect::<Vec<_>>().join(", ")
    )
}
