//! The first step, which alone evaluates users' expressions, so that a volatile one gives each row
//! one answer.

use super::steps::{Kind, Steps};
use crate::Check;
use crate::criterion::Criterion;
use crate::plan::marked;
use crate::sql::Select;

/// Adds the flag of each row rule, and whether each other rule picks the row.
pub fn flagged(steps: &Steps, rows: Select) -> Select {
    let columns = steps.flags.iter().map(|flag| {
        let filter = flag.check.filter();
        if flag.kind != Kind::Row {
            let filter = filter.as_deref().unwrap_or("true");
            return format!("({filter}) IS TRUE AS {}", flag.is_picked());
        }
        let violates = violates(flag.check);
        // The predicate may raise an error outside the filter.
        let fails = match filter {
            Some(filter) => format!("CASE WHEN {filter} THEN {violates} END"),
            None => violates,
        };
        format!("({fails}) IS TRUE AS {}", flag.fails())
    });
    steps.with_columns(rows, columns.collect())
}

fn violates(check: &Check) -> String {
    match (&check.criterion, check.subject.parent) {
        (Criterion::Rows(predicate), _) => predicate.violates.clone(),
        (Criterion::Orphans(pairs), Some(parent)) => marked::is_missing_from(&parent.from, pairs),
        _ => {
            let message = format!("{} cannot name rows", check.rule.text);
            check.dialect.raise(&check.dialect.string(&message))
        }
    }
}
