//! Narrows rows down with the kernels, so that plain SQL need decide only among a few suspects.
//!
//! A filter is made from all rows, whatever a rule's `where` says. It therefore evaluates none of
//! the user's SQL, and holds for whichever rows that SQL picks.

use super::strategy;
use crate::parent::PARENT;
use crate::sql::{Select, named, native_argument, numbered, sql_of};
use crate::{Check, Value};

/// A query for a filter of the check's repeated keys, in all the `tables` together. `None` if no
/// kernel suits the key.
pub fn repeat_filter(check: &Check, tables: &[&str]) -> Option<Select> {
    let key = check.key_in_groups();
    if !strategy::of(check.dialect).has_kernels() || !key.iter().all(Value::is_native) {
        return None;
    }
    let sides = tables
        .iter()
        .map(|table| (under_alias(check, table), key.clone()));
    Some(aggregate("rowgate_repeat_filter", sides.collect()))
}

/// A query for a filter of the keys that `table` has and `parent` lacks. `None` if no kernel suits
/// them.
pub fn orphan_filter(
    check: &Check,
    pairs: &[(Value, Value)],
    table: &str,
    parent: &str,
) -> Option<Select> {
    let is_native = |(own, theirs): &(Value, Value)| own.has_same_bytes_as(theirs);
    if !strategy::of(check.dialect).has_kernels() || !pairs.iter().all(is_native) {
        return None;
    }
    let is_parent = |flag: bool| vec![Value::new(flag.to_string(), "BOOLEAN")];
    let (own, theirs): (Vec<Value>, Vec<Value>) = pairs.iter().cloned().unzip();
    let sides = vec![
        (under_alias(check, table), [is_parent(false), own].concat()),
        (
            format!("{parent} AS {PARENT}"),
            [is_parent(true), theirs].concat(),
        ),
    ];
    Some(aggregate("rowgate_orphan_filter", sides))
}

/// True if the `key` is in the result of the query `filter` or has a NULL, and for a few others.
///
/// DuckDB joins the filter to each row as a column. So this must not share a `SELECT` with a window
/// or another subquery, nor be in a correlated one. Those would store a copy of the filter with each
/// row.
pub fn is_suspect<'v>(filter: &Select, key: impl IntoIterator<Item = &'v Value>) -> String {
    let key = native_argument(&key.into_iter().collect::<Vec<_>>());
    // DuckDB copies small batches together, with a filter for each row, unless they hold a list.
    let with_list = filter
        .nested("__filters")
        .list(["struct_pack(words := __filter, padding := list_value(0))"]);
    format!("rowgate_is_suspect(struct_extract(({with_list}), 'words'), {key})")
}

/// The `rows` for which [`is_suspect`] is true, under the `alias`. As a plain `WHERE`, it would
/// become a join condition, which DuckDB may move.
pub fn only<'v>(
    rows: Select,
    alias: &str,
    filter: &Select,
    key: impl IntoIterator<Item = &'v Value>,
) -> Select {
    let marked = rows
        .list(["*"])
        .list([format!("{} AS __is_suspect", is_suspect(filter, key))]);
    marked.nested(alias).filter("__is_suspect")
}

fn under_alias(check: &Check, table: &str) -> String {
    let alias = check.dialect.identifier(&check.subject.relation.alias);
    format!("{table} AS {alias}")
}

/// A kernel over several tables, each with its arguments.
fn aggregate(kernel: &str, sides: Vec<(String, Vec<Value>)>) -> Select {
    let names = numbered("__part", sides[0].1.len());
    let queries = sides.iter().map(|(table, arguments)| {
        let columns = named("__part", &sql_of(arguments));
        Select::from(table).list(columns).to_string()
    });
    let all = queries.collect::<Vec<_>>().join(" UNION ALL ");
    let parts = names.into_iter().zip(&sides[0].1);
    let parts: Vec<Value> = parts
        .map(|(name, value)| Value::new(name, &value.sql_type))
        .collect();
    let argument = native_argument(&parts.iter().collect::<Vec<_>>());
    Select::from(format!("({all}) AS __sides")).list([format!("{kernel}({argument}) AS __filter")])
}
