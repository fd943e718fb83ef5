//! The UTC windows of a microbatch model.

use std::ops::Range;

use chrono::{
    DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike,
};

/// Placeholders for a window's bounds. A query that holds them is run once for each window.
pub const START_MARK: &str = "__rowgate_window_start__";
pub const END_MARK: &str = "__rowgate_window_end__";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BatchSize {
    Hour,
    Day,
    Month,
    Year,
}

impl BatchSize {
    pub const ALL: [(&str, Self); 4] = [
        ("hour", Self::Hour),
        ("day", Self::Day),
        ("month", Self::Month),
        ("year", Self::Year),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    /// The start of the window that holds `timestamp`.
    fn floor(self, timestamp: NaiveDateTime) -> NaiveDateTime {
        let midnight = timestamp.date().and_time(NaiveTime::MIN);
        match self {
            Self::Hour => midnight + TimeDelta::hours(timestamp.hour().into()),
            Self::Day => midnight,
            Self::Month => midnight - TimeDelta::days(timestamp.day0().into()),
            Self::Year => midnight - TimeDelta::days(timestamp.ordinal0().into()),
        }
    }

    /// The start of the window that is `windows` after the one that starts at `start`.
    fn shift(self, start: NaiveDateTime, windows: i64) -> Option<NaiveDateTime> {
        let months_each = match self {
            Self::Hour => return start.checked_add_signed(TimeDelta::try_hours(windows)?),
            Self::Day => return start.checked_add_signed(TimeDelta::try_days(windows)?),
            Self::Month => 1,
            Self::Year => 12,
        };
        let months = u32::try_from(windows.abs())
            .ok()?
            .checked_mul(months_each)?;
        if windows < 0 {
            start.checked_sub_months(Months::new(months))
        } else {
            start.checked_add_months(Months::new(months))
        }
    }

    /// The start of the window after the one that holds `timestamp`.
    fn next(self, timestamp: NaiveDateTime) -> NaiveDateTime {
        self.shift(self.floor(timestamp), 1)
            .unwrap_or(NaiveDateTime::MAX)
    }

    /// The whole windows that `span` touches.
    pub fn covering(self, span: Range<NaiveDateTime>) -> Range<NaiveDateTime> {
        let is_on_boundary = self.floor(span.end) == span.end;
        let end = if is_on_boundary {
            span.end
        } else {
            self.next(span.end)
        };
        self.floor(span.start)..end
    }

    /// Each window of a span that starts on a boundary.
    pub fn each(self, span: &Range<NaiveDateTime>) -> impl Iterator<Item = Range<NaiveDateTime>> {
        let starts = std::iter::successors(Some(span.start), move |start| Some(self.next(*start)));
        starts
            .take_while(|start| *start < span.end)
            .map(move |start| start..self.next(start))
    }
}

#[derive(Debug, Clone)]
pub struct Windows {
    pub event_time: String,
    pub size: BatchSize,
    pub begin: NaiveDateTime,
    pub lookback: u32,
}

impl Windows {
    /// The windows that a run at `now` loads. If runs were missed or refused, they start at
    /// `last_run` and not at the lookback.
    pub fn due(
        &self,
        now: NaiveDateTime,
        is_incremental: bool,
        last_run: Option<NaiveDateTime>,
    ) -> Range<NaiveDateTime> {
        let mut start = self.begin;
        if is_incremental {
            let lookback = self
                .size
                .shift(self.size.floor(now), -i64::from(self.lookback));
            let lookback = lookback.unwrap_or(self.begin);
            start = lookback.min(last_run.unwrap_or(lookback)).max(self.begin);
        }
        self.size.floor(start)..self.size.next(now)
    }
}

/// Reads a date or a timestamp, in UTC unless it has an offset.
pub fn parse_timestamp(text: &str) -> Result<NaiveDateTime, String> {
    match parse_iso(&text.trim().replacen(' ', "T", 1)) {
        Some(timestamp) if (1000..=9998).contains(&timestamp.year()) => Ok(timestamp),
        _ => Err(format!(
            "`{text}` is not a date such as 2026-03-01 or a time such as 2026-03-01 12:00:00"
        )),
    }
}

fn parse_iso(text: &str) -> Option<NaiveDateTime> {
    if let Ok(date) = text.parse::<NaiveDate>() {
        return Some(date.and_time(NaiveTime::MIN));
    }
    if let Ok(with_offset) = text.parse::<DateTime<chrono::Utc>>() {
        return Some(with_offset.naive_utc());
    }
    let without_seconds = || NaiveDateTime::parse_from_str(text, "%Y-%m-%dT%H:%M").ok();
    text.parse().ok().or_else(without_seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> NaiveDateTime {
        parse_timestamp(text).unwrap()
    }

    #[test]
    fn a_span_is_widened_to_whole_windows() {
        let span = BatchSize::Month.covering(at("2024-01-31 10:00")..at("2024-02-29"));
        assert_eq!(
            Vec::from_iter(BatchSize::Month.each(&span)),
            [
                at("2024-01-01")..at("2024-02-01"),
                at("2024-02-01")..at("2024-03-01")
            ]
        );
        assert_eq!(BatchSize::Month.covering(span.clone()), span);
    }

    #[test]
    fn a_run_reaches_back_to_the_lookback_or_the_last_run_but_not_past_begin() {
        let windows = Windows {
            event_time: "seen".to_owned(),
            size: BatchSize::Day,
            begin: at("2026-03-01"),
            lookback: 2,
        };
        for (is_incremental, last_run, start) in [
            (false, None, "2026-03-01"),
            (true, None, "2026-03-08"),
            (true, Some("2026-03-10"), "2026-03-08"),
            (true, Some("2026-03-04 09:00"), "2026-03-04"),
            (true, Some("2025-01-01"), "2026-03-01"),
        ] {
            let due = windows.due(at("2026-03-10 12:00"), is_incremental, last_run.map(at));
            assert_eq!(due, at(start)..at("2026-03-11"), "{last_run:?}");
        }
    }

    #[test]
    fn a_timestamp_is_read_in_utc() {
        assert_eq!(at("2026-03-01 02:00:00+02:00"), at("2026-03-01"));
        for text in ["2026-02-30", "26-03-01", "yesterday"] {
            assert!(parse_timestamp(text).is_err(), "{text}");
        }
    }
}
