//! Counts a key's repeats: natively where bytes decide equality, and otherwise with an explicit
//! `GROUP BY`, which alone honours collations on every version.

use super::key_counts::KeyCounts;
use super::scans::{Input, Scans};
use crate::sql::{has_null, named, numbered, sql_of};
use crate::{Check, Relation, Value};

/// Keys in different `groups` are different keys, but a NULL group does not make a NULL key.
pub fn counts<'a>(
    scans: &mut Scans<'a>,
    relation: &'a Relation,
    key: &[Value],
    filter: Option<&str>,
    groups: &[Value],
) -> KeyCounts {
    let rows = scans.rows(relation, filter);
    let known = scans
        .counted_keys
        .get(&(rows.clone(), sql_of(key), sql_of(groups)));
    if let Some(known) = known.filter(|_| !scans.in_groups) {
        return known.clone();
    }
    let native = match groups {
        [] => scans.kernel("rowgate_key_counts", &key.iter().collect::<Vec<_>>()),
        _ => grouped_kernel(scans, "rowgate_grouped_key_counts", key, groups),
    };
    if let Some(kernel) = native {
        let input = scans.shared(relation, filter, &[]);
        let counts = scans.aggregate(&input, &kernel);
        let field = |name: &str| format!("{counts}.{name}");
        return KeyCounts {
            hashes: Some(field("hashes")),
            ..KeyCounts::from_fn(|name, _| field(name))
        };
    }
    let each_key = rows
        .list(named("__group", &sql_of(groups)))
        .list([
            "count(*) AS __rows".to_owned(),
            format!("{} AS __has_null", has_null(key)),
        ])
        .group_by(sql_of(groups.iter().chain(key)));
    let input = scans
        .input(relation, each_key.nested("__keys"))
        .grouped_by(numbered("__group", groups.len()));
    over_each_key(scans, &input)
}

fn grouped_kernel(scans: &Scans, name: &str, key: &[Value], groups: &[Value]) -> Option<String> {
    let key_parts = Value::new(key.len().to_string(), "INTEGER");
    scans.kernel(
        name,
        &[&key_parts]
            .into_iter()
            .chain(key)
            .chain(groups)
            .collect::<Vec<_>>(),
    )
}

/// Counts the key in each of the check's groups natively, or gives `None` if no kernel suits it.
/// Groups with equal counts share a row of the input, whose `occurrences` says how many they are.
pub fn tallies<'a>(
    check: &Check<'a>,
    key: &[Value],
    scans: &mut Scans<'a>,
) -> Option<(Input, KeyCounts)> {
    let kernel = grouped_kernel(scans, "rowgate_group_tallies", key, &check.groups)?;
    let tallies = scans
        .judged_rows(check)
        .list([format!("unnest({kernel}, recursive := true)")]);
    Some((
        scans.input(check.subject.relation, tallies.nested("__tallies")),
        KeyCounts::from_fn(|name, _| name.to_owned()),
    ))
}

/// The counts over an input that has `__rows` and `__has_null` for each key.
pub fn over_each_key(scans: &mut Scans, input: &Input) -> KeyCounts {
    KeyCounts::from_fn(|_, aggregate| scans.aggregate(input, &format!("coalesce({aggregate}, 0)")))
}
