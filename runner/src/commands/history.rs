//! `rowgate history`

use std::num::NonZeroU32;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::Access;
use rowgate_gate::history::{self, Recorded};
use rowgate_gate::outcome::Status;
use rowgate_project::Macros;

use super::CommandResult;
use crate::arguments::Common;
use crate::report::{Format, Output, history_table};
use crate::workspace::Workspace;

const EXAMPLES: &str = "\
Examples:
  rowgate history                   the last runs of every model
  rowgate history orders --last 30";

/// Show each check's measure over time
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Models, tables or files [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// How many of the latest records to show for each
    #[arg(long, value_name = "N", default_value = "10")]
    last: NonZeroU32,
}

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let mut records = load(&Workspace::open(common)?, options.last.get() as usize)?;
    let is_named = |record: &Recorded, name: &String| record.entry.name.eq_ignore_ascii_case(name);
    if let Some(name) = options
        .names
        .iter()
        .find(|name| !records.iter().any(|record| is_named(record, name)))
    {
        let known = records.iter().map(|record| record.entry.name.as_str());
        return Err(Problem::new(format!("nothing is recorded for `{name}`"))
            .suggest(name, known)
            .into());
    }
    records.retain(|record| {
        options.names.is_empty() || options.names.iter().any(|name| is_named(record, name))
    });
    match output.format {
        Format::Json => output.print_result("history", &records),
        _ if records.is_empty() => {
            output.print("Nothing is recorded yet. `rowgate run` records, and so does --record.\n")
        }
        _ => {
            let models = records.chunk_by(|record, next| record.entry.name == next.entry.name);
            output.print(&models.map(history_table).collect::<Vec<_>>().join("\n"));
        }
    }
    Ok(Status::Passed)
}

/// The last records of each model and relation in the configured database.
pub fn load(workspace: &Workspace, last: usize) -> Result<Vec<Recorded>> {
    workspace.require_history()?;
    let engine = workspace.connect(&Macros::default(), Access::Read)?;
    history::read(engine.as_ref(), last)
}
