//! What an output format has to provide.

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_gate::outcome::{Action, ModelOutcome, Outcome, Status};
use rowgate_project::keyless::{Finding, LintSeverity, Linted};

/// Turns outcomes into text, and prints nothing itself. Users' text must be escaped, by
/// [`crate::printable::printable`] or by the format's own rules.
pub trait Renderer {
    /// What is printed when the command ends.
    fn outcome(&self, outcome: &Outcome) -> Rendered;

    /// What is printed as soon as a model is done. A format that is one document has nothing.
    fn model(&self, _action: Action, _model: &ModelOutcome) -> Option<String> {
        None
    }

    /// What `rowgate lint` prints. By default, each finding is shown as an error.
    fn lint(&self, report: &LintReport) -> Rendered {
        self.outcome(&report.with_findings_as_errors())
    }
}

pub struct Rendered {
    /// This is printed first.
    pub stderr: String,
    pub stdout: String,
}

impl Rendered {
    pub fn document(stdout: String) -> Self {
        Self {
            stderr: String::new(),
            stdout,
        }
    }
}

pub struct LintReport {
    pub models: usize,
    pub findings: Vec<Finding>,
    /// The project's errors, and the status of the whole lint.
    pub outcome: Outcome,
}

impl LintReport {
    pub fn new(linted: Linted) -> Self {
        let mut outcome = Outcome::of_problems(linted.problems);
        if !linted.findings.is_empty() {
            outcome.status = Status::of_all([Status::Failed, outcome.status]);
        }
        Self {
            models: linted.models,
            findings: linted.findings,
            outcome,
        }
    }

    /// Each finding as a problem whose message starts with the rule and its severity.
    pub fn titled_findings(&self) -> impl Iterator<Item = Problem> {
        self.findings.iter().map(titled)
    }

    /// For formats and notifications that have no place for findings, and must not look like a
    /// pass.
    pub fn with_findings_as_errors(&self) -> Outcome {
        let mut problems = self.outcome.errors.clone();
        problems.extend(self.titled_findings());
        Outcome {
            status: self.outcome.status,
            ..Outcome::of_problems(Problems(problems))
        }
    }
}

fn titled(finding: &Finding) -> Problem {
    let severity = if finding.severity == LintSeverity::High {
        "high"
    } else {
        "medium"
    };
    let message = format!("{} ({severity}): {}", finding.rule, finding.problem.message);
    Problem {
        message,
        ..finding.problem.clone()
    }
}
