//! Small pieces of SQL that several plans need.

use crate::Value;

/// The names `prefix0`, `prefix1`, ….
pub(crate) fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}{index}")).collect()
}

/// Select items that call the expressions `prefix0`, `prefix1`, ….
pub(crate) fn named(prefix: &str, expressions: &[String]) -> Vec<String> {
    expressions
        .iter()
        .enumerate()
        .map(|(index, sql)| format!("{sql} AS {prefix}{index}"))
        .collect()
}

pub(crate) fn sql_of<'v>(values: impl IntoIterator<Item = &'v Value>) -> Vec<String> {
    values.into_iter().map(|value| value.sql.clone()).collect()
}

/// A condition that is true if any part of the key is NULL.
pub(crate) fn has_null<'v>(key: impl IntoIterator<Item = &'v Value>) -> String {
    let tests: Vec<String> = key
        .into_iter()
        .map(|part| format!("{} IS NULL", part.sql))
        .collect();
    format!("({})", tests.join(" OR "))
}

/// A native function takes one value, or several as a struct.
pub(crate) fn native_argument(values: &[&Value]) -> String {
    if let [only] = values {
        return only.sql.clone();
    }
    let fields: Vec<String> = values
        .iter()
        .enumerate()
        .map(|(at, value)| format!("v{at} := {}", value.sql))
        .collect();
    format!("struct_pack({})", fields.join(", "))
}
