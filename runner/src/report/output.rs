//! Standard output in the chosen format, and the exit code.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use regex::Captures;
use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::{Action, ModelOutcome, Outcome, Status, VERSION};
use rowgate_project::regex;
use serde::Serialize;
use serde_json::json;

use super::{junit, notify, text};
use crate::{interrupt, progress};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
}

pub struct Output {
    pub format: Format,
    /// Where a summary of failures is posted.
    webhook: Option<String>,
    /// The first write that failed. Work goes on without its output, so that a closed pipe leaves no run half done.
    failure: OnceLock<io::Error>,
}

impl Output {
    pub fn new(format: Format, webhook: Option<String>) -> Self {
        Self {
            format,
            webhook,
            failure: OnceLock::new(),
        }
    }

    /// Prints text that may hold styles. Users' text in it must have been through [`text::printable`].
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

    pub fn print_json(&self, document: &impl Serialize) {
        // JSON leaves these as they are, and some terminals obey them.
        let json = serde_json::to_string_pretty(document).unwrap_or_default() + "\n";
        let escape = |found: &Captures| {
            found[0]
                .chars()
                .map(|ch| format!("\\u{:04x}", u32::from(ch)))
                .collect::<String>()
        };
        self.print(&regex(r"[\x7f-\x9f]").replace_all(&json, escape));
    }

    /// The document of a command that judges nothing, and went well.
    pub fn print_result(&self, field: &str, value: &impl Serialize) {
        self.print_json(
            &json!({"version": VERSION, "status": Status::Passed, "errors": [], field: value}),
        );
    }

    /// Tells of something on standard error, in every format.
    pub fn warn(&self, problem: &Problem) {
        print_aside(&text::warning(problem));
    }

    /// Shows a model as soon as it is done, in the formats that are not one document.
    pub fn model(&self, action: Action, model: &ModelOutcome) {
        if self.format == Format::Text {
            self.print(&text::model(action, model));
        }
    }

    pub fn finish(&self, report: &Outcome) -> Status {
        self.show(report);
        self.notify(report);
        report.status
    }

    pub fn show(&self, report: &Outcome) {
        match self.format {
            Format::Json => self.print_json(report),
            Format::Junit => self.print(&junit::document(report)),
            Format::Text => {
                report
                    .own_errors
                    .iter()
                    .for_each(|problem| print_aside(&text::error(problem)));
                self.print(&text::summary(report));
            }
        }
        report
            .warnings
            .iter()
            .for_each(|problem| self.warn(problem));
    }

    pub fn notify(&self, report: &Outcome) {
        if let Some(Err(problem)) = self.webhook.as_ref().map(|url| notify::post(url, report)) {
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
                print_aside(&text::error(&Problem::new(format!(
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
            Status::Passed | Status::Warned | Status::Skipped => 0,
        })
    }
}

fn print_aside(text: &str) {
    progress::clear();
    // There is nowhere left to report a failure to.
    let _ = anstream::stderr().write_all(text.as_bytes());
}
