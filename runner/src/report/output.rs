//! Standard output in the chosen format, and the exit code.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::{Action, ModelOutcome, Outcome, Status, VERSION};
use serde::Serialize;
use serde_json::json;

use super::format::Format;
use super::renderer::{LintReport, Rendered};
use super::webhook::Webhook;
use super::{json, notify, text};
use crate::{interrupt, progress};

pub struct Output {
    pub format: Format,
    /// Where a summary of failures is posted.
    webhook: Option<Webhook>,
    /// The first write that failed. Work goes on without its output, so that a closed pipe leaves
    /// no run half done.
    failure: OnceLock<io::Error>,
}

impl Output {
    pub fn new(format: Format, webhook: Option<Webhook>) -> Self {
        Self {
            format,
            webhook,
            failure: OnceLock::new(),
        }
    }

    /// Prints text that may hold styles. Users' text in it must have been through
    /// [`crate::printable::printable`].
    pub fn print(&self, text: &str) {
        progress::clear();
        let mut stdout = anstream::stdout().lock();
        if self.failure.get().is_none()
            && let Err(error) = stdout
                .write_all(text.as_bytes())
                .and_then(|()| stdout.flush())
        {
            let _ = self.failure.set(error);
        }
    }

    /// Prints the JSON of a command that judges nothing and went well.
    pub fn print_result(&self, field: &str, value: &impl Serialize) {
        let document =
            json!({"version": VERSION, "status": Status::Passed, "errors": [], field: value});
        self.print(&json::document(&document));
    }

    /// Prints a warning on standard error, in every format.
    pub fn warn(&self, problem: &Problem) {
        print_to_stderr(&text::warning(problem));
    }

    /// Shows a model as soon as it is done, in the formats that are not one document.
    pub fn model(&self, action: Action, model: &ModelOutcome) {
        if let Some(text) = self.format.renderer().model(action, model) {
            self.print(&text);
        }
    }

    pub fn finish(&self, outcome: &Outcome) -> Status {
        self.show(&self.format.renderer().outcome(outcome));
        for warning in &outcome.warnings {
            self.warn(warning);
        }
        self.notify(outcome);
        outcome.status
    }

    pub fn finish_lint(&self, report: &LintReport) -> Status {
        self.show(&self.format.renderer().lint(report));
        self.notify(&report.with_findings_as_errors());
        report.outcome.status
    }

    fn show(&self, rendered: &Rendered) {
        print_to_stderr(&rendered.stderr);
        self.print(&rendered.stdout);
    }

    fn notify(&self, outcome: &Outcome) {
        if let Some(webhook) = &self.webhook
            && let Some(payload) = notify::payload(&webhook.project, outcome)
            && let Err(problem) = webhook.post(&payload)
        {
            self.warn(&problem);
        }
    }

    pub fn exit_code(&self, mut status: Status) -> ExitCode {
        match self.failure.get() {
            Some(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.warn(&Problem::new(
                    "the output was closed before its end; the command itself ran to its end",
                ));
            }
            Some(error) => {
                print_to_stderr(&text::error(&Problem::new(format!(
                    "cannot write the output: {error}"
                ))));
                status = Status::Error;
            }
            None => {}
        }
        ExitCode::from(match status {
            _ if interrupt::is_requested() => interrupt::EXIT_CODE,
            Status::Error => 2,
            Status::Failed => 1,
            Status::Passed | Status::Warned | Status::Quarantined | Status::Skipped => 0,
        })
    }
}

fn print_to_stderr(text: &str) {
    progress::clear();
    // There is nowhere left to report a failure to.
    let _ = anstream::stderr().write_all(text.as_bytes());
}
