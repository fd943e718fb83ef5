//! Constraints on how a column's numbers are distributed.

use super::definition::{Definition, Example, Family, Traits};
use super::measures::{COMPARED, PRICES, comparison, must_be};
use crate::context::Context;
use crate::criterion::{Criterion, Expectation};
use crate::grammar::{Operator, Param};
use crate::{Args, Class, Dialect, Ratio, Reading, Result};

const HALF: Ratio = Ratio {
    parts: 5,
    whole: 10,
};

pub const MEDIAN: Definition = Definition {
    name: "median",
    family: Family::Measure,
    traits: Traits {
        shows_row_value: true,
        ..Traits::NONE
    },
    params: COMPARED,
    summary: "Holds when the exact median of the values that are not NULL compares true. Of an even number of values, it \
              is halfway between the two in the middle.",
    example: Example::new("median(price, >, 4)", "price", PRICES, None),
    criterion: |cx| quantile(cx, HALF),
    complaint: |args, reading| quantile_must_be("median", args, reading),
};

pub const PERCENTILE: Definition = Definition {
    name: "percentile",
    params: &[
        Param::Column("column"),
        Param::Percentile,
        Param::Operator,
        Param::Value("value"),
    ],
    summary: "As `median`, for any percentile. It is interpolated between its two neighbours, as by `quantile_cont`.",
    example: Example::new("percentile(price, 75, <, 5)", "price", PRICES, None),
    criterion: |cx| quantile(cx, cx.args.percentile.unwrap_or(HALF)),
    complaint: |args, reading| {
        let share = args.percentile.unwrap_or(HALF);
        quantile_must_be(&format!("percentile at {share}"), args, reading)
    },
    ..MEDIAN
};

fn quantile_must_be(metric: &str, args: &Args, reading: &Reading) -> String {
    match reading.observed {
        Some(_) => must_be(metric, args, reading),
        None => format!("the {metric} is not {} {}", args.operator, args.values[0]),
    }
}

/// On which side of the limit a quantile lies follows from how many values are on each side, and
/// from the two that are nearest to it. So the verdict needs no sorting, and no memory.
fn quantile(cx: &Context, share: Ratio) -> Result<Criterion> {
    let value = cx.numbers()?;
    let limit = cx.literals(&value)?.remove(0);
    let x = &value.sql;
    let mut aggregates = vec![
        format!("count({x})"),
        format!("count_if({x} < {limit})"),
        format!("count_if({x} > {limit})"),
        format!("max(CASE WHEN {x} < {limit} THEN {x} END)"),
        format!("min(CASE WHEN {x} > {limit} THEN {x} END)"),
    ];
    if value.class == Class::Float {
        aggregates.push(format!("count_if(isnan({x}))"));
    }
    let fraction = share.parts as f64 / share.whole as f64;
    let late_metric = cx.dialect.quantile(&value.cast("DOUBLE").sql, fraction);
    let quantile = Quantile {
        share,
        limit,
        operator: cx.args.operator,
        class: value.class,
    };
    let expectation = Expectation::new(
        move |measured, dialect| quantile.holds(measured, dialect),
        |_, _| "NULL".to_owned(),
    );
    Ok(Criterion::Aggregates {
        aggregates,
        from_statistics: false,
        expectation: Expectation {
            late_metric: Some(late_metric),
            ..expectation
        },
    })
}

struct Quantile {
    share: Ratio,
    limit: String,
    operator: Operator,
    class: Class,
}

impl Quantile {
    fn holds(&self, measured: &[String], dialect: &dyn Dialect) -> String {
        let [values, below, above] = [0, 1, 2]
            .map(|at| format!("CAST({} AS {})", measured[at], dialect.wide_integer_type()));
        let whole = self.share.whole.to_string();
        // Places among the sorted values count from 0, and in parts of `whole`, so that they are exact.
        let place_before =
            |count: &str| dialect.operator(&dialect.operator(count, "-", "1"), "*", &whole);
        let place = dialect.operator(
            &dialect.operator(&values, "-", "1"),
            "*",
            &self.share.parts.to_string(),
        );
        let last_below = place_before(&below);
        let not_above = dialect.operator(&values, "-", &above);
        let last_not_above = place_before(&not_above);
        let past_last_below = dialect.operator(&place, "-", &last_below);

        let operator = self.operator;
        let interpolated = self.between(&measured[3], &measured[4], &past_last_below, dialect);
        let verdict = format!(
            "CASE WHEN {past_last_below} <= 0 THEN -1 {operator} 0 \
             WHEN {past_last_below} < {whole} AND {below} = {not_above} THEN {interpolated} \
             WHEN {past_last_below} < {whole} THEN -1 {operator} 0 \
             WHEN {place} <= {last_not_above} THEN 0 {operator} 0 ELSE 1 {operator} 0 END"
        );
        let no_nan = measured.get(5).map(|nans| format!(" AND {nans} = 0"));
        format!("{values} > 0{} AND {verdict}", no_nan.unwrap_or_default())
    }

    /// The verdict on the value that is `parts` of the way from `low` to `high`.
    fn between(&self, low: &str, high: &str, parts: &str, dialect: &dyn Dialect) -> String {
        let Self {
            limit, operator, ..
        } = self;
        let whole = self.share.whole.to_string();
        if self.class == Class::Float {
            let share = dialect.operator(&format!("CAST({parts} AS DOUBLE)"), "/", &whole);
            let rest = dialect.operator("1", "-", &share);
            let value = dialect.operator(
                &dialect.operator(low, "*", &rest),
                "+",
                &dialect.operator(high, "*", &share),
            );
            return format!("{value} {operator} {limit} AND NOT isnan({value})");
        }
        // In their own type, whole numbers could overflow.
        let exact = |number: &str| match self.class {
            Class::Integer => format!("CAST({number} AS DECIMAL(19, 0))"),
            _ => number.to_owned(),
        };
        let weighted = |value: &str, weight: &str| {
            let distance = dialect.operator(&exact(value), "-", limit);
            dialect.operator(&distance, "*", &format!("CAST({weight} AS DECIMAL(19, 0))"))
        };
        let rest = dialect.operator(&whole, "-", parts);
        let sum = dialect.operator(&weighted(low, &rest), "+", &weighted(high, parts));
        format!("{sum} {operator} 0")
    }
}

pub const STDDEV: Definition = Definition {
    name: "stddev",
    family: Family::Measure,
    traits: Traits::NONE,
    params: COMPARED,
    summary: "Holds when the sample standard deviation of the values that are not NULL compares true. It is a float, and \
              fewer than two values have none.",
    example: Example::new("stddev(price, <, 3)", "price", PRICES, None),
    criterion: standard_deviation,
    complaint: |args, reading| must_be("standard deviation", args, reading),
};

fn standard_deviation(cx: &Context) -> Result<Criterion> {
    let value = cx.numbers()?.cast("DOUBLE");
    let x = &value.sql;
    // A kernel cannot keep a state for each of many groups. DuckDB's own aggregate raises an error
    // on a value that is not finite, so such values are counted apart.
    let (deviation, not_finite) = match cx.dialect.native_deviation(x) {
        Some(kernel) if cx.per.is_empty() => (kernel, None),
        _ => {
            let is_finite = format!("abs({x}) < CAST('Infinity' AS DOUBLE)");
            (
                format!("stddev_samp(CASE WHEN {is_finite} THEN {x} END)"),
                Some(format!("count_if(NOT {is_finite})")),
            )
        }
    };
    let metric = |measured: &[String], _: &dyn Dialect| {
        let nan = measured
            .get(2)
            .map(|count| format!("WHEN {count} > 0 THEN CAST('NaN' AS DOUBLE) "));
        format!(
            "CASE {}WHEN {} > 1 THEN {} END",
            nan.unwrap_or_default(),
            measured[0],
            measured[1]
        )
    };
    let compares = comparison(cx, &value)?;
    let holds =
        move |measured: &[String], dialect: &dyn Dialect| compares(&metric(measured, dialect));
    Ok(Criterion::Aggregates {
        aggregates: [format!("count({x})"), deviation]
            .into_iter()
            .chain(not_finite)
            .collect(),
        from_statistics: false,
        expectation: Expectation::new(holds, metric),
    })
}
