//! A query's result, as the agate table that dbt gives for it.

use std::sync::Arc;

use chrono::{DateTime, NaiveDate};
use minijinja::value::{Enumerator, Object, ObjectRepr, Tuple, Value};
use minijinja::{Error, State, context};
use rowgate_constraints::{Answer, Cell};

use crate::template::error::unsupported;
use crate::template::python::datetime::{Duration, Timestamp, Zone};
use crate::template::python::{decimal, json, set};

/// What `load_result` gives.
pub fn result(answer: &Answer) -> Value {
    let zone = answer.time_zone.as_ref().and_then(|name| name.parse().ok());
    let zone = zone.map_or(Zone::utc(), Zone::named);
    let names: Arc<[String]> = answer.columns.as_slice().into();
    let rows: Vec<Vec<Value>> = answer
        .rows
        .iter()
        .map(|row| row.iter().map(|cell| flat_value(cell, zone)).collect())
        .collect();
    let column = |(at, name): (usize, &String)| {
        let values = rows.iter().map(|row| row[at].clone()).collect();
        Sequence::value(values, Arc::default(), context! { name, index => at })
    };
    let row = |row: &Vec<Value>| Sequence::value(row.clone(), Arc::clone(&names), context! {});
    let columns = names.iter().enumerate().map(column).collect();
    let listed: Vec<Value> = rows.iter().map(row).collect();
    let members = context! {
        columns => Sequence::value(columns, Arc::clone(&names), context! {}),
        column_names => tuple(names.iter().map(Value::from)),
        rows => Sequence::value(listed.clone(), Arc::default(), context! {}),
    };
    context! {
        response => context! { _message => "OK", code => (), rows_affected => () },
        table => Sequence::value(listed, Arc::default(), members),
        data => rows.into_iter().map(tuple).collect::<Value>(),
    }
}

fn tuple(items: impl IntoIterator<Item = Value>) -> Value {
    Tuple::new(items.into_iter().collect()).into()
}

/// dbt gives a list or a struct as its JSON.
fn flat_value(cell: &Cell, zone: Zone) -> Value {
    match cell {
        Cell::List(_) | Cell::Struct(_) => {
            json::dumps(&value(cell, zone), Default::default()).into()
        }
        _ => value(cell, zone),
    }
}

fn value(cell: &Cell, zone: Zone) -> Value {
    let time = |micros: i64| DateTime::from_timestamp_micros(micros).map(|time| time.naive_utc());
    let or_error = |time: Option<Timestamp>| {
        time.map_or_else(|| unsupported("an infinite date").into(), Value::from)
    };
    match cell {
        Cell::Null => ().into(),
        Cell::Boolean(flag) => (*flag).into(),
        Cell::Integer(number) => i64::try_from(*number).map_or((*number).into(), Value::from),
        Cell::Number(digits) => decimal::parse(digits),
        Cell::Text(text) => text.into(),
        Cell::Date(days) => or_error(NaiveDate::from_epoch_days(*days).map(Timestamp::of_date)),
        Cell::Timestamp(micros) => or_error(time(*micros).map(|time| Timestamp::new(time, None))),
        Cell::Instant(micros) => or_error(time(*micros).map(|utc| zone.at(utc))),
        Cell::Interval(micros) => Duration::of_micros(*micros as f64),
        Cell::List(items) => items.iter().map(|item| value(item, zone)).collect(),
        Cell::Struct(fields) => Value::from_pairs(
            fields
                .iter()
                .map(|(name, field)| (name, value(field, zone))),
        ),
    }
}

/// A table, a row, a column, or the list of a table's rows or columns.
#[derive(Debug)]
struct Sequence {
    items: Vec<Value>,
    /// The name of each item, if they have names.
    keys: Arc<[String]>,
    attributes: Value,
}

impl Sequence {
    fn value(items: Vec<Value>, keys: Arc<[String]>, attributes: Value) -> Value {
        Value::from_object(Self {
            items,
            keys,
            attributes,
        })
    }

    fn entries(&self) -> impl Iterator<Item = (Value, Value)> {
        self.keys
            .iter()
            .map(Value::from)
            .zip(self.items.iter().cloned())
    }
}

impl Object for Sequence {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let Some(name) = key.as_str() else {
            return self.items.get(key.as_usize()?).cloned();
        };
        match self.keys.iter().position(|own| own == name) {
            Some(at) => self.items.get(at).cloned(),
            None => self
                .attributes
                .get_attr(name)
                .ok()
                .filter(|found| !found.is_undefined()),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.items.len())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let items = self.items.iter().cloned();
        Ok(match (method, arguments) {
            ("values", []) => tuple(items),
            ("values_without_nulls", []) => tuple(items.filter(|item| !item.is_none())),
            ("values_distinct", []) => tuple(set::of(items).try_iter()?),
            ("keys", []) => tuple(self.keys.iter().map(Value::from)),
            ("items", []) => tuple(self.entries().map(|(key, item)| tuple([key, item]))),
            ("dict", []) => Value::from_pairs(self.entries()),
            ("get", [key, default @ ..]) => self.get_value(key).or(default.first().cloned()).into(),
            // Like `log`, these show nothing.
            ("print_table" | "print_csv" | "print_json" | "print_structure", _) => ().into(),
            _ => {
                return Err(unsupported(&format!(
                    "the method {method} of a query's result"
                )));
            }
        })
    }
}
