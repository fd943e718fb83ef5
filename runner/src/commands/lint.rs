//! `rowgate lint`

mod manifest;

use std::path::PathBuf;

use serde::Serialize;

use super::Outcome;
use crate::cli::Common;
use crate::engine;
use crate::problem::{Problem, Problems};
use crate::project::keyless::{Finding, Severity};
use crate::project::{Config, Project};
use crate::report::{Format, Output, Report, Status};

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

#[derive(Default)]
struct Linted {
    models: usize,
    findings: Vec<Finding>,
    problems: Problems,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    findings: &'a [Finding],
}

pub fn run(options: &Options, common: &Common, output: &Output) -> Outcome {
    let linted = options.manifest.as_ref().map_or_else(|| project(common), |path| manifest::lint(path));
    let Linted { models, findings, problems } =
        linted.unwrap_or_else(|problem| Linted { problems: problem.into(), ..Linted::default() });
    let mut report = Report::of_problems(problems);
    report.status = Status::of_all(findings.first().map(|_| Status::Failed).into_iter().chain([report.status]));
    // JUnit and notifications have no place for findings, and must still show them as something wrong.
    let all = Problems(report.errors.iter().cloned().chain(findings.iter().map(titled)).collect());
    let with_findings = Report { status: report.status, ..Report::of_problems(all) };
    match output.format {
        Format::Json => output.print_json(&Document { report: &report, findings: &findings }),
        Format::Text => {
            findings.iter().for_each(|finding| output.warn(&titled(finding)));
            output.show(&report);
            output.print(&summary(models, findings.len(), report.errors.len()));
        }
        Format::Junit => output.show(&with_findings),
    }
    output.notify(&with_findings);
    Ok(report.status)
}

fn project(common: &Common) -> Result<Linted, Problem> {
    let config = Config::load(common)?;
    let parser = engine::parser(&config)?;
    let (mut project, mut problems) = Project::read(&config, parser.as_ref())?;
    crate::json_checks::add_to(&mut project, &config, parser.as_ref(), &mut problems);
    Ok(Linted { models: project.models.len(), findings: project.findings, problems })
}

fn titled(finding: &Finding) -> Problem {
    let severity = if finding.severity == Severity::High { "high" } else { "medium" };
    let message = format!("{} ({severity}): {}", finding.rule, finding.problem.message);
    Problem { message, ..finding.problem.clone() }
}

fn summary(models: usize, findings: usize, errors: usize) -> String {
    let count = |number: usize, noun: &str| crate::report::count(number as u64, noun);
    match (findings, errors) {
        (0, 0) => format!("{}: nothing found.\n", count(models, "model")),
        (_, 0) => format!("{}: {}.\n", count(models, "model"), count(findings, "finding")),
        _ => format!("{}, {}.\n", count(errors, "error"), count(findings, "finding")),
    }
}
