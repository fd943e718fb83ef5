//! The command line. Each subcommand's own options are in its file under `commands`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::commands;
use crate::problem::Problem;
use crate::report::{Format, Output, Report};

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

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The project's folder [default: this one, or the nearest above it with a rowgate.toml or dbt_project.yml]
    #[arg(long, global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// The database [default: warehouse.duckdb in the project]
    #[arg(long, global = true, value_name = "FILE")]
    pub db: Option<PathBuf>,
    /// Work on a Spark Connect server instead of DuckDB
    #[arg(long, global = true, value_name = "sc://HOST:PORT")]
    pub engine: Option<String>,
    /// Set a variable for `var()` in templates
    #[arg(long = "var", global = true, value_name = "NAME=VALUE", value_parser = variable)]
    pub vars: Vec<(String, String)>,
    /// The encoding of text and JSON files that have no byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, global = true, value_name = "NAME")]
    pub encoding: Option<String>,
    /// Read this text as NULL in every column of text and JSON files. May be given several times
    #[arg(long = "null", global = true, value_name = "TEXT", allow_hyphen_values = true)]
    pub nulls: Vec<String>,
    /// How results are printed
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// If anything fails, post a summary with no row values to this webhook, such as Slack's
    #[arg(long, global = true, value_name = "URL")]
    pub notify: Option<String>,
    /// DuckDB's memory limit, such as 2GB. Checks that need more spill to disk
    #[arg(long, global = true, value_name = "SIZE")]
    pub memory_limit: Option<String>,
    /// How many threads DuckDB and the checks use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or("write NAME=VALUE")
}

impl Common {
    /// The options that another command needs in order to see the same data.
    pub fn repeated(&self) -> Vec<String> {
        let paths = [("--project", &self.project), ("--db", &self.db)];
        let paths =
            paths.into_iter().filter_map(|(flag, path)| Some([flag.to_owned(), path.as_ref()?.display().to_string()]));
        let engine = self.engine.iter().map(|engine| ["--engine".to_owned(), engine.clone()]);
        let vars = self.vars.iter().map(|(name, value)| ["--var".to_owned(), format!("{name}={value}")]);
        let encoding = self.encoding.iter().map(|encoding| ["--encoding".to_owned(), encoding.clone()]);
        let nulls = self.nulls.iter().map(|null| ["--null".to_owned(), null.clone()]);
        paths.chain(engine).chain(vars).chain(encoding).chain(nulls).flatten().collect()
    }
}

/// The command line, or the exit code after help or a mistake has been printed.
pub fn parse() -> Result<Cli, ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    Cli::try_parse_from(&arguments).map_err(|error| {
        let wants_json = arguments.windows(2).any(|pair| pair[1] == "--format=json" || pair == ["--format", "json"]);
        if error.use_stderr() && wants_json {
            let (output, text) = (Output::new(Format::Json, None), error.render().to_string());
            let cause = text.trim_start_matches("error: ").split("\n\nUsage").next().unwrap_or_default().trim();
            return output.exit_code(output.finish(&Report::of_problems(Problem::new(cause).into())));
        }
        let _ = error.print();
        ExitCode::from(if error.use_stderr() { 2 } else { 0 })
    })
}
