//! The command line. Each subcommand's own options are in its file under `commands`.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::Outcome;

use crate::arguments::Common;
use crate::commands::{self, CommandResult};
use crate::report::{Format, Output};

const AFTER_HELP: &str = "\
Examples:
  rowgate init shop                                 start a project
  rowgate run                                       build each model, and publish those whose checks hold
  rowgate check orders.csv -c 'primary_key(id)'     check a file
  rowgate profile orders.csv --suggest              see what a file holds, and what to check
  rowgate explain no_overlap                        read about a constraint

Exit codes: 0 all held, 1 data violated a constraint, 2 something could not be evaluated, 130 interrupted.";

/// Keeps bad rows out of DuckDB tables
#[derive(Parser)]
#[command(name = "rowgate", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    Run(commands::run::Options),
    Check(commands::check::Options),
    Profile(commands::profile::Options),
    History(commands::history::Options),
    Report(commands::report::Options),
    Lint(commands::lint::Options),
    Explain(commands::explain::Options),
    Init(commands::init::Options),
    Completions(commands::completions::Options),
}

impl Command {
    /// Whether it ends with verdicts, which are all that a JUnit report can hold.
    fn gives_verdicts(&self) -> bool {
        matches!(
            self,
            Self::Run(_) | Self::Check(_) | Self::Profile(_) | Self::Lint(_)
        )
    }
}

impl Cli {
    fn validated(self) -> Result<Self, clap::Error> {
        if self.common.format == Format::Junit && !self.command.gives_verdicts() {
            let message = "this command has no format `junit`, which is for `run`, `check`, \
                           `profile` and `lint`; use `text` or `json`\n";
            return Err(clap::Error::raw(ErrorKind::InvalidValue, message));
        }
        Ok(self)
    }

    pub fn run(&self, output: &Output) -> CommandResult {
        let common = &self.common;
        match &self.command {
            Command::Run(options) => commands::run::run(options, common, output),
            Command::Check(options) => commands::check::run(options, common, output),
            Command::Profile(options) => commands::profile::run(options, common, output),
            Command::History(options) => commands::history::run(options, common, output),
            Command::Report(options) => commands::report::run(options, common, output),
            Command::Lint(options) => commands::lint::run(options, common, output),
            Command::Explain(options) => commands::explain::run(options, common, output),
            Command::Init(options) => commands::init::run(options, common, output),
            Command::Completions(options) => {
                commands::completions::run(options, Self::command(), output)
            }
        }
    }
}

/// The command line, or the exit code after help or a mistake has been printed.
pub fn parse() -> Result<Cli, ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let cli = Cli::try_parse_from(&arguments).and_then(Cli::validated);
    cli.map_err(|error| {
        // Help and the version come as errors too, but go to standard output.
        let is_mistake = error.use_stderr();
        let wants_json = arguments
            .windows(2)
            .any(|pair| pair[1] == "--format=json" || pair == ["--format", "json"]);
        if is_mistake && wants_json {
            return report_as_json(&error);
        }
        let _ = error.print();
        ExitCode::from(if is_mistake { 2 } else { 0 })
    })
}

fn report_as_json(error: &clap::Error) -> ExitCode {
    let text = error.render().to_string();
    let message = text.trim_start_matches("error: ");
    let without_usage = message.split("\n\nUsage").next().unwrap_or_default();
    let outcome = Outcome::of_problems(Problem::new(without_usage.trim()).into());
    let output = Output::new(Format::Json, None);
    output.exit_code(output.finish(&outcome))
}
