//! Python's binary operators. minijinja's know nothing of dates, decimals, sets or `%` on a string.

use std::cmp::Ordering;

use chrono::TimeDelta;
use minijinja::value::{Value, ValueKind};
use minijinja::{Error, State, context};

use super::datetime::{Duration, Timestamp};
use super::decimal::{self, Decimal};
use super::set::Set;
use super::text;
use crate::template::error::{at_caller, invalid};
use crate::template::objects::unknown::{is_unknown, unknown};

/// The function that a template is rewritten to call for each operator.
pub const APPLY: &str = "__operator";

pub fn apply(state: &mut State, left: Value, operator: &str, right: Value) -> Result<Value, Error> {
    if let Some(holds) = comparison(operator) {
        return compare(&left, operator, &right).map(|order| holds(order).into());
    }
    if operator == "~" {
        let text = state.format(left)? + &state.format(right)?;
        return Ok(text.into());
    }
    if is_unknown(&left) || is_unknown(&right) {
        return Ok(unknown());
    }
    if let Some(result) = on_times(&left, operator, &right) {
        return result;
    }
    if let Some((one, other)) = as_decimals(&left, &right) {
        return on_decimals(one, operator, other);
    }
    match (operator, left.as_str(), right.as_str()) {
        ("+", Some(one), Some(other)) => Ok([one, other].concat().into()),
        ("%", Some(template), _) => {
            let values = if right.is_tuple() {
                right.try_iter()?.collect()
            } else {
                vec![right]
            };
            let mut arguments = vec![Value::from(template)];
            arguments.extend(values.iter().map(decimal::as_float));
            // The filter counts a field's width as steps before it allocates the text.
            state.apply_filter("format", &arguments)
        }
        ("-", ..) if left.downcast_object_ref::<Set>().is_some() => {
            left.call_method(state, "difference", &[right])
        }
        _ => state
            .env()
            .compile_expression_owned(format!("left {operator} right"))
            .and_then(|built_in| built_in.eval(context! { left, right }))
            .map_err(|error| at_caller(&error)),
    }
}

/// The test of an ordering that the operator stands for, if it compares.
fn comparison(operator: &str) -> Option<fn(Ordering) -> bool> {
    Some(match operator {
        "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return None,
    })
}

fn compare(left: &Value, operator: &str, right: &Value) -> Result<Ordering, Error> {
    if let Some((one, other)) = as_decimals(left, right) {
        return Ok(one.cmp(&other));
    }
    if ["==", "!="].contains(&operator) {
        return Ok(if left == right {
            Ordering::Equal
        } else {
            Ordering::Less
        });
    }
    let family = |value: &Value| match value.kind() {
        ValueKind::Bool => ValueKind::Number,
        ValueKind::Iterable => ValueKind::Seq,
        kind => kind,
    };
    // minijinja would order them by their kinds, so that '5' > 10.
    if family(left) != family(right) && !is_unknown(left) && !is_unknown(right) {
        let (one, other) = (left.kind(), right.kind());
        return Err(invalid(format!(
            "`{operator}` cannot compare {one} with {other}"
        )));
    }
    Ok(left.cmp(right))
}

/// Both as decimals, if both are numbers and one is a decimal.
fn as_decimals(
    left: &Value,
    right: &Value,
) -> Option<(rust_decimal::Decimal, rust_decimal::Decimal)> {
    if !decimal::is_decimal(left) && !decimal::is_decimal(right) {
        return None;
    }
    decimal::of(left).zip(decimal::of(right))
}

fn on_decimals(
    one: rust_decimal::Decimal,
    operator: &str,
    other: rust_decimal::Decimal,
) -> Result<Value, Error> {
    let result = match operator {
        "+" => one.checked_add(other),
        "-" => one.checked_sub(other),
        "*" => one.checked_mul(other),
        "/" => one.checked_div(other).map(|quotient| {
            // Python keeps no more zeros than the dividend has beyond the divisor.
            let mut quotient = quotient.normalize();
            quotient.rescale(
                quotient
                    .scale()
                    .max(one.scale().saturating_sub(other.scale())),
            );
            quotient
        }),
        "//" => one.checked_div(other).map(|quotient| quotient.trunc()),
        _ => one.checked_rem(other),
    };
    let result = result.ok_or_else(|| invalid(format!("`{operator}` has no result here")))?;
    Ok(Value::from_object(Decimal(result)))
}

fn on_times(left: &Value, operator: &str, right: &Value) -> Option<Result<Value, Error>> {
    let time = |value: &Value| value.downcast_object_ref::<Timestamp>().copied();
    let duration = |value: &Value| value.downcast_object_ref::<Duration>().copied();
    let is_reversed = match operator {
        "+" => duration(left).is_some() && time(right).is_some(),
        "*" => left.is_number() && duration(right).is_some(),
        _ => false,
    };
    if is_reversed {
        return on_times(right, operator, left);
    }
    if let (Some(one), "-", Some(other)) = (time(left), operator, time(right)) {
        return Some(Ok(Value::from_object(Duration(
            one.position() - other.position(),
        ))));
    }
    if let (Some(start), Some(by)) = (time(left), duration(right)) {
        let by = if start.is_date {
            TimeDelta::days(by.days())
        } else {
            by.0
        };
        return match operator {
            "+" => Some(start.shifted(by).map(Value::from)),
            "-" => Some(start.shifted(-by).map(Value::from)),
            _ => None,
        };
    }
    let one = duration(left)?.micros() as f64;
    let other = duration(right).map(|other| other.micros() as f64);
    let factor = || text::as_float(right).or(right.as_i64().map(|whole| whole as f64));
    Some(Ok(match (operator, other) {
        ("+", Some(other)) => Duration::of_micros(one + other),
        ("-", Some(other)) => Duration::of_micros(one - other),
        ("/", Some(other)) => (one / other).into(),
        ("*", None) => Duration::of_micros(one * factor()?),
        ("/", None) => Duration::of_micros(one / factor()?),
        _ => return None,
    }))
}
