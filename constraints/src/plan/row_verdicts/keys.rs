//! The step that judges all keys side by side, among the rows that have not failed.

use super::steps::{Flag, Kind, Steps, any};
use crate::Relation;
use crate::criterion::{Counted, Criterion};
use crate::sql::{Select, has_null, named, sql_of};

/// Adds the flag of each key. `rows` must have all the rows of any key that it has, and
/// `has_failed` is true for those that take no part.
pub fn flagged(steps: &Steps, rows: Select, has_failed: &str) -> Select {
    let flags = steps.of_kind(Kind::Key);
    let mut rows = steps.with_columns(rows, vec![format!("{has_failed} AS __has_failed")]);
    if flags.iter().any(|flag| flag.check.rule.keep.is_some()) {
        // Each rule with `keep` must pick the same one of several identical rows.
        let copy = format!(
            "row_number() OVER (PARTITION BY __has_failed, {} ORDER BY __has_failed) AS __copy",
            whole_row(steps)
        );
        rows = steps.with_columns(rows, vec![copy]);
    }
    let repeats = flags
        .iter()
        .map(|flag| format!("{} AS __repeats{}", repeats(steps, flag), flag.id));
    let rows = steps.with_columns(rows, repeats.collect());
    let columns = flags.iter().map(|flag| {
        let mut faults = vec![format!("__repeats{}", flag.id)];
        if let Criterion::Keys {
            key,
            counted: Counted::RepeatedOrNull,
        } = &flag.check.criterion
        {
            faults.push(has_null(key));
        }
        faults.extend(
            steps
                .published
                .map(|published| is_published(steps, flag, published)),
        );
        let (picked, fails) = (flag.is_picked(), flag.fails());
        format!(
            "({picked} AND NOT __has_failed AND {}) AS {fails}",
            any(&faults)
        )
    });
    steps.with_columns(rows, columns.collect())
}

/// As [`flagged`], for rows that every filter has cleared.
pub fn cleared(steps: &Steps, rows: Select) -> Select {
    let flags = steps.of_kind(Kind::Key);
    let columns = flags
        .iter()
        .map(|flag| format!("false AS {}", flag.fails()));
    steps.with_columns(rows, columns.collect())
}

/// Whether the row's key repeats, and the row is not the one to keep.
fn repeats(steps: &Steps, flag: &Flag) -> String {
    let check = flag.check;
    let key = sql_of(&check.key_in_groups()).join(", ");
    let same_key = format!("PARTITION BY __has_failed, {}, {key}", flag.is_picked());
    let Some(keep) = &check.rule.keep else {
        return format!("count(*) OVER ({same_key}) > 1");
    };
    let by = sql_of(&check.keep_by);
    let direction = if keep.last { "DESC" } else { "ASC" };
    let order: String = by
        .iter()
        .map(|column| format!("{column} {direction} NULLS LAST, "))
        .collect();
    let place = format!("row_number() OVER ({same_key} ORDER BY {order}__copy ASC)");
    let tied = format!("count(*) OVER ({same_key}, {})", by.join(", "));
    let identical = format!("count(*) OVER ({same_key}, {})", whole_row(steps));
    format!("({place} > 1 OR {tied} > {identical})")
}

fn whole_row(steps: &Steps) -> String {
    let Steps {
        relation, dialect, ..
    } = *steps;
    let columns = relation.columns.iter();
    let exact = columns.map(|column| dialect.exact_form(&relation.value(column, dialect)));
    exact.collect::<Vec<_>>().join(", ")
}

fn is_published(steps: &Steps, flag: &Flag, published: &Relation) -> String {
    let key = sql_of(&flag.check.key_in_groups());
    let equal = key
        .iter()
        .enumerate()
        .map(|(at, part)| format!("__published.__part{at} IS NOT DISTINCT FROM {part}"));
    let matches = steps
        .read(flag.lookup.as_ref().unwrap_or(&published.from))
        .filter_if_some(flag.check.filter())
        .list(named("__part", &key))
        .nested("__published")
        .filter(equal.collect::<Vec<_>>().join(" AND "));
    format!("EXISTS ({})", matches.list(["1"]))
}
