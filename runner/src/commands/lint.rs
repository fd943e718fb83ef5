//! `rowgate lint`

use std::path::PathBuf;

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_dbt::manifest;
use rowgate_gate::outcome::{Outcome, Status};
use rowgate_project::keyless::{Finding, Linted, Severity};
use serde::Serialize;

use super::CommandResult;
use crate::arguments::Common;
use crate::report::{Format, Output};
use crate::workspace::Workspace;

const EXAMPLES: &str = "\
Examples:
  rowgate lint                                    this project; no database is needed
  rowgate lint --manifest target/manifest.json    what `dbt parse` wrote, for any warehouse

Exit codes: 0 nothing was found, 1 a rule found something, 2 the project has errors.";

/// Find mistakes in a project without running it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Read the models from dbt's manifest.json instead
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Outcome,
    findings: &'a [Finding],
}

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let linted = options
        .manifest
        .as_ref()
        .map_or_else(|| project(common, output), |path| manifest::lint(path));
    let Linted {
        models,
        findings,
        problems,
    } = linted.unwrap_or_else(|problem| Linted {
        problems: problem.into(),
        ..Linted::default()
    });
    let mut report = Outcome::of_problems(problems);
    report.status = Status::of_all(
        findings
            .first()
            .map(|_| Status::Failed)
            .into_iter()
            .chain([report.status]),
    );
    // JUnit and notifications have no place for findings, and must still show them as something wrong.
    let all = Problems(
        report
            .errors
            .iter()
            .cloned()
            .chain(findings.iter().map(titled))
            .collect(),
    );
    let with_findings = Outcome {
        status: report.status,
        ..Outcome::of_problems(all)
    };
    match output.format {
        Format::Json => output.print_json(&Document {
            report: &report,
            findings: &findings,
        }),
        Format::Text => {
            findings
                .iter()
                .for_each(|finding| output.warn(&titled(finding)));
            output.show(&report);
            output.print(&summary(models, findings.len(), report.errors.len()));
        }
        Format::Junit => output.show(&with_findings),
    }
    output.notify(&with_findings);
    Ok(report.status)
}

fn project(common: &Common, output: &Output) -> Result<Linted, Problem> {
    let (project, problems) = Workspace::open(common)?.read_project(output)?;
    Ok(Linted {
        models: project.nodes.len(),
        findings: project.findings,
        problems,
    })
}

fn titled(finding: &Finding) -> Problem {
    let severity = if finding.severity == Severity::High {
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

fn summary(models: usize, findings: usize, errors: usize) -> String {
    let count = |number: usize, noun: &str| rowgate_constraints::count(number as u64, noun);
    match (findings, errors) {
        (0, 0) => format!("{}: nothing found.\n", count(models, "model")),
        (_, 0) => format!(
            "{}: {}.\n",
            count(models, "model"),
            count(findings, "finding")
        ),
        _ => format!(
            "{}, {}.\n",
            count(errors, "error"),
            count(findings, "finding")
        ),
    }
}
