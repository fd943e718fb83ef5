//! One file for each subcommand: its options, and what it does.

pub mod check;
pub mod completions;
pub mod explain;
pub mod init;
pub mod lint;
pub mod run;

use crate::cli::{Cli, Command};
use crate::problem::Problems;
use crate::report::{Output, Status};

/// How the command went, or what kept it from starting.
pub type Outcome = Result<Status, Problems>;

pub fn run(cli: &Cli, output: &Output) -> Outcome {
    let common = &cli.common;
    match &cli.command {
        Command::Run(options) => run::run(options, common, output),
        Command::Check(options) => check::run(options, common, output),
        Command::Lint(options) => lint::run(options, common, output),
        Command::Explain(options) => explain::run(options, common, output),
        Command::Init(options) => init::run(options, common, output),
        Command::Completions(options) => completions::run(options, output),
    }
}
