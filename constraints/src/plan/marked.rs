//! Picks out each criterion's violating rows in plain SQL. This lists them after a failure, and
//! counts them where no kernel suits the types.

use super::ranges::in_ranges;
use super::scans::Scans;
use super::suspects;
use crate::criterion::{CURRENT, Counted, Criterion, Failures, PREVIOUS};
use crate::parent::{is_missing_from, keys_of, matches_key};
use crate::sql::{Select, has_null, sql_of, unused_name};
use crate::{Check, Storage, Value};

/// The violating rows, under the relation's alias. They may have further columns.
pub fn violating<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> Select {
    let rows = scans.judged_rows(check);
    match &check.criterion {
        Criterion::Rows(predicate) => match check.filter() {
            // The engine may test two conditions in either order, and the predicate may fail
            // outside the filter.
            Some(filter) if !predicate.filters_well => scans.rows(
                check.subject.relation,
                Some(&format!(
                    "CASE WHEN {filter} THEN {} END",
                    predicate.violates
                )),
            ),
            _ => rows.filter(&predicate.violates),
        },
        Criterion::Orphans(pairs) => rows.filter(is_orphan(check, pairs, scans)),
        Criterion::OrphanElements { violates, .. } => rows.filter(violates),
        Criterion::Keys { key, counted } => {
            repeats(check, suspects_among(check, rows), key, *counted)
        }
        Criterion::Gaps {
            value,
            follows,
            position,
            ..
        } => gaps(check, rows, value, follows, position.as_deref()),
        Criterion::Overlaps {
            start,
            end,
            position,
        } => overlaps(check, rows, [start, end], position.as_deref()),
        // These judge the rows together, so no row is more at fault than another.
        Criterion::Distinct { .. }
        | Criterion::Aggregates { .. }
        | Criterion::Totals { .. }
        | Criterion::Failures(_) => rows,
        Criterion::Schema { .. } => rows.filter("false"),
    }
}

fn alias(check: &Check) -> String {
    check.dialect.identifier(&check.subject.relation.alias)
}

/// The rows with further columns, which the next step can filter on or order a window by.
fn with_columns<const N: usize>(check: &Check, rows: Select, columns: [String; N]) -> Select {
    rows.list(["*"]).list(columns).nested(&alias(check))
}

/// The start of a window over the rows that share the check's groups and `key`.
fn partition(check: &Check, key: &[Value]) -> String {
    let parts = sql_of(check.groups.iter().chain(key));
    if parts.is_empty() {
        String::new()
    } else {
        format!("PARTITION BY {} ", parts.join(", "))
    }
}

/// The rows whose key may repeat or has a NULL. Only a large table is worth reading twice.
fn suspects_among(check: &Check, rows: Select) -> Select {
    let relation = check.subject.relation;
    match suspects::repeat_filter(check, &[&relation.from]) {
        Some(filter) if relation.storage == Storage::Columnar => {
            suspects::only(rows, &alias(check), &filter, &check.key_in_groups())
        }
        _ => rows,
    }
}

fn repeats(check: &Check, rows: Select, key: &[Value], counted: Counted) -> Select {
    let mark = match counted {
        Counted::Surplus => format!(
            "row_number() OVER ({}ORDER BY {})",
            partition(check, key),
            key[0].sql
        ),
        Counted::Repeated | Counted::RepeatedOrNull => {
            format!("count(*) OVER ({})", partition(check, key))
        }
    };
    let or_null = if counted == Counted::RepeatedOrNull {
        format!(" OR {}", has_null(key))
    } else {
        String::new()
    };
    with_columns(check, rows, [format!("{mark} AS __mark")]).filter(format!("__mark > 1{or_null}"))
}

fn gaps(
    check: &Check,
    rows: Select,
    value: &Value,
    follows: &str,
    position: Option<&str>,
) -> Select {
    // A window cannot be ordered by an expression that may raise an error, as reading text does.
    let values = with_columns(check, rows, [format!("{} AS {CURRENT}", value.sql)])
        .filter(format!("{CURRENT} IS NOT NULL"));
    let (values, previous) = match position.filter(|_| check.groups.is_empty()) {
        Some(position) => (
            in_ranges(&values, &alias(check), position, CURRENT),
            format!(
                "coalesce(lag({CURRENT}) OVER (PARTITION BY __range ORDER BY {CURRENT} ASC), __reached)"
            ),
        ),
        None => (
            values,
            format!(
                "lag({CURRENT}) OVER ({}ORDER BY {CURRENT} ASC)",
                partition(check, &[])
            ),
        ),
    };
    with_columns(check, values, [format!("{previous} AS {PREVIOUS}")]).filter(format!(
        "{CURRENT} <> {PREVIOUS} AND ({follows}) IS NOT TRUE"
    ))
}

fn overlaps(
    check: &Check,
    rows: Select,
    [start, end]: [&Value; 2],
    position: Option<&str>,
) -> Select {
    let intervals = with_columns(
        check,
        rows,
        [
            format!("{} AS __start", start.sql),
            format!("{} AS __end", end.sql),
        ],
    )
    .filter("__start IS NOT NULL AND __start IS DISTINCT FROM __end");
    let (intervals, partition, or_in_lower_range) =
        match position.filter(|_| check.groups.is_empty()) {
            Some(position) => (
                in_ranges(&intervals, &alias(check), position, "__end"),
                "PARTITION BY __range ".to_owned(),
                " OR __start < __reached OR __open",
            ),
            None => (intervals, partition(check, &[]), ""),
        };
    let earlier = format!(
        "OVER ({partition}ORDER BY __start ASC, __end ASC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    );
    let marks = [
        format!("max(__end) {earlier} AS __mark"),
        format!("bool_or(__end IS NULL) {earlier} AS __after_open"),
    ];
    with_columns(check, intervals, marks).filter(format!(
        "__end < __start OR __start < __mark OR __after_open{or_in_lower_range}"
    ))
}

pub fn is_orphan<'a>(check: &Check<'a>, pairs: &[(Value, Value)], scans: &mut Scans<'a>) -> String {
    is_missing_from(&parent_table(check, scans), pairs)
}

/// The rows for which [`is_orphan`] holds. On unnested rows, DuckDB takes several times as long
/// for that subquery as for a join.
pub fn orphans_by_join<'a>(
    check: &Check<'a>,
    rows: Select,
    pairs: &[(Value, Value)],
    scans: &mut Scans<'a>,
) -> Select {
    let keys = keys_of(&parent_table(check, scans), pairs);
    let is_partial = has_null(pairs.iter().map(|(own, _)| own));
    rows.join("ANTI", &keys, &matches_key(pairs))
        .filter(format!("NOT {is_partial}"))
}

fn parent_table<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> String {
    let parent = check.subject.parent;
    parent
        .map(|parent| scans.lookup(parent))
        .unwrap_or_default()
}

/// A query for the rows that a table macro returns. The macro gets the table's own name where that
/// stands for just the rows to judge.
pub fn failures<'a>(check: &Check<'a>, failures: &Failures, scans: &mut Scans<'a>) -> String {
    match failures {
        Failures::Macro { name, arguments } => macro_failures(check, name, arguments, scans),
        // As text, it sees none of the plan's CTEs, and sealing leaves it alone.
        Failures::Query(sql) => {
            Select::from(format!("query({})", check.dialect.string(sql))).to_string()
        }
    }
}

fn macro_failures<'a>(
    check: &Check<'a>,
    name: &str,
    arguments: &[String],
    scans: &mut Scans<'a>,
) -> String {
    let relation = check.subject.relation;
    let dialect = check.dialect;
    let call = |table: &str| {
        let arguments = [&[dialect.string(table)], arguments].concat();
        Select::from(dialect.call_macro(name, &arguments).unwrap_or_default())
    };
    let is_table = relation.storage != Storage::Streamed
        && !relation.from.contains('(')
        && check.filter().is_none();
    if is_table {
        let is_keyword = |part: &str| {
            sqlparser::keywords::ALL_KEYWORDS
                .binary_search(&part.to_uppercase().as_str())
                .is_ok()
        };
        return call(if relation.name.split('.').any(is_keyword) {
            &relation.from
        } else {
            &relation.name
        })
        .to_string();
    }
    // The macro gets this name as text, which sealing could not rename, so it is chosen and quoted
    // here.
    let names_in_use = format!("{} {}", check.rule.text, relation.from).to_lowercase();
    let cte = unused_name("__judged", |name| names_in_use.contains(name));
    let judged = scans.judged_rows(check).list(
        relation
            .columns
            .iter()
            .map(|column| dialect.identifier(&column.name)),
    );
    format!(
        "WITH {} AS ({judged}) {}",
        dialect.identifier(&cte),
        call(&cte)
    )
}
