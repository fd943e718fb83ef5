//! `rowgate lint`

use std::path::PathBuf;

use rowgate_constraints::problem::Problem;
use rowgate_dbt::manifest;
use rowgate_project::keyless::Linted;

use super::CommandResult;
use crate::arguments::Common;
use crate::report::{LintReport, Output};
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

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let linted = match &options.manifest {
        Some(path) => manifest::lint(path),
        None => lint_project(common, output),
    };
    let linted = linted.unwrap_or_else(|problem| Linted {
        problems: problem.into(),
        ..Linted::default()
    });
    Ok(output.finish_lint(&LintReport::new(linted)))
}

fn lint_project(common: &Common, output: &Output) -> Result<Linted, Problem> {
    let (project, problems) = Workspace::open(common)?.read_project(output)?;
    Ok(Linted {
        models: project.nodes.len(),
        findings: project.findings,
        problems,
    })
}
