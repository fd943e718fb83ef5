//! Constraints on one metric of the whole table. A metric that is NULL or NaN fails.

use super::definition::{Definition, Example, Family, Traits};
use super::sets::count_expectation;
use crate::context::Context;
use crate::criterion::{Criterion, Expectation};
use crate::grammar::Param;
use crate::{Args, Class, Reading, Result, Value};

pub const COMPARED: &[Param] = &[
    Param::Column("column"),
    Param::Operator,
    Param::Value("value"),
];
pub const PRICES: &str = "(-1), (4), (6), (NULL)";

pub const ROW_COUNT: Definition = Definition {
    name: "row_count",
    family: Family::Measure,
    traits: Traits::NONE,
    params: &[Param::Operator, Param::Count("count")],
    summary: "Holds when the count of rows compares true.",
    example: Example::new("row_count(>=, 3)", "id", "(1), (2)", None),
    criterion: |cx| Ok(rows_judged_by(count_expectation(cx.args))),
    complaint: |args, reading| {
        format!(
            "The row count is {}; it must be {} {}",
            reading.observed.as_deref().unwrap_or("0"),
            args.operator,
            args.counts[0]
        )
    },
};

pub fn rows_judged_by(expectation: Expectation) -> Criterion {
    Criterion::Aggregates {
        aggregates: vec!["count(*)".to_owned()],
        from_statistics: true,
        expectation,
    }
}

pub const MIN: Definition = Definition {
    name: "min",
    family: Family::Measure,
    traits: Traits {
        shows_row_value: true,
        ..Traits::NONE
    },
    params: COMPARED,
    summary: "Holds when the least value compares true.",
    example: Example::new("min(price, >=, 0)", "price", PRICES, None),
    criterion: |cx| extreme(cx, "min"),
    complaint: |args, reading| must_be("minimum", args, reading),
};

pub const MAX: Definition = Definition {
    name: "max",
    family: Family::Measure,
    traits: Traits {
        shows_row_value: true,
        ..Traits::NONE
    },
    params: COMPARED,
    summary: "Holds when the greatest value compares true.",
    example: Example::new("max(price, <=, 5)", "price", PRICES, None),
    criterion: |cx| extreme(cx, "max"),
    complaint: |args, reading| must_be("maximum", args, reading),
};

fn extreme(cx: &Context, function: &str) -> Result<Criterion> {
    let value = match cx.type_to_read(false)? {
        Some(sql_type) => cx.typed(0, &sql_type)?,
        None => cx.value()?,
    };
    let expectation = Expectation::on_first(comparison(cx, &value)?, false);
    Ok(Criterion::Aggregates {
        aggregates: vec![format!("{function}({})", value.sql)],
        from_statistics: true,
        expectation,
    })
}

/// SQL for whether a metric of the value's type compares true with the call's limit.
pub fn comparison(cx: &Context, value: &Value) -> Result<impl Fn(&str) -> String + use<>> {
    let operator = cx.args.operator;
    let limit = cx.literals(value)?.remove(0);
    let may_be_nan = value.class == Class::Float;
    Ok(move |metric: &str| {
        let comparison = format!("{metric} {operator} {limit}");
        if may_be_nan {
            format!("{comparison} AND NOT isnan({metric})")
        } else {
            comparison
        }
    })
}

pub fn must_be(metric: &str, args: &Args, reading: &Reading) -> String {
    format!(
        "the {metric} is {}; it must be {} {}",
        reading.shown(),
        args.operator,
        args.values[0]
    )
}

pub const FRESHNESS: Definition = Definition {
    name: "freshness",
    family: Family::Measure,
    traits: Traits {
        shows_row_value: true,
        ..Traits::NONE
    },
    params: &[Param::Column("column"), Param::Age],
    summary: "Holds when the latest value is no older than the age, such as `30m`, `24h` or `7d`. Values over a day in \
              the future are ignored. A date counts from its midnight. A date or a timestamp with no time zone is read \
              in the project's `TimeZone`, or in the extension, in the session's. If the project sets none, and UTC and \
              the machine's zone give different verdicts, that is an error.",
    example: Example::new(
        "freshness(loaded_at, 24h)",
        "loaded_at",
        "(TIMESTAMP '2020-01-01 00:00:00')",
        None,
    ),
    criterion: freshness,
    complaint: |args, reading| {
        format!(
            "the latest value is {}; it must be at most {} old",
            reading.shown(),
            args.text
        )
    },
};

/// Clocks and zones may put a true value this far ahead. A later one is a placeholder or a mistake.
const MAX_SECONDS_AHEAD: u64 = 24 * 60 * 60;

fn freshness(cx: &Context) -> Result<Criterion> {
    let column = cx.column(0)?;
    let value = cx.typed(
        0,
        if column.class() == Class::Timestamp {
            &column.sql_type
        } else {
            "TIMESTAMP"
        },
    )?;
    if !value.class.is_temporal() {
        return Err(cx.wrong_type(&value, "not a date or a timestamp"));
    }
    let value = value.in_microseconds();
    let from_now = |sign: &str, seconds: u64| {
        let instant = cx
            .dialect
            .operator("now()", sign, &format!("INTERVAL '{seconds} seconds'"));
        if value.has_time_zone() {
            Value::new(instant, &value.sql_type)
        } else {
            cx.clock.local_time(&instant)
        }
    };
    let oldest = from_now("-", cx.args.counts[0]).sql;
    let newest = from_now("+", MAX_SECONDS_AHEAD).cast(&value.sql_type).sql;
    let latest = format!("max(CASE WHEN {0} <= {newest} THEN {0} END)", value.sql);
    let expectation = Expectation::on_first(move |latest| format!("{latest} >= {oldest}"), false);
    Ok(Criterion::Aggregates {
        aggregates: vec![latest],
        from_statistics: false,
        expectation,
    })
}
