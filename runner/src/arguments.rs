//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use rowgate_constraints::problem::Problem;
use rowgate_gate::FailureOutput;
use rowgate_project::config::absolute;
use rowgate_project::{Enforcement, Selectors};

use crate::report::Format;

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The project's folder [default: this one, or the nearest above it with a rowgate.toml or
    /// dbt_project.yml]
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
    /// The encoding of text and JSON files that have no byte-order mark, such as windows-1252
    /// [default: utf-8]
    #[arg(long, global = true, value_name = "NAME")]
    pub encoding: Option<String>,
    /// Read this text as NULL in every column of text and JSON files. May be given several times
    #[arg(
        long = "null",
        global = true,
        value_name = "TEXT",
        allow_hyphen_values = true
    )]
    pub nulls: Vec<String>,
    /// How results are printed
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// If anything fails, warns or is set aside, post a summary with no row values to this webhook, such as Slack's
    #[arg(long, global = true, value_name = "URL")]
    pub notify: Option<String>,
    /// How long to wait for a database that another process has locked, such as 30s or 5m
    #[arg(long, global = true, value_name = "TIME", default_value = "10s", value_parser = duration)]
    pub wait: Duration,
    /// DuckDB's memory limit, such as 2GB. Checks that need more spill to disk
    #[arg(long, global = true, value_name = "SIZE")]
    pub memory_limit: Option<String>,
    /// How many threads DuckDB and the checks use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        .ok_or("write NAME=VALUE")
}

/// A bare number counts seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .or_else(|| rowgate_constraints::seconds(text));
    seconds
        .map(Duration::from_secs)
        .ok_or("write a time such as 30s, 5m or 1h")
}

impl Common {
    /// The options that another command needs in order to see the same data.
    pub fn repeated(&self) -> Vec<String> {
        let mut words = Vec::new();
        let mut add = |flag: &str, value: String| words.extend([flag.to_owned(), value]);
        if let Some(project) = &self.project {
            add("--project", project.display().to_string());
        }
        if let Some(db) = &self.db {
            add("--db", db.display().to_string());
        }
        if let Some(engine) = &self.engine {
            add("--engine", engine.clone());
        }
        for (name, value) in &self.vars {
            add("--var", format!("{name}={value}"));
        }
        if let Some(encoding) = &self.encoding {
            add("--encoding", encoding.clone());
        }
        for null in &self.nulls {
            add("--null", null.clone());
        }
        words
    }
}

#[derive(Args)]
pub struct SelectorArgs {
    /// Models to include: name, +name (with all that it reads), name+ (with all that read it),
    /// tag:x or a path
    #[arg(long, short, value_name = "SELECTOR", num_args = 1..)]
    pub select: Vec<String>,
    /// Models to leave out
    #[arg(long, value_name = "SELECTOR", num_args = 1..)]
    pub exclude: Vec<String>,
    /// A selector that a dbt project defines in selectors.yml
    #[arg(long, value_name = "NAME")]
    pub selector: Option<String>,
}

impl SelectorArgs {
    /// The positional arguments count as `--select`.
    pub fn with(&self, positional: &[String]) -> Selectors {
        let named = Vec::from_iter(self.selector.iter().map(|name| format!("selector:{name}")));
        Selectors {
            select: [positional, &self.select, &named].concat(),
            exclude: self.exclude.clone(),
        }
    }
}

#[derive(Args)]
pub struct EnforcementArgs {
    /// Make warnings of the checks whose rule starts with this text. May be repeated
    #[arg(long, value_name = "TEXT")]
    waive: Vec<String>,
    /// Make warnings and quarantine rules block, unless they are waived
    #[arg(long)]
    pub strict: bool,
}

impl EnforcementArgs {
    pub fn enforcement(&self) -> Enforcement {
        Enforcement {
            waive: self.waive.clone(),
            strict: self.strict,
        }
    }

    /// The options that give another command the same verdicts.
    pub fn repeated(&self) -> Vec<String> {
        let waivers = self
            .waive
            .iter()
            .flat_map(|text| ["--waive".to_owned(), text.clone()]);
        waivers
            .chain(self.strict.then(|| "--strict".to_owned()))
            .collect()
    }
}

/// What `--failures` asks for. Without that option, each failure offers a command that lists its
/// rows: the words of `again`, with the model's selector after the subcommand and `--failures` at
/// the end.
pub fn failure_output(
    folder: Option<&Path>,
    again: Vec<String>,
    with_upstream: bool,
) -> Result<FailureOutput, Problem> {
    if let Some(folder) = folder {
        return absolute(folder).map(FailureOutput::Folder);
    }
    Ok(FailureOutput::Command(Box::new(move |name| {
        let selector = if with_upstream {
            format!("+{name}")
        } else {
            name.to_owned()
        };
        let mut words: Vec<&str> = again
            .iter()
            .map(String::as_str)
            .chain(["--failures", "failures"])
            .collect();
        words.insert(1, &selector);
        shlex::try_join(words)
            .ok()
            .map(|words| format!("rowgate {words}"))
    })))
}
