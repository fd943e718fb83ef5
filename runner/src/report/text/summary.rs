//! The text format, and the lines that end its report.

use rowgate_constraints::count;
use rowgate_gate::outcome::{Action, ModelOutcome, Outcome, Status};

use super::diagnostic::{error, warning};
use crate::report::renderer::{LintReport, Rendered, Renderer};

pub struct Text;

impl Renderer for Text {
    fn outcome(&self, outcome: &Outcome) -> Rendered {
        Rendered {
            stderr: outcome.own_errors.iter().map(error).collect(),
            stdout: summary(outcome),
        }
    }

    fn model(&self, action: Action, model: &ModelOutcome) -> Option<String> {
        Some(super::model::model(action, model))
    }

    fn lint(&self, report: &LintReport) -> Rendered {
        let findings = report.titled_findings().map(|finding| warning(&finding));
        let errors = report.outcome.own_errors.iter().map(error);
        Rendered {
            stderr: findings.chain(errors).collect(),
            stdout: lint_summary(report),
        }
    }
}

fn summary(outcome: &Outcome) -> String {
    let is_dry_run = outcome.action == Action::DryRun;
    if outcome.models.len() < 2 && !is_dry_run {
        return String::new();
    }
    let passed = if outcome.action == Action::Run {
        "published"
    } else {
        "passed"
    };
    let label_of = |model: &ModelOutcome| match model.status {
        Status::Passed | Status::Warned if model.only_checked => "checked",
        Status::Passed | Status::Warned | Status::Quarantined => passed,
        Status::Skipped if model.rolled_back => "rolled back",
        Status::Skipped => "skipped",
        Status::Failed => "failed",
        Status::Error => "in error",
    };
    let mut counts = Vec::new();
    for label in [
        passed,
        "checked",
        "failed",
        "in error",
        "rolled back",
        "skipped",
    ] {
        let models = outcome
            .models
            .iter()
            .filter(|model| label_of(model) == label)
            .count();
        if models > 0 {
            counts.push(format!("{models} {label}"));
        }
    }
    let models = count(outcome.models.len() as u64, "model");
    let note = if is_dry_run {
        " This was a dry run: nothing was kept."
    } else {
        ""
    };
    format!("\n{models}: {}.{note}\n", counts.join(", "))
}

fn lint_summary(report: &LintReport) -> String {
    let models = count(report.models as u64, "model");
    let findings = count(report.findings.len() as u64, "finding");
    match report.outcome.errors.len() {
        0 if report.findings.is_empty() => format!("{models}: nothing found.\n"),
        0 => format!("{models}: {findings}.\n"),
        errors => format!("{}, {findings}.\n", count(errors as u64, "error")),
    }
}
