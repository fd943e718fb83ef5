//! The bounds of a microbatch's windows, and the SQL that tests them.

use std::ops::Range;

use chrono::NaiveDateTime;
use rowgate_constraints::Value;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_project::window::{BatchSize, END_MARK, START_MARK};

/// Each is a copy of the model's query in one statement.
const MAX_WINDOWS_WITH_OWN_QUERY: usize = 5000;

/// A stretch of time in UTC, without its end.
pub type Period = Range<NaiveDateTime>;

pub fn each_window(size: BatchSize, period: &Period) -> Result<Vec<Period>> {
    let windows: Vec<_> = size
        .each(period)
        .take(MAX_WINDOWS_WITH_OWN_QUERY + 1)
        .collect();
    if windows.len() > MAX_WINDOWS_WITH_OWN_QUERY {
        return Err(Problem::new(format!(
            "one run can load at most {MAX_WINDOWS_WITH_OWN_QUERY} windows of this model"
        ))
        .help("load them in parts with --event-time-start and --event-time-end"));
    }
    Ok(windows)
}

/// The time up to which a table has no gaps, after `loaded` was added to it. The next run starts no
/// later than this, so a load of chosen windows cannot leave a gap behind it.
pub fn watermark(
    previous: Option<NaiveDateTime>,
    due: &Period,
    loaded: &Period,
    now: NaiveDateTime,
) -> Option<NaiveDateTime> {
    let loaded_to = loaded.end.min(now);
    if loaded.start <= due.start && loaded.end >= due.end {
        return Some(loaded_to);
    }
    let previous = previous?;
    if loaded.start > previous {
        return Some(previous);
    }
    Some(previous.max(loaded_to))
}

pub fn has_zone(sql_type: &str) -> bool {
    sql_type.contains("ZONE")
}

/// The start of the window that holds the time.
pub fn window_of(time: &Value, size: BatchSize) -> Value {
    let zone = if has_zone(&time.sql_type) {
        " AT TIME ZONE 'UTC'"
    } else {
        ""
    };
    Value::new(
        format!("date_trunc('{}', {}{zone})", size.name(), time.sql),
        "TIMESTAMP",
    )
}

/// A condition that is true if `time` is in the period.
pub fn within(time: &str, period: &Period) -> String {
    format!(
        "({time} >= {} AND {time} < {})",
        literal(period.start),
        literal(period.end)
    )
}

/// The query with the period's bounds where its template asked for those of the window.
pub fn with_bounds(query: &str, period: &Period) -> String {
    query
        .replace(START_MARK, &literal(period.start))
        .replace(END_MARK, &literal(period.end))
}

/// An untyped literal, which any date or timestamp column reads as that time in UTC.
fn literal(timestamp: NaiveDateTime) -> String {
    format!("'{}+00:00'", timestamp.format("%Y-%m-%d %H:%M:%S"))
}

#[cfg(test)]
mod tests {
    use chrono::{NaiveDate, TimeDelta};

    use super::*;

    fn day(number: i64) -> NaiveDateTime {
        let first = NaiveDate::from_ymd_opt(2024, 1, 1).unwrap();
        NaiveDateTime::from(first) + TimeDelta::days(number - 1)
    }

    #[test]
    fn a_period_holds_its_start_and_not_its_end() {
        assert_eq!(
            within("t", &(day(1)..day(2))),
            "(t >= '2024-01-01 00:00:00+00:00' AND t < '2024-01-02 00:00:00+00:00')"
        );
    }

    #[test]
    fn windows_tile_the_period_up_to_a_limit() {
        let windows = each_window(BatchSize::Day, &(day(1)..day(3))).unwrap();
        assert_eq!(windows, [day(1)..day(2), day(2)..day(3)]);
        assert!(each_window(BatchSize::Day, &(day(1)..day(5001))).is_ok());
        assert!(each_window(BatchSize::Day, &(day(1)..day(5002))).is_err());
    }

    #[test]
    fn the_watermark_never_passes_a_gap_or_the_present() {
        let after = |loaded: Period| watermark(Some(day(5)), &(day(4)..day(11)), &loaded, day(10));
        assert_eq!(after(day(4)..day(11)), Some(day(10)));
        assert_eq!(after(day(5)..day(7)), Some(day(7)));
        assert_eq!(
            after(day(6)..day(11)),
            Some(day(5)),
            "day 5 is still missing"
        );
        assert_eq!(
            after(day(1)..day(2)),
            Some(day(5)),
            "a backfill does not move it back"
        );
    }
}
