//! Finds the ids of the failing rows with one scan and one kernel. The general plan, which returns
//! whole rows, has several more steps, and together they cost more than the rules do.

use super::rows;
use super::steps::{Flag, Kind, Steps};
use crate::Value;
use crate::criterion::{Counted, Criterion};
use crate::plan::strategy;
use crate::sql::{Select, has_null, native_argument};

/// The kernel gives each rule one bit of a BIGINT.
const MAX_RULES: usize = 63;

/// A row for each failing row, in order, with `__row_id` and every flag. `None` if the kernel cannot
/// judge the rules.
pub fn failing(steps: &Steps, row_id: &str) -> Option<Select> {
    if !suits_kernel(steps) {
        return None;
    }
    let (row_rules, keys) = (steps.of_kind(Kind::Row), steps.of_kind(Kind::Key));
    let mut arguments = vec![
        Value::new(row_id.to_owned(), "BIGINT"),
        count(row_rules.len()),
    ];
    arguments.extend(row_rules.iter().map(|flag| boolean(flag.fails())));
    arguments.extend(keys.iter().flat_map(key_arguments));
    let argument = native_argument(&arguments.iter().collect::<Vec<_>>());
    let failing = rows::flagged(steps, steps.read(&steps.relation.from))
        .list([format!("unnest(rowgate_failing_rows({argument})) AS __row")])
        .nested("__failing");

    let flags = row_rules
        .iter()
        .chain(&keys)
        .enumerate()
        .map(|(bit, flag)| {
            let masked =
                steps
                    .dialect
                    .operator("__row.rule_bits", "&", &(1_u64 << bit).to_string());
            format!("{masked} <> 0 AS {}", flag.fails())
        });
    Some(
        failing
            .list(["__row.row_id AS __row_id"])
            .list(flags)
            .nested("__flags"),
    )
}

fn suits_kernel(steps: &Steps) -> bool {
    let suits = |flag: &Flag| match flag.kind {
        Kind::Row => true,
        Kind::Key => {
            flag.check.rule.keep.is_none()
                && flag.check.key_in_groups().iter().all(Value::is_native)
        }
        Kind::SelfReference => false,
    };
    strategy::of(steps.dialect).has_kernels()
        && steps.published.is_none()
        && steps.flags.len() <= MAX_RULES
        && steps.flags.iter().all(suits)
}

fn key_arguments(flag: &Flag) -> Vec<Value> {
    let fails_anyway = match &flag.check.criterion {
        Criterion::Keys {
            key,
            counted: Counted::RepeatedOrNull,
        } => has_null(key),
        _ => "false".to_owned(),
    };
    let parts = flag.check.key_in_groups();
    let head = vec![
        count(parts.len()),
        boolean(flag.is_picked()),
        boolean(fails_anyway),
    ];
    [head, parts].concat()
}

fn count(number: usize) -> Value {
    Value::new(number.to_string(), "INTEGER")
}

fn boolean(sql: String) -> Value {
    Value::new(sql, "BOOLEAN")
}
