//! Constraints on one figure of the whole table. A figure that is NULL or NaN fails.

use super::sets::count_verdict;
use super::{Definition, Example, Family};
use crate::context::Context;
use crate::grammar::Param;
use crate::test::{Test, Verdict};
use crate::{Args, Baseline, Class, Error, Ratio, Reading, Result, Value};

const COMPARED: &[Param] = &[Param::Column("column"), Param::Operator, Param::Value("value")];
const PRICES: &str = "(-1), (4), (6), (NULL)";

pub const ROW_COUNT: Definition = Definition {
    name: "row_count",
    family: Family::Measure,
    params: &[Param::Operator, Param::Count("count")],
    summary: "Holds when the count of rows compares true.",
    example: Example::new("row_count(>=, 3)", "id", "(1), (2)", None),
    test: |cx| Ok(rows_judged_by(count_verdict(cx.args))),
    complaint: |args, reading| {
        format!(
            "The row count is {}; it must be {} {}",
            reading.observed.as_deref().unwrap_or("0"),
            args.operator,
            args.counts[0]
        )
    },
};

fn rows_judged_by(verdict: Verdict) -> Test {
    Test::Aggregates { aggregates: vec!["count(*)".to_owned()], from_statistics: true, verdict }
}

pub const MIN: Definition = Definition {
    name: "min",
    family: Family::Measure,
    params: COMPARED,
    summary: "Holds when the least value compares true.",
    example: Example::new("min(price, >=, 0)", "price", PRICES, None),
    test: |cx| extreme(cx, "min"),
    complaint: |args, reading| must_be("minimum", args, reading),
};

pub const MAX: Definition = Definition {
    name: "max",
    family: Family::Measure,
    params: COMPARED,
    summary: "Holds when the greatest value compares true.",
    example: Example::new("max(price, <=, 5)", "price", PRICES, None),
    test: |cx| extreme(cx, "max"),
    complaint: |args, reading| must_be("maximum", args, reading),
};

fn extreme(cx: &Context, function: &str) -> Result<Test> {
    let value = match cx.type_to_read(false)? {
        Some(sql_type) => cx.typed(0, &sql_type)?,
        None => cx.value()?,
    };
    let verdict = compared(cx, &value)?;
    Ok(Test::Aggregates { aggregates: vec![format!("{function}({})", value.sql)], from_statistics: true, verdict })
}

pub const MEAN: Definition = Definition {
    name: "mean",
    family: Family::Measure,
    params: COMPARED,
    summary: "Holds when the mean of the values that are not NULL compares true.",
    example: Example::new("mean(price, >, 3)", "price", PRICES, None),
    test: |cx| {
        let value = summable(cx)?;
        let mean = format!("avg({})", value.sql);
        if value.class == Class::Float {
            return Ok(Test::Aggregates {
                aggregates: vec![mean],
                from_statistics: false,
                verdict: compared(cx, &value)?,
            });
        }
        // The mean of exact numbers is rounded, so the sum is what is compared.
        let (operator, limit) = (cx.args.operator, cx.literals(&value)?.remove(0));
        let verdict = Verdict {
            holds: Box::new(move |measured| {
                format!("{} {operator} {limit} * CAST({} AS DECIMAL(19, 0))", measured[1], measured[2])
            }),
            observed: Box::new(|measured| measured[0].clone()),
            holds_for_nothing: false,
        };
        let aggregates = vec![mean, format!("sum({})", value.sql), format!("count({})", value.sql)];
        Ok(Test::Aggregates { aggregates, from_statistics: false, verdict })
    },
    complaint: |args, reading| must_be("mean", args, reading),
};

pub const SUM: Definition = Definition {
    name: "sum",
    family: Family::Measure,
    params: COMPARED,
    summary: "Holds when the sum of the values compares true.",
    example: Example::new("sum(price, =, 10)", "price", PRICES, None),
    test: |cx| {
        let value = summable(cx)?;
        let verdict = compared(cx, &value)?;
        Ok(Test::Aggregates { aggregates: vec![format!("sum({})", value.sql)], from_statistics: false, verdict })
    },
    complaint: |args, reading| must_be("sum", args, reading),
};

/// Text is summed as decimals, so that 0.1 and 0.2 make 0.3.
fn summable(cx: &Context) -> Result<Value> {
    let value = cx.typed(0, "DECIMAL(38, 18)")?;
    match value.class {
        Class::Float => Ok(value.cast("DOUBLE")),
        Class::Integer | Class::Decimal => Ok(Value { sql: cx.dialect.summand(&value), ..value }),
        _ => Err(cx.wrong_type(&value, "not a number")),
    }
}

fn compared(cx: &Context, value: &Value) -> Result<Verdict> {
    let (operator, limit, may_be_nan) = (cx.args.operator, cx.literals(value)?.remove(0), value.class == Class::Float);
    let holds = move |figure: &str| {
        let comparison = format!("{figure} {operator} {limit}");
        if may_be_nan { format!("{comparison} AND NOT isnan({figure})") } else { comparison }
    };
    Ok(Verdict::on_first(holds, false))
}

fn must_be(figure: &str, args: &Args, reading: &Reading) -> String {
    format!("the {figure} is {}; it must be {} {}", reading.shown(), args.operator, args.values[0])
}

pub const FRESHNESS: Definition = Definition {
    name: "freshness",
    family: Family::Measure,
    params: &[Param::Column("column"), Param::Age],
    summary: "Holds when the latest value is no older than the age, such as `30m`, `24h` or `7d`. A date counts from \
              its midnight, and a timestamp with no time zone is read in the session's.",
    example: Example::new("freshness(loaded_at, 24h)", "loaded_at", "(TIMESTAMP '2020-01-01 00:00:00')", None),
    test: |cx| {
        let column = cx.column(0)?;
        let value = cx.typed(0, if column.class() == Class::Timestamp { &column.sql_type } else { "TIMESTAMP" })?;
        if !value.class.is_moment() {
            return Err(cx.wrong_type(&value, "not a date or a timestamp"));
        }
        let seconds = cx.args.counts[0];
        let verdict =
            Verdict::on_first(move |latest| format!("{latest} >= now() - INTERVAL '{seconds}' SECOND"), false);
        let value = if value.sql_type.starts_with("TIMESTAMP_") { value.cast("TIMESTAMP") } else { value };
        Ok(Test::Aggregates { aggregates: vec![format!("max({})", value.sql)], from_statistics: true, verdict })
    },
    complaint: |args, reading| format!("the latest value is {}; it must be at most {} old", reading.shown(), args.text),
};

pub const RECONCILE_COUNT: Definition = Definition {
    name: "reconcile_count",
    family: Family::Whole,
    params: &[Param::Table],
    summary: "Holds when there are as many rows as in the other table. `where` picks among this table's rows only.",
    example: Example::new("reconcile_count(t) where id > 1", "id", "(1), (2)", None),
    test: |cx| {
        let other = format!("(SELECT count(*) FROM {})", cx.parent()?.from);
        let expected = other.clone();
        Ok(rows_judged_by(Verdict {
            holds: Box::new(move |count| format!("{} = {expected}", count[0])),
            observed: Box::new(move |_| other.clone()),
            holds_for_nothing: false,
        }))
    },
    complaint: |args, reading| {
        let table = args.table.as_ref().map(ToString::to_string).unwrap_or_default();
        format!("The row count is {}, but that of {table} is {}", reading.rows, reading.shown())
    },
};

pub const ROW_COUNT_DELTA: Definition = Definition {
    name: "row_count_delta",
    family: Family::Whole,
    params: &[Param::MaxChange],
    summary: "Holds when the count of rows differs by at most the percentage from that of the model's last published \
              run. A model's first run passes. It takes no `where`, and only a model has runs; the example follows a run \
              of 10 rows.",
    example: Example::new("row_count_delta(20)", "id", "(1), (2)", None),
    test: |cx| {
        let Ratio { parts, whole } = cx.args.tolerance.unwrap_or(Ratio::ZERO);
        let before = match cx.subject.baseline {
            Baseline::Unknown => return Err(Error::new("`row_count_delta` needs a model that rowgate has published")),
            Baseline::FirstRun => return Ok(rows_judged_by(Verdict::on_first(|_| "true".to_owned(), true))),
            Baseline::Rows(before) => before,
        };
        let allowed = u128::from(before) * u128::from(parts) / u128::from(whole);
        Ok(rows_judged_by(Verdict {
            holds: Box::new(move |count| format!("abs({} - {before}) <= {allowed}", count[0])),
            observed: Box::new(move |_| format!("CAST({before} AS BIGINT)")),
            holds_for_nothing: false,
        }))
    },
    complaint: |args, reading| {
        let limit = args.tolerance.unwrap_or(Ratio::ZERO);
        format!("The row count went from {} to {}; it may change by {limit}", reading.shown(), reading.rows)
    },
};
