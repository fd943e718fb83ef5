//! Constraints that compare a run with the model's earlier ones.

use super::definition::{Definition, Example, Family, Traits};
use super::measures::rows_judged_by;
use crate::context::Context;
use crate::criterion::{Criterion, Expectation};
use crate::grammar::{Metric, Param};
use crate::{Args, Baseline, Dialect, Error, Ratio, Reading, Result, Usual, in_short};

pub const ROW_COUNT_DELTA: Definition = Definition {
    name: "row_count_delta",
    family: Family::Whole,
    traits: Traits {
        needs_history: true,
        ..Traits::NONE
    },
    params: &[Param::MaxChange],
    summary: "Holds when the count of rows differs by at most the percentage from that of the model's last published \
              run, or else from the rows at this run's start. With `on batch`, it compares the batch with the last one that was written. \
              A model's first run passes. It takes no `where`, and only a model has runs; the example follows a run \
              of 10 rows.",
    example: Example::new("row_count_delta(20)", "id", "(1), (2)", None),
    criterion: |cx| {
        let Ratio { parts, whole } = cx.args.tolerance.unwrap_or(Ratio::ZERO);
        let before = match cx.subject.baseline {
            Baseline::Unknown | Baseline::History(_) => {
                return Err(Error::new(
                    "`row_count_delta` needs a model that rowgate has published",
                ));
            }
            Baseline::FirstRun => {
                return Ok(rows_judged_by(Expectation::on_first(
                    |_| "true".to_owned(),
                    true,
                )));
            }
            Baseline::Rows(before) => before,
        };
        let allowed = u128::from(before) * u128::from(parts) / u128::from(whole);
        let fewest = u128::from(before).saturating_sub(allowed);
        let most = u128::from(before) + allowed;
        Ok(rows_judged_by(Expectation::new(
            move |count, _| format!("{} BETWEEN {fewest} AND {most}", count[0]),
            move |_, _| format!("CAST({before} AS BIGINT)"),
        )))
    },
    complaint: |args, reading| {
        let limit = args.tolerance.unwrap_or(Ratio::ZERO);
        format!(
            "The row count went from {} to {}; it may change by {limit}",
            reading.shown(),
            reading.rows
        )
    },
};

pub const NO_ANOMALY: Definition = Definition {
    name: "no_anomaly",
    params: &[Param::Metric, Param::Deviations],
    summary: "Holds when the metric is within so many robust standard deviations, 3 by default, of its median in the \
              last 30 published runs. The metric is `row_count`, `null_percent(c)`, `mean(c)`, `sum(c)`, \
              `distinct_count(c)` or `uniqueness(c)`. With under 7 runs it passes, and says that it is learning. If most \
              runs had just the same metric, it may move by 1%. See [volume and drift](history.md#volume-and-drift); \
              the example follows 7 runs of 10 rows.",
    example: Example::new("no_anomaly(row_count)", "id", "(1), (2)", None),
    criterion: no_anomaly,
    complaint: unusual,
    ..ROW_COUNT_DELTA
};

/// SQL for a metric, from what was measured.
type Formula = fn(&[String], &dyn Dialect) -> String;

fn no_anomaly(cx: &Context) -> Result<Criterion> {
    let (Baseline::History(earlier), Some(metric)) = (cx.subject.baseline, cx.args.metric) else {
        return Err(Error::new("`no_anomaly` needs a model's history")
            .help("use it in a model, with `rowgate run`"));
    };
    let range = Usual::of(earlier, cx.args.deviations).range;
    let judged = |formula: Formula| {
        let holds = move |measured: &[String], dialect: &dyn Dialect| match &range {
            None => "true".to_owned(),
            Some(range) => format!(
                "{} BETWEEN CAST('{:e}' AS DOUBLE) AND CAST('{:e}' AS DOUBLE)",
                formula(measured, dialect),
                range.start(),
                range.end()
            ),
        };
        Expectation::new(holds, formula)
    };
    let first: Formula = |measured, _| measured[0].clone();
    let number = || Ok::<_, Error>(cx.numbers()?.cast("DOUBLE").sql);
    let (aggregates, formula): (_, Formula) = match metric {
        Metric::RowCount => return Ok(rows_judged_by(judged(first))),
        Metric::DistinctCount => return distinct(cx, judged(first)),
        Metric::Uniqueness => {
            return distinct(
                cx,
                judged(|counts, dialect| {
                    share(&format!("greatest({}, 1)", counts[1]), &counts[2], dialect)
                }),
            );
        }
        Metric::Mean => (vec![format!("avg({})", number()?)], first),
        Metric::Sum => (vec![format!("sum({})", number()?)], |sum, _| {
            format!("coalesce({}, 0)", sum[0])
        }),
        Metric::NullPercent => (
            vec!["count(*)".to_owned(), format!("count({})", cx.value()?.sql)],
            |counts, dialect| {
                let nulls = dialect.operator(&counts[0], "-", &counts[1]);
                share(&dialect.operator("100", "*", &nulls), &counts[0], dialect)
            },
        ),
    };
    Ok(Criterion::Aggregates {
        aggregates,
        from_statistics: false,
        expectation: judged(formula),
    })
}

fn distinct(cx: &Context, expectation: Expectation) -> Result<Criterion> {
    Ok(Criterion::Distinct {
        key: cx.key_part(&cx.args.columns[0])?,
        up_to_two: false,
        expectation,
    })
}

fn share(part: &str, rows: &str, dialect: &dyn Dialect) -> String {
    dialect.operator(
        &format!("CAST({part} AS DOUBLE)"),
        "/",
        &format!("greatest({rows}, 1)"),
    )
}

fn unusual(args: &Args, reading: &Reading) -> String {
    let the = if args.columns.is_empty() {
        "The"
    } else {
        "the"
    };
    let metric = args.metric.map_or("metric", Metric::in_words);
    let value = reading
        .shown()
        .parse()
        .map_or(reading.shown().to_owned(), in_short);
    let mut message = format!("{the} {metric} is {value}");
    if let Some(Usual {
        runs,
        range: Some(range),
    }) = &reading.usual
    {
        let (least, most) = (in_short(*range.start()), in_short(*range.end()));
        message += &format!("; by the last {runs} runs, {least} to {most} is usual");
    }
    message
}
