//! `rowgate history`

use std::num::NonZeroU32;

use anstyle::Style;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::Access;
use rowgate_gate::history::{self, Recorded};
use rowgate_gate::outcome::Status;
use rowgate_project::Macros;

use super::CommandResult;
use crate::arguments::Common;
use crate::report::{Format, Output, grouped, measure, printable, ratio, table};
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
            output.print(&models.map(model).collect::<Vec<_>>().join("\n"));
        }
    }
    Ok(Status::Passed)
}

/// The last records of each model and relation in the configured database.
pub fn load(workspace: &Workspace, last: usize) -> Result<Vec<Recorded>> {
    workspace.require_history()?;
    history::read(
        workspace
            .connect(&Macros::default(), Access::Read)?
            .as_ref(),
        last,
    )
}

/// A table with a block of lines for the model itself, for each check, and for each profiled column.
fn model(records: &[Recorded]) -> String {
    let line = |record: &Recorded, status: &str, rows: Option<u64>, measure: String| {
        let rows = rows.map(|rows| rows.to_string()).unwrap_or_default();
        [
            record.run_id.to_string(),
            record.recorded_at.clone(),
            status.to_owned(),
            rows,
            measure,
        ]
    };
    let own = records.iter().map(|record| {
        let entry = &record.entry;
        let note = entry
            .message
            .as_deref()
            .and_then(|message| message.lines().next());
        let note = note.map_or_else(|| format!("rowgate {}", record.command), str::to_owned);
        (
            ("all", ""),
            line(
                record,
                entry.status.name(),
                entry.table_row_count.or(entry.row_count),
                note,
            ),
        )
    });
    let checks = records.iter().flat_map(|record| {
        record.entry.checks.iter().map(move |check| {
            let cause = check
                .cause
                .as_ref()
                .map(|cause| format!(", cause: {cause}"))
                .unwrap_or_default();
            let line = line(
                record,
                check.status.name(),
                check.row_count,
                measure(check) + &cause,
            );
            ((check.rule.as_str(), check.stage.as_str()), line)
        })
    });
    let columns = records.iter().flat_map(|record| {
        record.entry.columns.iter().map(move |column| {
            let about = if column.is_estimate { "~" } else { "" };
            let measure = format!(
                "{} NULL, {about}{} distinct, uniqueness {about}{}",
                column.null_count,
                column.distinct_count,
                ratio(column.uniqueness)
            );
            (
                (column.column_name.as_str(), "profile"),
                line(record, "profiled", Some(column.row_count), measure),
            )
        })
    });
    let mut rows = vec![
        ["check", "run", "time (UTC)", "status", "rows", "measure"]
            .map(str::to_owned)
            .to_vec(),
    ];
    for ((label, _), lines) in grouped(own.chain(checks).chain(columns)) {
        let labels = std::iter::once(label.to_owned()).chain(std::iter::repeat(String::new()));
        rows.extend(
            labels
                .zip(lines)
                .map(|(label, line)| [label].into_iter().chain(line).collect()),
        );
    }
    let bold = Style::new().bold();
    format!(
        "{bold}{}{bold:#}\n{}",
        printable(&records[0].entry.name),
        table(&rows, |at| at == 1 || at == 4)
    )
}
