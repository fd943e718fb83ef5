//! How Python prints a value, and the methods of its strings that minijinja lacks.

use minijinja::value::{Tuple, Value, ValueKind, from_args};
use minijinja::{Error, ErrorKind, State};

use crate::template::error::invalid;

const MAX_WIDTH: usize = 1 << 20;

/// Python's `str(value)`.
pub fn str(value: &Value) -> String {
    match as_float(value) {
        Some(number) => float(number),
        None => value.to_string(),
    }
}

pub fn as_float(value: &Value) -> Option<f64> {
    if value.kind() != ValueKind::Number || value.is_integer() {
        return None;
    }
    f64::try_from(value.clone()).ok()
}

/// The form matters in SQL, where `1e-05` is a DOUBLE and `0.00001` a DECIMAL.
fn float(number: f64) -> String {
    let shortest = format!("{number:?}").to_lowercase();
    let Some((digits, exponent)) = shortest.split_once('e') else {
        return shortest;
    };
    match exponent.strip_prefix('-') {
        Some(exponent) => format!("{digits}e-{exponent:0>2}"),
        None => format!("{digits}e+{exponent:0>2}"),
    }
}

pub fn call_method(
    state: &mut State,
    value: &Value,
    method: &str,
    arguments: &[Value],
) -> Result<Value, Error> {
    let own = match value.as_str() {
        Some(text) => string_method(text, method, arguments),
        None => Err(ErrorKind::UnknownMethod.into()),
    };
    match own {
        Err(error) if error.kind() == ErrorKind::UnknownMethod => {
            minijinja_contrib::pycompat::unknown_method_callback(state, value, method, arguments)
        }
        result => result,
    }
}

fn string_method(text: &str, method: &str, arguments: &[Value]) -> Result<Value, Error> {
    let one_text = || from_args::<(&str,)>(arguments).map(|(part,)| part);
    Ok(match method {
        "title" => title(text).into(),
        "casefold" => text.to_lowercase().into(),
        "removeprefix" => text.strip_prefix(one_text()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(one_text()?).unwrap_or(text).into(),
        "index" => match text.find(one_text()?) {
            Some(at) => text[..at].chars().count().into(),
            None => return Err(invalid("`index` did not find its text")),
        },
        "partition" | "rpartition" => partition(text, one_text()?, method == "rpartition"),
        "rsplit" => {
            let (separator, limit): (&str, Option<usize>) = from_args(arguments)?;
            let pieces = limit.map_or(usize::MAX, |limit| limit.saturating_add(1));
            let from_right: Vec<&str> = text.rsplitn(pieces, separator).collect();
            from_right.into_iter().rev().collect()
        }
        "zfill" | "ljust" | "rjust" | "center" => {
            let (width, fill): (usize, Option<char>) = from_args(arguments)?;
            pad(text, method, width, fill.unwrap_or(' '))?.into()
        }
        "format" if has_too_wide_field(text) => {
            return Err(invalid(format!(
                "`format` cannot pad to more than {MAX_WIDTH}"
            )));
        }
        _ => return Err(ErrorKind::UnknownMethod.into()),
    })
}

/// Whether a field such as `{:>9}` has a width past the limit. minijinja would allocate any.
fn has_too_wide_field(template: &str) -> bool {
    let without_literal_braces = template.replace("{{", "");
    let fields = without_literal_braces.split('{').skip(1);
    let mut numbers = fields
        .filter_map(|field| field.split_once(':'))
        .filter_map(|(_, format)| format.split_once('}'))
        .flat_map(|(format, _)| format.split(|ch: char| !ch.is_ascii_digit()));
    numbers.any(|digits| digits.parse::<usize>().is_ok_and(|width| width > MAX_WIDTH))
}

/// A word starts after any character that is not a letter.
fn title(text: &str) -> String {
    let mut titled = String::new();
    let mut is_in_word = false;
    for ch in text.chars() {
        if is_in_word {
            titled.extend(ch.to_lowercase());
        } else {
            titled.extend(ch.to_uppercase());
        }
        is_in_word = ch.is_lowercase() || ch.is_uppercase();
    }
    titled
}

fn partition(text: &str, separator: &str, from_right: bool) -> Value {
    let found = if from_right {
        text.rsplit_once(separator)
    } else {
        text.split_once(separator)
    };
    let parts = match found {
        Some((before, after)) => [before, separator, after],
        None if from_right => ["", "", text],
        None => [text, "", ""],
    };
    Tuple::from(parts.map(Value::from)).into()
}

pub fn pad(text: &str, method: &str, width: usize, fill: char) -> Result<String, Error> {
    if width > MAX_WIDTH {
        return Err(invalid(format!("`{method}` cannot pad to {width}")));
    }
    let lacking = width.saturating_sub(text.chars().count());
    let before = match method {
        "zfill" => {
            let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
            return Ok(format!("{sign}{}{digits}", "0".repeat(lacking)));
        }
        "ljust" => 0,
        "rjust" => lacking,
        // Python puts the odd character on the left only if the width is odd.
        _ => lacking / 2 + (lacking & width & 1),
    };
    let filled = |count: usize| fill.to_string().repeat(count);
    Ok(format!(
        "{}{text}{}",
        filled(before),
        filled(lacking - before)
    ))
}
