//! `rowgate run`

use std::path::PathBuf;

use chrono::NaiveDateTime;
use rowgate_constraints::problem::Problem;
use rowgate_engine::{Access, Capabilities};
use rowgate_gate::history;
use rowgate_project::Node;
use rowgate_project::window::parse_timestamp;

use super::CommandResult;
use crate::arguments::{Common, EnforcementArgs, SelectorArgs, failure_output};
use crate::report::Output;
use crate::workspace::Workspace;

const EXAMPLES: &str = "\
Examples:
  rowgate run                       build every model
  rowgate run +orders               build orders and all that it reads
  rowgate run --atomic              publish every model or none
  rowgate run --dry-run             check everything, and keep nothing
  rowgate run --failures failures   write each refused row to a Parquet file";

/// Build the models, and publish each one only if its constraints hold
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Models to build, as for --select [default: all]
    #[arg(value_name = "SELECTOR")]
    models: Vec<String>,
    #[command(flatten)]
    selectors: SelectorArgs,
    /// Build and check through the whole graph, and keep nothing
    #[arg(long)]
    dry_run: bool,
    /// Publish all the chosen models or none
    #[arg(long)]
    atomic: bool,
    #[command(flatten)]
    enforcement: EnforcementArgs,
    /// Drop the old rows of incremental models, and rebuild them. If that fails, the old rows stay.
    /// A snapshot's history is never dropped
    #[arg(long)]
    full_refresh: bool,
    /// Take over tables that rowgate did not build
    #[arg(long)]
    adopt: bool,
    /// Load microbatch windows from this UTC date or time
    #[arg(long, value_name = "TIME", value_parser = parse_timestamp)]
    event_time_start: Option<NaiveDateTime>,
    /// Load microbatch windows up to this UTC date or time, which is left out
    #[arg(long, value_name = "TIME", value_parser = parse_timestamp, requires = "event_time_start")]
    event_time_end: Option<NaiveDateTime>,
    /// Let a microbatch delete the rows of windows for which its query now gives none
    #[arg(long)]
    allow_empty_windows: bool,
    /// Write every offending row to Parquet files in this folder
    #[arg(long, value_name = "DIR")]
    failures: Option<PathBuf>,
}

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let gate_options = options.for_gate(common)?;
    let mut workspace = Workspace::open(common)?;
    let capabilities = workspace.capabilities();
    options.refuse_unsupported(capabilities)?;
    workspace.config.full_refresh = options.full_refresh;
    let mut project = workspace.load_project(output)?;
    options
        .enforcement
        .enforcement()
        .apply(project.checks_mut())?;
    let selectors = options.selectors.with(&options.models);
    if capabilities.has_database_file && !workspace.config.database_path.exists() {
        // A mistyped selector must not leave an empty database behind.
        selectors.choose(&project)?;
    }

    workspace.enter()?;
    let engine = workspace.connect(&project.macros, options.access())?;
    let catalog = rowgate_gate::complete_graph(&mut project, workspace.parser()?, engine.as_ref())?;
    let chosen = selectors.choose(&project)?;
    chosen.apply(&mut project);
    for node in &chosen.nodes {
        refuse_unsupported_node(&project.nodes[*node], capabilities)?;
    }

    let show = |model: &_| output.model(gate_options.action(), model);
    let mut outcome = rowgate_gate::run(
        &project,
        &chosen,
        catalog,
        engine.as_ref(),
        &gate_options,
        &show,
    )?;
    gate_options
        .failure_output
        .remove_stale_files(&mut outcome, |_, _| true);
    if crate::interrupt::is_requested() {
        outcome.add(Problem::new(crate::interrupt::OUTCOME));
    } else if !options.dry_run && capabilities.keeps_history {
        // The tables are published by now, so this must not look like a failed run.
        outcome
            .warnings
            .extend(history::record(engine.as_ref(), &outcome).err());
    }
    for name in project.other_checks.keys() {
        let problem = Problem::new(format!("{name} has JSON checks, but is no model"));
        outcome
            .warnings
            .push(problem.help("`rowgate check` runs them"));
    }
    Ok(output.finish(&outcome))
}

fn refuse_unsupported_node(node: &Node, capabilities: Capabilities) -> Result<(), Problem> {
    let engine = capabilities.name;
    if let Some(export) = node.write.exports.first()
        && !capabilities.exports_files
    {
        let message = format!(
            "`@export` does not work on {engine}, which cannot replace one file in one step"
        );
        return Err(Problem::new(message).at(export.place.clone()));
    }
    if node.compares_with_history() && !capabilities.keeps_history {
        let message =
            format!("`no_anomaly` does not work on {engine}, where no history is recorded");
        return Err(Problem::new(message)
            .help("use `row_count_delta`")
            .at(node.body.place(None)));
    }
    Ok(())
}

impl Options {
    fn refuse_unsupported(&self, capabilities: Capabilities) -> Result<(), Problem> {
        if self.atomic && !capabilities.has_atomic_runs {
            let message = format!(
                "--atomic does not work on {}, which has no transaction that spans tables",
                capabilities.name
            );
            return Err(
                Problem::new(message).help("leave it out, or try the run with --dry-run first")
            );
        }
        Ok(())
    }

    fn access(&self) -> Access {
        match (self.dry_run, self.atomic) {
            (true, _) => Access::DryRun,
            (false, true) => Access::Atomic,
            (false, false) => Access::Write,
        }
    }

    fn for_gate(&self, common: &Common) -> Result<rowgate_gate::Options, Problem> {
        if self
            .event_time_start
            .zip(self.event_time_end)
            .is_some_and(|(start, end)| start >= end)
        {
            return Err(Problem::new(
                "--event-time-start must be before --event-time-end",
            ));
        }
        // Such a run may have kept none of the models that a failed one reads.
        let with_upstream = self.dry_run || self.atomic;
        Ok(rowgate_gate::Options {
            dry_run: self.dry_run,
            atomic: self.atomic,
            strict: self.enforcement.strict,
            full_refresh: self.full_refresh,
            adopt: self.adopt,
            allow_empty_windows: self.allow_empty_windows,
            event_time_start: self.event_time_start,
            event_time_end: self.event_time_end,
            failure_output: failure_output(
                self.failures.as_deref(),
                self.as_dry_run(common),
                with_upstream,
            )?,
        })
    }

    /// The words of a dry run that finds the same failures, without its selectors.
    fn as_dry_run(&self, common: &Common) -> Vec<String> {
        let flags = [
            ("--atomic", self.atomic),
            ("--full-refresh", self.full_refresh),
            ("--adopt", self.adopt),
            ("--allow-empty-windows", self.allow_empty_windows),
        ];
        let mut words = vec!["run".to_owned(), "--dry-run".to_owned()];
        words.extend(
            flags
                .into_iter()
                .filter(|(_, is_set)| *is_set)
                .map(|(flag, _)| flag.to_owned()),
        );
        for (flag, time) in [
            ("--event-time-start", self.event_time_start),
            ("--event-time-end", self.event_time_end),
        ] {
            if let Some(time) = time {
                words.extend([flag.to_owned(), format!("{time:?}")]);
            }
        }
        [words, self.enforcement.repeated(), common.repeated()].concat()
    }
}
