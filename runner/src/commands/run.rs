//! `rowgate run`

use std::path::PathBuf;

use chrono::NaiveDateTime;

use super::Outcome;
use crate::cli::Common;
use crate::engine::{self, Access};
use crate::gate::{self, Listing};
use crate::problem::Problem;
use crate::project::window::parse_moment;
use crate::project::{Config, Selectors};
use crate::report::{Action, Output, Report};
use crate::{history, json_checks};

const EXAMPLES: &str = "\
Examples:
  rowgate run                       build every model
  rowgate run +orders               build orders and all that it reads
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
    selectors: Selectors,
    /// Build and check through the whole graph, and keep nothing
    #[arg(long)]
    dry_run: bool,
    /// Rebuild incremental models from nothing. If that fails, their old rows stay
    #[arg(long)]
    full_refresh: bool,
    /// Take over tables that rowgate did not build
    #[arg(long)]
    adopt: bool,
    /// Load microbatch windows from this UTC date or time
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    event_time_start: Option<NaiveDateTime>,
    /// Load microbatch windows up to this UTC date or time, which is left out
    #[arg(long, value_name = "TIME", value_parser = parse_moment, requires = "event_time_start")]
    event_time_end: Option<NaiveDateTime>,
    /// Write every offending row to Parquet files in this folder
    #[arg(long, value_name = "DIR")]
    failures: Option<PathBuf>,
}

pub fn run(options: &Options, common: &Common, output: &Output) -> Outcome {
    let gate_options = options.for_gate(common)?;
    let mut config = Config::load(common)?;
    let (project, others) = json_checks::load_project(&config)?;
    let chosen = options.selectors.choose(&options.models, &project)?;
    config.enter()?;
    let (action, access) =
        if options.dry_run { (Action::DryRun, Access::DryRun) } else { (Action::Run, Access::Write) };
    let engine = engine::connect(&config, &project.macros, access)?;
    let models = gate::run(&project, &chosen, engine.as_ref(), &gate_options, &|model| output.model(action, model))?;
    let mut report = Report::new(action, models);
    if crate::interrupt::is_requested() {
        report.add(Problem::new(crate::interrupt::OUTCOME));
    } else if !options.dry_run && config.engine.is_none() {
        // The tables are published by now, so this must not look like a failed run.
        report.warnings.extend(history::record(engine.as_ref(), &report).err());
    }
    report.warnings.extend(others.keys().map(|name| {
        Problem::new(format!("{name} has JSON checks, but is no model")).help("`rowgate check` runs them")
    }));
    Ok(output.finish(&report))
}

impl Options {
    fn for_gate(&self, common: &Common) -> crate::problem::Result<gate::Options> {
        let Self { full_refresh, adopt, event_time_start, event_time_end, .. } = *self;
        if event_time_start.zip(event_time_end).is_some_and(|(start, end)| start >= end) {
            return Err(Problem::new("--event-time-start must be before --event-time-end"));
        }
        let flags = [("--full-refresh", full_refresh), ("--adopt", adopt)].into_iter().filter(|(_, is_set)| *is_set);
        let times = [("--event-time-start", event_time_start), ("--event-time-end", event_time_end)];
        let again = ["run", "--dry-run"].into_iter().chain(flags.map(|(flag, _)| flag)).map(str::to_owned);
        let times =
            times.into_iter().filter_map(|(flag, time)| Some([flag.to_owned(), format!("{:?}", time?)])).flatten();
        // A dry run has kept none of the models that this one reads.
        let listing =
            Listing::new(self.failures.as_ref(), again.chain(times).chain(common.repeated()).collect(), self.dry_run)?;
        Ok(gate::Options { full_refresh, adopt, event_time_start, event_time_end, listing })
    }
}
