//! Python's `date`, `datetime` and `timedelta`, and the time zones of `pytz`.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::sync::Arc;

use chrono::{
    Datelike, FixedOffset, Local, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone,
    Timelike,
};
use chrono_tz::Tz;
use minijinja::value::{DynObject, Object, ObjectRepr, Tuple, Value};
use minijinja::{Error, ErrorKind, State};

use crate::template::arguments::CallArguments;
use crate::template::error::invalid;

const MICROS_IN_DAY: i64 = 86_400_000_000;

/// A `datetime`, or a `date` as its midnight.
#[derive(Debug, Clone, Copy)]
pub struct Timestamp {
    pub local: NaiveDateTime,
    pub zone: Option<Zone>,
    pub is_date: bool,
}

/// As in pytz, a zone carries one offset, which only `localize` and `astimezone` choose anew.
#[derive(Debug, Clone, Copy)]
pub struct Zone {
    pub named: Option<Tz>,
    pub offset: FixedOffset,
}

#[derive(Debug, Clone, Copy)]
pub struct Duration(pub TimeDelta);

pub fn out_of_range() -> Error {
    invalid("this date or time is out of range")
}

impl Zone {
    pub fn utc() -> Self {
        Self::named(Tz::UTC)
    }

    /// With the zone's first offset in history, to the minute, which is what pytz starts with.
    pub fn named(zone: Tz) -> Self {
        let first = zone.offset_from_utc_datetime(&NaiveDateTime::MIN).fix();
        let minutes = (first.local_minus_utc() + 30).div_euclid(60);
        Self {
            named: Some(zone),
            offset: FixedOffset::east_opt(minutes * 60).unwrap_or(first),
        }
    }

    pub fn fixed(offset: FixedOffset) -> Self {
        Self {
            named: None,
            offset,
        }
    }

    pub fn of(value: Option<Value>) -> Result<Option<Self>, Error> {
        let zone = |value: Value| value.downcast_object_ref::<Self>().copied();
        value
            .map(|value| zone(value).ok_or_else(|| invalid("this is not a time zone")))
            .transpose()
    }

    /// The time in this zone at an instant in UTC.
    pub fn at(self, utc: NaiveDateTime) -> Timestamp {
        let offset = match self.named {
            Some(zone) => zone.offset_from_utc_datetime(&utc).fix(),
            None => self.offset,
        };
        Timestamp::new(
            utc.checked_add_offset(offset).unwrap_or(utc),
            Some(Self { offset, ..self }),
        )
    }

    /// A time that the clocks skip or repeat is taken as standard time.
    fn localize(self, local: NaiveDateTime) -> Timestamp {
        let offset_at = |zone: Tz, local| zone.offset_from_local_datetime(&local).latest();
        let offset = self.named.and_then(|zone| {
            offset_at(zone, local)
                .or_else(|| offset_at(zone, local.checked_sub_signed(TimeDelta::days(1))?))
        });
        let offset = offset.map_or(self.offset, |offset| offset.fix());
        Timestamp::new(local, Some(Self { offset, ..self }))
    }
}

impl Object for Zone {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        (key.as_str()? == "zone").then_some(self.named?.name().into())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let time = arguments
            .first()
            .and_then(Value::downcast_object_ref::<Timestamp>);
        match (method, time) {
            ("localize", Some(time)) => Ok(self.localize(time.local).into()),
            ("normalize", Some(time)) => Ok(self.at(time.utc()).into()),
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        match self.named {
            Some(zone) => f.write_str(zone.name()),
            None if self.offset.local_minus_utc() == 0 => f.write_str("UTC"),
            None => write!(f, "UTC{}", self.offset),
        }
    }
}

impl From<Timestamp> for Value {
    fn from(time: Timestamp) -> Self {
        Self::from_object(time)
    }
}

impl Timestamp {
    pub fn new(local: NaiveDateTime, zone: Option<Zone>) -> Self {
        Self {
            local,
            zone,
            is_date: false,
        }
    }

    pub fn of_date(date: NaiveDate) -> Self {
        Self {
            is_date: true,
            ..Self::new(date.and_time(NaiveTime::MIN), None)
        }
    }

    /// From arguments named as `datetime()` names them. Those that are left out are `self`'s.
    pub fn replaced(self, given: &CallArguments) -> Result<Self, Error> {
        let part = |position: usize, name: &str, own: u32| {
            u32::try_from(given.integer(position, name, own.into())?).map_err(|_| out_of_range())
        };
        let own = self.local;
        let year = part(0, "year", own.year().unsigned_abs())?.cast_signed();
        let date = NaiveDate::from_ymd_opt(
            year,
            part(1, "month", own.month())?,
            part(2, "day", own.day())?,
        );
        let time = NaiveTime::from_hms_micro_opt(
            part(3, "hour", own.hour())?,
            part(4, "minute", own.minute())?,
            part(5, "second", own.second())?,
            part(6, "microsecond", own.nanosecond() / 1000)?,
        );
        let (date, time) = date.zip(time).ok_or_else(out_of_range)?;
        let zone = match given.get(7, "tzinfo") {
            Some(_) => Zone::of(given.optional(7, "tzinfo"))?,
            None => self.zone,
        };
        Ok(Self {
            local: date.and_time(time),
            zone,
            ..self
        })
    }

    /// The instant in UTC. A time with no zone is on the machine's clock.
    pub fn utc(self) -> NaiveDateTime {
        let offset = match self.zone {
            Some(zone) => Some(zone.offset),
            None => Local.offset_from_local_datetime(&self.local).earliest(),
        };
        offset
            .and_then(|offset| self.local.checked_sub_offset(offset))
            .unwrap_or(self.local)
    }

    /// What it is compared and subtracted by.
    pub fn position(self) -> NaiveDateTime {
        match self.zone {
            Some(_) => self.utc(),
            None => self.local,
        }
    }

    pub fn shifted(self, by: TimeDelta) -> Result<Self, Error> {
        let local = self.local.checked_add_signed(by).ok_or_else(out_of_range)?;
        Ok(Self { local, ..self })
    }

    fn iso_format(self, separator: &str) -> String {
        let mut text = self.local.date().to_string();
        if self.is_date {
            return text;
        }
        let has_fraction = self.local.nanosecond() >= 1000;
        let time = self
            .local
            .format(if has_fraction { "%T%.6f" } else { "%T" });
        let offset = self.zone.map(|zone| zone.offset.to_string());
        text += &format!("{separator}{time}{}", offset.unwrap_or_default());
        text
    }

    fn strftime(self, format: &str) -> Result<String, Error> {
        let convert = |piece: &str| {
            let zone = self.zone.unwrap_or(Zone::utc());
            let name = match zone.named {
                Some(named) => named.offset_from_utc_datetime(&self.utc()).to_string(),
                None => Value::from_object(zone).to_string(),
            };
            let (name, offset) = match self.zone {
                Some(_) => (name, zone.offset.to_string().replace(':', "")),
                None => Default::default(),
            };
            piece
                .replace("%f", "%6f")
                .replace("%Z", &name)
                .replace("%z", &offset)
        };
        let pieces: Vec<String> = format.split("%%").map(convert).collect();
        let mut text = String::new();
        write!(text, "{}", self.local.format(&pieces.join("%%")))
            .map_err(|_| invalid(format!("`{format}` is not a format for a time")))?;
        Ok(text)
    }
}

impl Object for Timestamp {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let local = self.local;
        Some(match key.as_str()? {
            "year" => local.year().into(),
            "month" => local.month().into(),
            "day" => local.day().into(),
            _ if self.is_date => return None,
            "hour" => local.hour().into(),
            "minute" => local.minute().into(),
            "second" => local.second().into(),
            "microsecond" => (local.nanosecond() / 1000).into(),
            "tzinfo" => self.zone.map(Value::from_object).into(),
            _ => return None,
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let given = CallArguments::of(arguments);
        let local = self.local;
        let weekday = local.weekday().number_from_monday();
        Ok(match method {
            "strftime" => self.strftime(&given.text(0, "format")?)?.into(),
            "isoformat" if arguments.is_empty() => self.iso_format("T").into(),
            "isoformat" if given.named.is_empty() => self.iso_format(&given.text(0, "sep")?).into(),
            "date" => Self::of_date(local.date()).into(),
            "replace" => self.replaced(&given)?.into(),
            "weekday" => (weekday - 1).into(),
            "isoweekday" => weekday.into(),
            "isocalendar" => {
                let week = local.iso_week();
                Tuple::from([week.year().into(), week.week().into(), Value::from(weekday)]).into()
            }
            "toordinal" => local.num_days_from_ce().into(),
            "timestamp" => (self.utc().and_utc().timestamp_micros() as f64 / 1e6).into(),
            "astimezone" => {
                let own_zone = Zone::fixed(Local.offset_from_utc_datetime(&self.utc()));
                let zone = Zone::of(given.optional(0, "tz"))?.unwrap_or(own_zone);
                zone.at(self.utc()).into()
            }
            _ => return Err(ErrorKind::UnknownMethod.into()),
        })
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(
            self.position()
                .cmp(&other.downcast_ref::<Self>()?.position()),
        )
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iso_format(" "))
    }
}

impl Duration {
    pub fn of_micros(micros: f64) -> Value {
        Value::from_object(Self(TimeDelta::microseconds(
            micros.round_ties_even() as i64
        )))
    }

    pub fn micros(self) -> i64 {
        self.0.num_microseconds().unwrap_or(i64::MAX)
    }

    /// Rounded down, so that the rest is never negative.
    pub fn days(self) -> i64 {
        self.micros().div_euclid(MICROS_IN_DAY)
    }

    fn rest(self) -> i64 {
        self.micros().rem_euclid(MICROS_IN_DAY)
    }
}

impl Object for Duration {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        !self.0.is_zero()
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "days" => self.days().into(),
            "seconds" => (self.rest() / 1_000_000).into(),
            "microseconds" => (self.rest() % 1_000_000).into(),
            _ => return None,
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        _: &[Value],
    ) -> Result<Value, Error> {
        match method {
            "total_seconds" => Ok((self.micros() as f64 / 1e6).into()),
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.0.cmp(&other.downcast_ref::<Self>()?.0))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        match self.days() {
            0 => {}
            days @ (1 | -1) => write!(f, "{days} day, ")?,
            days => write!(f, "{days} days, ")?,
        }
        let (seconds, micros) = (self.rest() / 1_000_000, self.rest() % 1_000_000);
        write!(
            f,
            "{}:{:02}:{:02}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        )?;
        if micros > 0 {
            write!(f, ".{micros:06}")?;
        }
        Ok(())
    }
}
