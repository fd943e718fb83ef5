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
    let engine = workspace.connect(&Macros::default(), Access::Read)?;
    history::read(engine.as_ref(), last)
}

const MAX_LABEL_CHARS: usize = 60;

/// What a block of lines is about: its label, and a stage that tells equal labels apart.
type Block<'a> = (&'a str, &'a str);
/// The cells after the label.
type Line = [String; 5];

/// A table with a block of lines for the model itself, for each check, and for each profiled
/// column.
fn model(records: &[Recorded]) -> String {
    let lines = records
        .iter()
        .map(model_line)
        .chain(records.iter().flat_map(check_lines))
        .chain(records.iter().flat_map(column_lines));
    let heading = ["check", "run", "time (UTC)", "status", "rows", "measure"];
    let mut rows = vec![heading.map(str::to_owned).to_vec()];
    for ((mut label, _), lines) in grouped(lines) {
        // A long rule has a line of its own, and does not widen all others.
        if label.chars().count() > MAX_LABEL_CHARS {
            rows.push(vec![std::mem::take(&mut label).to_owned()]);
        }
        for (at, line) in lines.into_iter().enumerate() {
            let label = if at == 0 { label } else { "" };
            rows.push([label.to_owned()].into_iter().chain(line).collect());
        }
    }
    let bold = Style::new().bold();
    let name = printable(&records[0].entry.name);
    let is_numeric = |at: usize| matches!(heading[at], "run" | "rows");
    format!("{bold}{name}{bold:#}\n{}", table(&rows, is_numeric))
}

fn line(record: &Recorded, status: &str, rows: Option<u64>, measure: String) -> Line {
    [
        record.run_id.to_string(),
        record.recorded_at.clone(),
        status.to_owned(),
        rows.map(|rows| rows.to_string()).unwrap_or_default(),
        measure,
    ]
}

fn model_line(record: &Recorded) -> (Block<'_>, Line) {
    let entry = &record.entry;
    let message = entry.message.as_deref().unwrap_or_default();
    let mut note = match message.lines().next() {
        Some(first_line) => first_line.to_owned(),
        None => format!("rowgate {}", record.command),
    };
    for (rows, what) in [
        (entry.quarantined_row_count, "set aside"),
        (entry.released_row_count, "released"),
    ] {
        if let Some(rows @ 1..) = rows {
            note += &format!(", {rows} {what}");
        }
    }
    let rows = entry.table_row_count.or(entry.row_count);
    (("all", ""), line(record, entry.status.name(), rows, note))
}

fn check_lines(record: &Recorded) -> impl Iterator<Item = (Block<'_>, Line)> {
    record.entry.checks.iter().map(|check| {
        let mut measure = measure(check);
        if let Some(cause) = &check.cause {
            measure += &format!(", cause: {cause}");
        }
        let line = line(record, check.status.name(), check.row_count, measure);
        ((check.rule.as_str(), check.stage.as_str()), line)
    })
}

fn column_lines(record: &Recorded) -> impl Iterator<Item = (Block<'_>, Line)> {
    record.entry.columns.iter().map(|column| {
        let about = if column.is_estimate { "~" } else { "" };
        let measure = format!(
            "{} NULL, {about}{} distinct, uniqueness {about}{}",
            column.null_count,
            column.distinct_count,
            ratio(column.uniqueness)
        );
        let line = line(record, "profiled", Some(column.row_count), measure);
        ((column.column_name.as_str(), "profile"), line)
    })
}
