//! The type that YAML 1.1 gives a scalar without quotes. In 1.2, `no` and `12:30` are text and
//! `12E3` is a number.

use std::sync::LazyLock;

use chrono::{FixedOffset, NaiveDate, NaiveTime, SubsecRound};
use minijinja::Value;
use regex::Regex;
use rowgate_project::regex;
use rowgate_project::template::python::datetime::{Timestamp, Zone};

static INTEGER: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^[-+]?(?:0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(?::[0-5]?[0-9])*)$")
});
static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:(?:[-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*(?:[eE][-+][0-9]+)?|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]*)$",
    )
});
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^([0-9]{4}-[0-9]{1,2}-[0-9]{1,2})(?:[Tt]|[ \t]+)([0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)[ \t]*(?:(Z)|([-+])([0-9]{1,2})(?::([0-9]{2}))?)?$",
    )
});

pub fn resolve(text: &str) -> Value {
    match text {
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        "~" | "null" | "Null" | "NULL" => ().into(),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => f64::INFINITY.into(),
        "-.inf" | "-.Inf" | "-.INF" => f64::NEG_INFINITY.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ if !text
            .trim_start_matches(['+', '-', '.'])
            .starts_with(|ch: char| ch.is_ascii_digit()) =>
        {
            text.into()
        }
        _ => integer(text)
            .or_else(|| float(text))
            .or_else(|| timestamp(text))
            .unwrap_or(text.into()),
    }
}

/// The sign as a factor, and the digits without `_`.
fn split_sign(text: &str) -> (i8, String) {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (sign, text.trim_start_matches(['+', '-']).replace('_', ""))
}

fn integer(text: &str) -> Option<Value> {
    // Nearly every file has `version: 2`, which should not cost the compiling of a pattern.
    if let Ok(number) = text.parse::<i64>()
        && number.to_string() == text
    {
        return Some(number.into());
    }
    let (sign, digits) = split_sign(Some(text).filter(|text| INTEGER.is_match(text))?);
    let number = match digits.split_at_checked(2) {
        Some(("0b", bits)) => i128::from_str_radix(bits, 2).ok()?,
        Some(("0x", hex)) => i128::from_str_radix(hex, 16).ok()?,
        _ if digits.starts_with('0') => i128::from_str_radix(&digits, 8).ok()?,
        _ => digits.split(':').try_fold(0_i128, |total, part| {
            total.checked_mul(60)?.checked_add(part.parse().ok()?)
        })?,
    };
    Some((i128::from(sign) * number).into())
}

fn float(text: &str) -> Option<Value> {
    let (sign, digits) = split_sign(Some(text).filter(|text| FLOAT.is_match(text))?);
    let mut parts = digits.split(':');
    let number = parts.try_fold(0.0, |total, part| {
        Some(total * 60.0 + part.parse::<f64>().ok()?)
    })?;
    Some((f64::from(sign) * number).into())
}

fn timestamp(text: &str) -> Option<Value> {
    if text.len() == "2026-01-31".len() {
        let date: NaiveDate = text.parse().ok()?;
        return (date.to_string() == text).then(|| Timestamp::of_date(date).into());
    }
    let parts = TIMESTAMP.captures(text)?;
    let date: NaiveDate = parts[1].parse().ok()?;
    let time: NaiveTime = parts[2].parse().ok()?;
    let number = |at: usize| {
        parts
            .get(at)
            .and_then(|digits| digits.as_str().parse().ok())
            .unwrap_or(0)
    };
    let zone = match parts.get(3).or(parts.get(4)).map(|sign| sign.as_str()) {
        None => None,
        Some(sign) => {
            let seconds: i32 = number(5) * 3600 + number(6) * 60;
            FixedOffset::east_opt(if sign == "-" { -seconds } else { seconds }).map(Zone::fixed)
        }
    };
    Some(Timestamp::new(date.and_time(time.trunc_subsecs(6)), zone).into())
}
