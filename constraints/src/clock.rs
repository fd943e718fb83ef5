//! Converts between instants and timestamps that have no time zone, and notes that a verdict rests
//! on having done so.

use std::cell::Cell;

use crate::{Class, Dialect, Result, Value};

/// A time of day that is followed by `Z`, an offset or a zone's name.
const ENDS_IN_ZONE: &str = "(?s).*:[0-9.]+ *([Zz] *|[+-][0-9].*|[A-Za-z]{3}.*)";

/// The zone in which timestamps that have none are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Session,
    Utc,
}

pub struct Clock<'a> {
    zone: Zone,
    dialect: &'a dyn Dialect,
    is_used: Cell<bool>,
}

impl<'a> Clock<'a> {
    pub fn new(zone: Zone, dialect: &'a dyn Dialect) -> Self {
        Self {
            zone,
            dialect,
            is_used: Cell::new(false),
        }
    }

    /// Whether another zone could give another verdict.
    pub fn is_used(&self) -> bool {
        self.is_used.get()
    }

    /// The time that the zone's clocks show at an instant.
    pub fn local_time(&self, instant: &str) -> Value {
        self.convert(instant, "TIMESTAMP")
    }

    /// The instant at which the zone's clocks show a time.
    pub fn instant(&self, local_time: &str) -> Value {
        self.convert(
            &format!("CAST({local_time} AS TIMESTAMP)"),
            self.dialect.instant_type(),
        )
    }

    /// As [`Self::instant`], for a string, and in a type that may have nanoseconds.
    pub fn instant_of_text(&self, string: &str, sql_type: &str) -> String {
        let instant = self.instant(string).cast(sql_type).sql;
        if self.zone == Zone::Session {
            string.to_owned()
        } else {
            instant
        }
    }

    fn convert(&self, sql: &str, sql_type: &str) -> Value {
        self.is_used.set(true);
        let converted = match self.zone {
            Zone::Session => format!("CAST({sql} AS {sql_type})"),
            Zone::Utc => self.dialect.at_utc(sql),
        };
        Value::new(converted, sql_type)
    }

    /// An instant in a form to which days and months are added by this zone's calendar.
    pub fn on_calendar(&self, instant: Value) -> Value {
        let local_time = self.local_time(&instant.sql);
        if self.zone == Zone::Session {
            instant
        } else {
            local_time
        }
    }

    /// The value as text, which for an instant shows the zone's time and offset.
    pub fn text_form(&self, value: &Value) -> Result<Value> {
        if !value.has_time_zone() {
            return self.dialect.text_form(value);
        }
        let local_time = self.local_time(&value.sql).text(self.dialect);
        match self.zone {
            Zone::Session => self.dialect.text_form(value),
            Zone::Utc => Ok(Value {
                sql: self.dialect.operator(&local_time.sql, "||", "'+00'"),
                ..local_time
            }),
        }
    }

    /// Two values in forms that compare with no further conversion between zones.
    pub fn aligned(&self, left: Value, right: Value) -> (Value, Value) {
        let as_instant = |value: Value, other: &Value| {
            let needs_zone =
                value.class.is_temporal() && !value.has_time_zone() && other.has_time_zone();
            if needs_zone {
                self.instant(&value.sql).cast(&other.sql_type)
            } else {
                value
            }
        };
        let left = as_instant(left, &right);
        let right = as_instant(right, &left);
        (left, right)
    }

    /// A `timestamp` that the session read from `text`, as this zone would have read it.
    pub fn reread(&self, timestamp: Value, text: &str, may_mix_forms: bool) -> Result<Value> {
        if timestamp.class != Class::Timestamp {
            return Ok(timestamp);
        }
        self.is_used.set(self.is_used() || may_mix_forms);
        if self.zone == Zone::Session {
            return Ok(timestamp);
        }
        let (with_zone, without_zone) = if timestamp.has_time_zone() {
            (
                timestamp.sql.clone(),
                self.instant(&timestamp.sql).cast(&timestamp.sql_type).sql,
            )
        } else {
            let local_time = self.local_time(&timestamp.cast(self.dialect.instant_type()).sql);
            (
                local_time.cast(&timestamp.sql_type).sql,
                timestamp.sql.clone(),
            )
        };
        let has_zone = self.dialect.matches(text, ENDS_IN_ZONE)?;
        Ok(Value {
            sql: format!("CASE WHEN {has_zone} THEN {with_zone} ELSE {without_zone} END"),
            ..timestamp
        })
    }
}
