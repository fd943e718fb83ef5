//! Constraints on the spread of a column's values.

use super::definition::{Definition, Example, Family, Traits};
use crate::criterion::{Criterion, Expectation};
use crate::grammar::Param;
use crate::{Args, Ratio};

const COLUMN: Param = Param::Column("column");

pub const NULL_PERCENT: Definition = Definition {
    name: "null_percent",
    family: Family::Set,
    traits: Traits::NONE,
    params: &[COLUMN, Param::MaxPercent],
    summary: "Holds when NULLs / rows is at most the percentage. The violations are the NULLs.",
    example: Example::new(
        "null_percent(phone, 10)",
        "phone",
        "('+4612'), ('+4613'), (NULL)",
        Some(1),
    ),
    criterion: super::rows::NOT_NULL.criterion,
    complaint: |args, reading| {
        reading.share(&format!(
            "are NULL; the limit is {}",
            args.tolerance.unwrap_or(Ratio::ZERO)
        ))
    },
};

pub const AT_LEAST_ONE: Definition = Definition {
    name: "at_least_one",
    family: Family::Set,
    traits: Traits::NONE,
    params: &[COLUMN],
    summary: "Holds when some value is not NULL. It fails when there are no rows.",
    example: Example::new(
        "at_least_one(phone)",
        "id, phone",
        "(1, CAST(NULL AS INT)), (2, NULL)",
        None,
    ),
    criterion: |cx| {
        let expectation = Expectation::on_first(|count| format!("{count} > 0"), false);
        Ok(Criterion::Aggregates {
            aggregates: vec![format!("count({})", cx.value()?.sql)],
            from_statistics: true,
            expectation,
        })
    },
    complaint: |_, _| "there is no value that is not NULL".to_owned(),
};

pub const NOT_CONSTANT: Definition = Definition {
    name: "not_constant",
    family: Family::Set,
    traits: Traits::NONE,
    params: &[COLUMN],
    summary: "Holds when there are two or more distinct values that are not NULL. It fails when there are no rows.",
    example: Example::new(
        "not_constant(status)",
        "status",
        "('open'), ('open'), (NULL)",
        None,
    ),
    criterion: |cx| {
        let expectation = Expectation::on_first(|count| format!("{count} >= 2"), false);
        Ok(Criterion::Distinct {
            key: cx.key_part(&cx.args.columns[0])?,
            up_to_two: true,
            expectation,
        })
    },
    complaint: |_, reading| {
        format!(
            "the count of distinct values is {}; it must be 2 or more",
            reading.observed.as_deref().unwrap_or("0")
        )
    },
};

pub const DISTINCT_COUNT: Definition = Definition {
    name: "distinct_count",
    family: Family::Set,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Operator, Param::Count("count")],
    summary: "Holds when the count of distinct values that are not NULL compares true.",
    example: Example::new(
        "distinct_count(status, >=, 3)",
        "status",
        "('open'), ('paid'), ('paid'), (NULL)",
        None,
    ),
    criterion: |cx| {
        Ok(Criterion::Distinct {
            key: cx.key_part(&cx.args.columns[0])?,
            up_to_two: false,
            expectation: count_expectation(cx.args),
        })
    },
    complaint: |args, reading| {
        let count = reading.observed.as_deref().unwrap_or("0");
        format!(
            "the count of distinct values is {count}; it must be {} {}",
            args.operator, args.counts[0]
        )
    },
};

pub fn count_expectation(args: &Args) -> Expectation {
    let operator = args.operator;
    let limit = args.counts[0];
    Expectation::on_first(
        move |count| format!("{count} {operator} {limit}"),
        operator.holds(0, limit),
    )
}
