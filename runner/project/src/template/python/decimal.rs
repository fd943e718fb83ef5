//! Python's `Decimal`, which is what dbt makes of every fraction that a query returns.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use minijinja::value::{DynObject, Object, ObjectRepr, Value, ValueKind};

#[derive(Debug)]
pub struct Decimal(pub rust_decimal::Decimal);

/// The number that the digits spell. One that no decimal holds becomes a float.
pub fn parse(digits: &str) -> Value {
    match rust_decimal::Decimal::from_str_exact(digits) {
        Ok(number) => Value::from_object(Decimal(number)),
        Err(_) => digits.parse::<f64>().map_or(digits.into(), Value::from),
    }
}

pub fn is_decimal(value: &Value) -> bool {
    value.downcast_object_ref::<Decimal>().is_some()
}

/// Any number as a decimal.
pub fn of(value: &Value) -> Option<rust_decimal::Decimal> {
    match value.downcast_object_ref::<Decimal>() {
        Some(number) => Some(number.0),
        None if value.kind() == ValueKind::Number => value.to_string().parse().ok(),
        None => None,
    }
}

/// A decimal as a float, and anything else as it is.
pub fn as_float(value: &Value) -> Value {
    if !is_decimal(value) {
        return value.clone();
    }
    value.to_string().parse::<f64>().unwrap_or(f64::NAN).into()
}

impl Object for Decimal {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        !self.0.is_zero()
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.0.cmp(&other.downcast_ref::<Self>()?.0))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}
