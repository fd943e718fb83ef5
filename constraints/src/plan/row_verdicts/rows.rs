//! The first step, which alone evaluates users' expressions, so that a volatile one gives each row
//! one answer.

use super::steps::{Flag, Kind, Steps};
use crate::criterion::Criterion;
use crate::parent::is_missing_from;
use crate::sql::Select;

/// Adds the flag of each row rule, and whether each other rule picks the row.
pub fn flagged(steps: &Steps, rows: Select) -> Select {
    steps.with_columns(rows, steps.flags.iter().map(column).collect())
}

/// As [`flagged`], for rows that every filter has cleared.
pub fn cleared(steps: &Steps, rows: Select) -> Select {
    let columns = steps.flags.iter().map(|flag| match flag.kind {
        Kind::Row if flag.lookup.is_some() => format!("false AS {}", flag.fails()),
        _ => column(flag),
    });
    steps.with_columns(rows, columns.collect())
}

fn column(flag: &Flag) -> String {
    let condition = flag.check.filter();
    if flag.kind != Kind::Row {
        let condition = condition.as_deref().unwrap_or("true");
        return format!("({condition}) IS TRUE AS {}", flag.is_picked());
    }
    // The predicate may raise an error outside the rule's `where`.
    let fails = match condition {
        Some(condition) => format!("CASE WHEN {condition} THEN {} END", violates(flag)),
        None => violates(flag),
    };
    format!("({fails}) IS TRUE AS {}", flag.fails())
}

fn violates(flag: &Flag) -> String {
    let check = flag.check;
    match (&check.criterion, check.subject.parent, &flag.lookup) {
        (Criterion::Rows(predicate), ..) => predicate.violates.clone(),
        (Criterion::OrphanElements { violates, .. }, ..) => violates.clone(),
        (Criterion::Orphans(pairs), Some(parent), None) => is_missing_from(&parent.from, pairs),
        (Criterion::Orphans(pairs), _, Some(parents)) => {
            let is_missing = is_missing_from(parents, pairs);
            format!("{} AND {is_missing}", flag.is_suspect())
        }
        _ => {
            let message = format!("{} cannot name rows", check.rule.text);
            check.dialect.raise(&check.dialect.string(&message))
        }
    }
}
