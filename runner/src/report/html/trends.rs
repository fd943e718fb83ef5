//! Which measures of a model's history get a chart.

use rowgate_constraints::in_short;
use rowgate_gate::history::{Entry, Recorded};
use rowgate_gate::outcome::Status;

use super::chart::{Chart, Point};
use crate::report::history::grouped;
use crate::report::table::ratio;

pub fn charts(records: &[Recorded]) -> Vec<Chart> {
    const MAX_CHARTS: usize = 9;
    let rows = records.iter().filter_map(|record| {
        let rows = record.entry.table_row_count.or(record.entry.row_count)?;
        Some(Point {
            value: rows as f64,
            time: &record.recorded_at,
            status: record.entry.status,
            usual: None,
        })
    });
    let keys = records.iter().flat_map(|record| {
        let point = |value, status| Point {
            value,
            time: &record.recorded_at,
            status,
            usual: None,
        };
        let checks = record.entry.checks.iter();
        let checks = checks.filter_map(move |check| {
            Some((check.rule.as_str(), point(check.uniqueness?, check.status)))
        });
        let columns = record.entry.columns.iter();
        let columns = columns.map(move |column| {
            (
                column.column_name.as_str(),
                point(column.uniqueness, Status::Passed),
            )
        });
        checks.chain(columns)
    });
    let rows = Chart::new("Rows".to_owned(), &rows.collect::<Vec<_>>(), |rows| {
        rows.to_string()
    });
    let keys = grouped(keys)
        .into_iter()
        .filter_map(|(key, points)| Chart::new(format!("Uniqueness: {key}"), &points, ratio));
    let quarantine = [
        quarantine_chart("Rows set aside", records, |entry| {
            entry.quarantined_row_count
        }),
        quarantine_chart("Rows released", records, |entry| entry.released_row_count),
    ];
    rows.into_iter()
        .chain(anomaly_charts(records))
        .chain(quarantine.into_iter().flatten())
        .chain(keys)
        .take(MAX_CHARTS)
        .collect()
}

/// A chart for each check that has had a usual range.
fn anomaly_charts(records: &[Recorded]) -> Vec<Chart> {
    let mut points = Vec::new();
    for record in records {
        for check in &record.entry.checks {
            let Some(Ok(value)) = check.observed.as_deref().map(str::parse::<f64>) else {
                continue;
            };
            let point = Point {
                value,
                time: &record.recorded_at,
                status: check.status,
                usual: check.usual_min.zip(check.usual_max),
            };
            points.extend(value.is_finite().then_some((check.rule.as_str(), point)));
        }
    }
    grouped(points)
        .into_iter()
        .filter(|(_, points)| points.iter().any(|point| point.usual.is_some()))
        .filter_map(|(rule, points)| Chart::new(rule.to_owned(), &points, in_short))
        .collect()
}

fn quarantine_chart(
    title: &str,
    records: &[Recorded],
    rows_of: fn(&Entry) -> Option<u64>,
) -> Option<Chart> {
    let mut points = Vec::new();
    for record in records {
        let Some(rows) = rows_of(&record.entry) else {
            continue;
        };
        let status = if rows > 0 {
            Status::Quarantined
        } else {
            Status::Passed
        };
        points.push(Point {
            value: rows as f64,
            time: &record.recorded_at,
            status,
            usual: None,
        });
    }
    Chart::new(title.to_owned(), &points, |rows| rows.to_string())
}
