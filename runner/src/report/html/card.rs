//! The page's section for one model or relation.

use rowgate_gate::history::{CheckEntry, ColumnEntry, Recorded};
use rowgate_gate::outcome::Status;
use serde::Serialize;

use super::chart::Chart;
use super::subjects::Subject;
use super::trends::charts;
use crate::report::history::measure;
use crate::report::table::ratio;

pub const NOT_RUN: &str = "not run";

#[derive(Serialize)]
pub struct Card<'a> {
    pub id: usize,
    pub name: &'a str,
    pub status: &'static str,
    /// The latest record with a verdict.
    record: Option<&'a Recorded>,
    /// When the checks last ran. That is before `record` if it ended in an error or a skip.
    checked_at: Option<&'a str>,
    checks: Vec<(&'a CheckEntry, String)>,
    columns: Vec<(&'a ColumnEntry, String)>,
    charts: Vec<Chart>,
}

pub fn card<'a>(id: usize, subject: &Subject<'a>) -> Card<'a> {
    let latest_first = || subject.records.iter().rev();
    // A profile of the old table must not hide that the load was blocked.
    let record = latest_first()
        .find(|record| record.command != "profile")
        .or_else(|| latest_first().next());
    let checked = match record.map(|record| record.entry.status) {
        Some(Status::Skipped | Status::Error) => {
            latest_first().find(|record| !record.entry.checks.is_empty())
        }
        _ => record,
    };
    let checks = checked.map_or(&[][..], |record| &record.entry.checks);
    let columns = latest_first()
        .map(|record| &record.entry.columns)
        .find(|columns| !columns.is_empty());
    let status = match record.map(|record| record.entry.status) {
        // A warning or a rule that set rows aside shows on its model too.
        Some(Status::Passed) => checks
            .iter()
            .map(|check| check.status)
            .filter(|status| *status != Status::Skipped)
            .max()
            .unwrap_or_default()
            .name(),
        status => status.map_or(NOT_RUN, Status::name),
    };
    Card {
        id,
        name: subject.name,
        status,
        record,
        checked_at: checked.map(|record| record.recorded_at.as_str()),
        checks: checks.iter().map(|check| (check, measure(check))).collect(),
        columns: columns
            .into_iter()
            .flatten()
            .map(|column| (column, ratio(column.uniqueness)))
            .collect(),
        charts: charts(subject.records),
    }
}
