//! JSON as Python's `json.dumps` writes it.

use std::fmt::Write;

use minijinja::value::{Value, ValueKind};

use super::{decimal, text};
use crate::values::pairs;

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub sort_keys: bool,
    pub indent: Option<usize>,
}

pub fn dumps(value: &Value, style: Style) -> String {
    dump(value, style, 0)
}

fn dump(value: &Value, style: Style, depth: usize) -> String {
    let member = |value: &Value| dump(value, style, depth + 1);
    match value.kind() {
        ValueKind::None | ValueKind::Undefined => "null".to_owned(),
        ValueKind::Bool => value.is_true().to_string(),
        ValueKind::Number => text::str(value),
        ValueKind::Seq | ValueKind::Iterable => {
            let items = value.try_iter().into_iter().flatten();
            let items: Vec<String> = items.map(|item| member(&item)).collect();
            format!("[{}]", joined(&items, style, depth))
        }
        ValueKind::Map => {
            let mut entries = pairs(value);
            if style.sort_keys {
                entries.sort();
            }
            let entry = |(key, value): &(Value, Value)| {
                let key = key.as_str().map_or_else(|| member(key), str::to_owned);
                format!("{}: {}", string(&key), member(value))
            };
            let entries: Vec<String> = entries.iter().map(entry).collect();
            format!("{{{}}}", joined(&entries, style, depth))
        }
        _ if decimal::is_decimal(value) => text::str(&decimal::as_float(value)),
        _ => string(&value.to_string()),
    }
}

fn joined(members: &[String], style: Style, depth: usize) -> String {
    let Some(indent) = style.indent.filter(|_| !members.is_empty()) else {
        return members.join(", ");
    };
    let line = |depth: usize| format!("\n{}", " ".repeat(indent.min(64) * depth));
    let inner = line(depth + 1);
    format!(
        "{inner}{}{}",
        members.join(&format!(",{inner}")),
        line(depth)
    )
}

/// Python escapes all that is not ASCII.
fn string(text: &str) -> String {
    let mut escaped = String::new();
    for unit in serde_json::Value::from(text).to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            // Writing to a string cannot fail.
            _ => drop(write!(escaped, "\\u{unit:04x}")),
        }
    }
    escaped
}
