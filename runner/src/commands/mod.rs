//! One file for each subcommand: its options, and what it does.

pub mod check;
pub mod completions;
pub mod explain;
pub mod history;
pub mod init;
pub mod lint;
pub mod profile;
pub mod report;
pub mod run;

use crate::cli::{Cli, Command};
use crate::engine::{Access, Engine};
use crate::problem::{Problem, Problems};
use crate::project::Config;
use crate::report::{Output, Report, Status};

/// How the command went, or what kept it from starting.
pub type Outcome = Result<Status, Problems>;

/// For the commands that only read, unless they are asked to keep what they measured.
#[derive(clap::Args)]
struct Recording {
    /// Add the measurements to the database's history
    #[arg(long)]
    record: bool,
}

impl Recording {
    fn access(&self, to_read: Access, config: &Config) -> Result<Access, Problem> {
        // A mistyped --db must not leave an empty database behind.
        if !self.record || (to_read == Access::Read && !config.database_path.exists()) {
            return Ok(to_read);
        }
        crate::history::require_duckdb(config).map(|()| Access::Write)
    }

    fn keep(&self, mut report: Report, engine: &dyn Engine) -> Report {
        if self.record
            && let Err(problem) = crate::history::record(engine, &report)
        {
            report.add(problem);
        }
        report
    }
}

pub fn run(cli: &Cli, output: &Output) -> Outcome {
    let common = &cli.common;
    match &cli.command {
        Command::Run(options) => run::run(options, common, output),
        Command::Check(options) => check::run(options, common, output),
        Command::Profile(options) => profile::run(options, common, output),
        Command::History(options) => history::run(options, common, output),
        Command::Report(options) => report::run(options, common, output),
        Command::Lint(options) => lint::run(options, common, output),
        Command::Explain(options) => explain::run(options, common, output),
        Command::Init(options) => init::run(options, common, output),
        Command::Completions(options) => completions::run(options, output),
    }
}
