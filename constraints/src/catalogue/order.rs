//! Constraints on values in their order, whatever the order of the rows.

use super::{Definition, Example, Family};
use crate::context::Context;
use crate::grammar::{Literal, Param};
use crate::test::{Step, Test};
use crate::{Class, Error, Reading, Result};

pub const SEQUENTIAL: Definition = Definition {
    name: "sequential",
    family: Family::Set,
    params: &[Param::Column("column")],
    summary: "Holds when neighbouring distinct values that are not NULL differ by exactly 1, or by one day for dates. \
              The violations are the wrong gaps.",
    example: Example::new("sequential(id)", "id", "(2), (1), (2), (5), (7), (NULL)", Some(2)),
    test: |cx| gaps(cx, &Literal { text: "1".to_owned(), quoted: false }),
    complaint: |_, reading| wrong_gaps(reading, "1"),
};

pub const SEQUENTIAL_STEP: Definition = Definition {
    name: "sequential_step",
    family: Family::Set,
    params: &[Param::Column("column"), Param::Value("step")],
    summary: "As `sequential`, with another step: a number, a number of days for dates, or an interval such as \
              `'1 hour'` for timestamps.",
    example: Example::new("sequential_step(id, 5)", "id", "(0), (5), (10), (13)", Some(1)),
    test: |cx| gaps(cx, &cx.args.values[0]),
    complaint: |args, reading| wrong_gaps(reading, &args.values[0].text),
};

fn gaps(cx: &Context, step: &Literal) -> Result<Test> {
    let column = cx.column(0)?;
    let whole = step.text.parse::<i64>().ok().and_then(|step| u64::try_from(step).ok());
    let value = match column.class() {
        Class::Text | Class::Integer if whole.is_some() => cx.typed(0, "BIGINT")?,
        Class::Text | Class::Integer | Class::Float => cx.typed(0, "DECIMAL(38, 12)")?,
        _ => cx.typed(0, &column.sql_type)?,
    };
    if step.is_number() && step.text.parse::<f64>().is_ok_and(|step| step <= 0.0) {
        return Err(Error::new("the step must be above zero").at(&step.text).help("values are taken in rising order"));
    }
    let step = match (value.class, whole) {
        (Class::Integer | Class::Date, Some(whole)) => Step::Whole(whole),
        (class, _) if class.is_number() && step.is_number() => Step::Sql(step.text.clone()),
        (class, _) if class.is_moment() && !step.is_number() => {
            Step::Sql(format!("INTERVAL {}", cx.dialect.string(&step.text)))
        }
        _ => {
            return Err(cx.wrong_type(&value, &format!("which cannot rise in steps of {step}")).help(
                "numbers and dates take a number; timestamps take an interval, as in `sequential_step(at, '1 hour')`",
            ));
        }
    };
    Ok(Test::Gaps { position: cx.dialect.position(&value)?, value, step })
}

fn wrong_gaps(reading: &Reading, step: &str) -> String {
    match reading.violations.unwrap_or_default() {
        1 => format!("1 gap between neighbouring values is not {step}"),
        gaps => format!("{gaps} gaps between neighbouring values are not {step}"),
    }
}

pub const NO_OVERLAP: Definition = Definition {
    name: "no_overlap",
    family: Family::Set,
    params: &[Param::Column("start"), Param::Column("end")],
    summary: "Holds when no two intervals `[start, end)` share a point. A NULL end is open, a NULL start is ignored, and \
              an interval of no length overlaps nothing. The violations are the reversed intervals, and those that \
              start (in order of start, then end) before an earlier one has ended.",
    example: Example::new(
        "no_overlap(valid_from, valid_to)",
        "valid_from, valid_to",
        "(1, 4), (4, NULL), (6, 7)",
        Some(1),
    ),
    test: overlaps,
    complaint: |_, reading| reading.share("overlap an earlier interval or end before they start"),
};

fn overlaps(cx: &Context) -> Result<Test> {
    let columns = [cx.column(0)?, cx.column(1)?];
    // Both ends in a text file are read as one type: the finer of the two that they seem to have.
    let seeming = [Class::Timestamp, Class::Float, Class::Date, Class::Time, Class::Decimal, Class::Integer]
        .into_iter()
        .find_map(|class| columns.iter().find(|column| column.class() == class));
    let sql_type = seeming.map_or("TIMESTAMP", |column| &column.sql_type);
    let (start, end) = (cx.typed(0, sql_type)?, cx.typed(1, sql_type)?);
    let position = cx.dialect.position(&start)?;
    Ok(match (start.class, end.class) {
        (Class::Integer, Class::Integer) if start.sql_type != end.sql_type => {
            Test::Overlaps { start: start.cast("BIGINT"), end: end.cast("BIGINT"), position }
        }
        _ => Test::Overlaps { start, end, position },
    })
}
