//! Constraints on a column's sum or mean. They are exact wherever the values are.

use super::definition::{Definition, Example, Family, Traits};
use super::measures::{COMPARED, PRICES, comparison, must_be};
use crate::context::Context;
use crate::criterion::{Criterion, Expectation};
use crate::{Class, Result, Value};

pub const MEAN: Definition = Definition {
    name: "mean",
    family: Family::Measure,
    traits: Traits::NONE,
    params: COMPARED,
    summary: "Holds when the mean of the values that are not NULL compares true.",
    example: Example::new("mean(price, >, 3)", "price", PRICES, None),
    criterion: |cx| total(cx, Total::Mean),
    complaint: |args, reading| must_be("mean", args, reading),
};

pub const SUM: Definition = Definition {
    name: "sum",
    family: Family::Measure,
    traits: Traits::NONE,
    params: COMPARED,
    summary: "Holds when the sum of the values compares true.",
    example: Example::new("sum(price, =, 10)", "price", PRICES, None),
    criterion: |cx| total(cx, Total::Sum),
    complaint: |args, reading| must_be("sum", args, reading),
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Total {
    Sum,
    Mean,
}

/// Aggregates, and how they are judged.
type Measure = (Vec<String>, Expectation);

fn total(cx: &Context, total: Total) -> Result<Criterion> {
    let column = cx.column(0)?;
    let has_exact_type = matches!(column.class(), Class::Integer | Class::Decimal);
    let (aggregates, expectation) = if cx.value()?.class == Class::Text && !has_exact_type {
        of_text(cx, total)?
    } else {
        of_numbers(cx, total, &cx.typed(0, &column.sql_type)?)?
    };
    Ok(Criterion::Aggregates {
        aggregates,
        from_statistics: false,
        expectation,
    })
}

fn of_numbers(cx: &Context, total: Total, value: &Value) -> Result<Measure> {
    let summand = match value.class {
        Class::Float => value.cast("DOUBLE"),
        Class::Integer | Class::Decimal => Value {
            sql: cx.dialect.summand(value),
            ..value.clone()
        },
        _ => return Err(cx.wrong_type(value, "not a number")),
    };
    let aggregate = |function: &str| format!("{function}({})", summand.sql);
    if total == Total::Sum || summand.class == Class::Float {
        let function = if total == Total::Sum { "sum" } else { "avg" };
        return Ok((
            vec![aggregate(function)],
            Expectation::on_first(comparison(cx, &summand)?, false),
        ));
    }
    // The mean of exact numbers is rounded, so the sum is what is compared.
    let operator = cx.args.operator;
    let limit = cx.literals(&summand)?.remove(0);
    let expectation = Expectation::new(
        move |measured, dialect| {
            let count = format!("CAST({} AS DECIMAL(19, 0))", measured[2]);
            format!(
                "{} {operator} {}",
                measured[1],
                dialect.operator(&limit, "*", &count)
            )
        },
        |measured, _| measured[0].clone(),
    );
    Ok((["avg", "sum", "count"].map(aggregate).into(), expectation))
}

/// Text is summed as decimals, so that 0.1 and 0.2 make 0.3. If any value is too large or too small
/// for a decimal, as 1e300 is, all are summed as floats.
fn of_text(cx: &Context, total: Total) -> Result<Measure> {
    let float = cx.typed(0, "DOUBLE")?;
    // A float has too few digits for cents above 10¹⁴, so the narrower type loses nothing, and
    // leaves room for the sum.
    let decimal = cx.exact_decimal(if cx.column(0)?.class() == Class::Float {
        32
    } else {
        38
    })?;
    let (of_decimals, exact) = of_numbers(cx, total, &decimal)?;
    let (of_floats, rounded) = of_numbers(cx, total, &float)?;

    // The measurements are the two counts, then those of the decimals, then those of the floats.
    let counts = vec![
        format!("count({})", decimal.sql),
        format!("count({})", cx.value()?.sql),
    ];
    let first_decimal = counts.len();
    let first_float = counts.len() + of_decimals.len();
    let either = |measured: &[String], exact: String, rounded: String| {
        format!(
            "CASE WHEN {} = {} THEN {exact} ELSE {rounded} END",
            measured[0], measured[1]
        )
    };
    let expectation = Expectation::new(
        move |measured, dialect| {
            let exact = (exact.holds)(&measured[first_decimal..first_float], dialect);
            either(
                measured,
                exact,
                (rounded.holds)(&measured[first_float..], dialect),
            )
        },
        move |measured, dialect| {
            let text = |at: usize| format!("CAST({} AS {})", measured[at], dialect.text_type());
            either(measured, text(first_decimal), text(first_float))
        },
    );
    Ok(([counts, of_decimals, of_floats].concat(), expectation))
}
