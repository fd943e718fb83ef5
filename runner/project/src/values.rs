//! Reads the lists and maps that templates and YAML files give.

use minijinja::value::{Value, ValueKind};

/// The items of a list, or a single value, as text. Blank ones are left out.
pub fn texts(value: &Value) -> Vec<String> {
    members(value)
        .iter()
        .map(|member| member.to_string().trim().to_owned())
        .filter(|text| !text.is_empty())
        .collect()
}

/// The items of a list, or a single value. `none` is left out.
pub fn members(value: &Value) -> Vec<Value> {
    let mut members: Vec<Value> = match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => value.try_iter().into_iter().flatten().collect(),
        _ => vec![value.clone()],
    };
    members.retain(|member| !member.is_none());
    members
}

/// The entries of a map. Any other value has none.
pub fn pairs(value: &Value) -> Vec<(Value, Value)> {
    if value.kind() != ValueKind::Map {
        return Vec::new();
    }
    let Ok(keys) = value.try_iter() else {
        return Vec::new();
    };
    keys.map(|key| (key.clone(), value.get_item(&key).unwrap_or_default()))
        .collect()
}

/// As [`pairs`], with each key as text.
pub fn named_pairs(value: &Value) -> Vec<(String, Value)> {
    let entries = pairs(value).into_iter();
    entries
        .map(|(name, value)| (name.to_string(), value))
        .collect()
}
