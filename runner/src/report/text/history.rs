//! The history of one model or relation, as a table.

use anstyle::Style;
use rowgate_gate::history::Recorded;

use crate::printable::printable;
use crate::report::history::{grouped, measure};
use crate::report::table::{ratio, table};

const MAX_LABEL_CHARS: usize = 60;

/// What a block of lines is about: its label, and a stage that tells equal labels apart.
type Block<'a> = (&'a str, &'a str);
/// The cells after the label.
type Line = [String; 5];

/// A table with a block of lines for the model itself, for each check, and for each profiled
/// column.
pub fn history_table(records: &[Recorded]) -> String {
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
