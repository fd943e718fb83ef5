//! The UTC windows of a microbatch model.

use std::ops::Range;

use chrono::{
    DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike,
};

/// Where a query holds these, it is run once for each window, with that window's bounds in their place.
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

    /// The start of the window that holds `moment`.
    fn floor(self, moment: NaiveDateTime) -> NaiveDateTime {
        let midnight = moment.date().and_time(NaiveTime::MIN);
        match self {
            Self::Hour => midnight + TimeDelta::hours(moment.hour().into()),
            Self::Day => midnight,
            Self::Month => midnight - TimeDelta::days(moment.day0().into()),
            Self::Year => midnight - TimeDelta::days(moment.ordinal0().into()),
        }
    }

    /// The start of the window that is `windows` after the one that starts at `start`.
    fn shift(self, start: NaiveDateTime, windows: i64) -> Option<NaiveDateTime> {
        let months = |each: u32| {
            Some(Months::new(
                u32::try_from(windows.abs()).ok()?.checked_mul(each)?,
            ))
        };
        let by_months = |months| {
            if windows < 0 {
                start.checked_sub_months(months)
            } else {
                start.checked_add_months(months)
            }
        };
        match self {
            Self::Hour => start.checked_add_signed(TimeDelta::try_hours(windows)?),
            Self::Day => start.checked_add_signed(TimeDelta::try_days(windows)?),
            Self::Month => by_months(months(1)?),
            Self::Year => by_months(months(12)?),
        }
    }

    fn next(self, moment: NaiveDateTime) -> NaiveDateTime {
        self.shift(self.floor(moment), 1)
            .unwrap_or(NaiveDateTime::MAX)
    }

    /// The whole windows that `span` touches.
    pub fn covering(self, span: Range<NaiveDateTime>) -> Range<NaiveDateTime> {
        self.floor(span.start)..if self.floor(span.end) == span.end {
            span.end
        } else {
            self.next(span.end)
        }
    }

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
    /// What a run at `now` loads. `last_run` reaches further back than the lookback if runs were missed or refused.
    pub fn due(
        &self,
        now: NaiveDateTime,
        is_incremental: bool,
        last_run: Option<NaiveDateTime>,
    ) -> Range<NaiveDateTime> {
        let recent = self
            .size
            .shift(self.size.floor(now), -i64::from(self.lookback))
            .unwrap_or(self.begin);
        let start = if is_incremental {
            last_run
                .map_or(recent, |last| last.min(recent))
                .max(self.begin)
        } else {
            self.begin
        };
        self.size.floor(start)..self.size.next(now)
    }
}

/// Reads a date or a time, in UTC unless it has an offset.
pub fn parse_timestamp(text: &str) -> Result<NaiveDateTime, String> {
    let iso = text.trim().replacen(' ', "T", 1);
    (iso.parse::<NaiveDate>()
        .map(|date| date.and_time(NaiveTime::MIN)))
    .or_else(|_| iso.parse())
    .or_else(|_| NaiveDateTime::parse_from_str(&iso, "%Y-%m-%dT%H:%M"))
    .or_else(|_| {
        iso.parse::<DateTime<chrono::Utc>>()
            .map(|moment| moment.naive_utc())
    })
    .ok()
    .filter(|moment| (1000..=9998).contains(&moment.year()))
    .ok_or_else(|| {
        format!("`{text}` is not a date such as 2026-03-01 or a time such as 2026-03-01 12:00:00")
    })
}
