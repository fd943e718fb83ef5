//! Counts a key's repeats: natively where bytes decide equality, and otherwise with an explicit `GROUP BY`, which alone
//! honours collations on every version.

use super::scans::{Input, Scans, named, sql_of};
use crate::{Check, Relation, Value};

/// SQL for each count. The `null_` counts are the part of the others that comes from keys with a NULL in them.
#[derive(Clone)]
pub struct KeyCounts {
    pub rows: String,
    pub distinct_keys: String,
    pub repeated_rows: String,
    pub repeated_keys: String,
    pub null_rows: String,
    pub null_keys: String,
    pub null_repeated_rows: String,
    /// From a native count: the hashes of the repeated keys, or of some hundreds of them.
    pub hashes: Option<String>,
}

impl KeyCounts {
    /// `count` gets each count's field in the native result, and its aggregate over a row for each key.
    fn from_fn(mut count: impl FnMut(&str, &str) -> String) -> Self {
        Self {
            rows: count("row_count", "sum(__rows)"),
            distinct_keys: count("distinct_keys", "count(*)"),
            repeated_rows: count("repeated_rows", "sum(CASE WHEN __rows > 1 THEN __rows END)"),
            repeated_keys: count("repeated_keys", "count_if(__rows > 1)"),
            null_rows: count("null_rows", "sum(CASE WHEN __has_null THEN __rows END)"),
            null_keys: count("null_keys", "count_if(__has_null)"),
            null_repeated_rows: count("null_repeated_rows", "sum(CASE WHEN __has_null AND __rows > 1 THEN __rows END)"),
            hashes: None,
        }
    }
}

/// Keys in different `groups` are different keys, but a NULL group does not make a NULL key.
pub fn counts<'a>(
    scans: &mut Scans<'a>,
    relation: &'a Relation,
    key: &[Value],
    filter: Option<&str>,
    groups: &[Value],
) -> KeyCounts {
    let rows = scans.rows(relation, filter);
    if let Some(known) = scans.counted_keys.get(&(rows, sql_of(key), sql_of(groups))).filter(|_| !scans.in_groups) {
        return known.clone();
    }
    let native = match groups {
        [] => scans.kernel("rowgate_key_counts", &key.iter().collect::<Vec<_>>()),
        _ => grouped_kernel(scans, "rowgate_grouped_key_counts", key, groups),
    };
    if let Some(kernel) = native {
        let input = scans.shared(relation, filter, &[]);
        let counts = scans.measure(&input, input.filtered(&kernel));
        let field = |name: &str| format!("{counts}.{name}");
        return KeyCounts { hashes: Some(field("hashes")), ..KeyCounts::from_fn(|name, _| field(name)) };
    }
    let list =
        [named("__group", &sql_of(groups)), vec![format!("count(*) AS __rows, {} AS __has_null", has_null(key))]];
    let from = format!(
        "(SELECT {} FROM {} GROUP BY {}) AS __keys",
        list.concat().join(", "),
        scans.rows(relation, filter),
        sql_of(groups.iter().chain(key)).join(", ")
    );
    let input = Input { groups: (0..groups.len()).map(|index| format!("__group{index}")).collect(), ..Input::of(from) };
    over_each_key(scans, &input)
}

fn grouped_kernel(scans: &Scans, name: &str, key: &[Value], groups: &[Value]) -> Option<String> {
    let key_parts = Value::new(key.len().to_string(), "INTEGER");
    scans.kernel(name, &[&key_parts].into_iter().chain(key).chain(groups).collect::<Vec<_>>())
}

/// If a kernel suits: an input with a row for each set of counts that the check's groups have, which says in how many
/// it has `occurrences`.
pub fn tallies<'a>(check: &Check<'a>, key: &[Value], scans: &mut Scans<'a>) -> Option<(Input, KeyCounts)> {
    let kernel = grouped_kernel(scans, "rowgate_group_tallies", key, &check.groups)?;
    let rows = scans.rows(check.subject.relation, check.filter().as_deref());
    let from = format!("(SELECT unnest({kernel}, recursive := true) FROM {rows}) AS __tallies");
    Some((Input::of(from), KeyCounts::from_fn(|name, _| name.to_owned())))
}

/// The counts over an input that has `__rows` and `__has_null` for each key.
pub fn over_each_key(scans: &mut Scans, input: &Input) -> KeyCounts {
    KeyCounts::from_fn(|_, aggregate| scans.measure(input, format!("coalesce({aggregate}, 0)")))
}

pub fn has_null<'v>(key: impl IntoIterator<Item = &'v Value>) -> String {
    format!("({})", key.into_iter().map(|part| format!("{} IS NULL", part.sql)).collect::<Vec<_>>().join(" OR "))
}
