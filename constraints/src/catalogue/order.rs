//! Constraints on values in their order, whatever the order of the rows.

use super::definition::{Definition, Example, Family, Traits};
use crate::context::Context;
use crate::criterion::{CURRENT, Criterion, PREVIOUS};
use crate::grammar::{Literal, Param};
use crate::{Class, Dialect, Error, Reading, Result, Value};

pub const SEQUENTIAL: Definition = Definition {
    name: "sequential",
    family: Family::Set,
    traits: Traits::NONE,
    params: &[Param::Column("column")],
    summary: "Holds when neighbouring distinct values that are not NULL differ by exactly 1, or by one day for dates. \
              A float counts as the decimal that it is shown as. The violations are the wrong gaps.",
    example: Example::new(
        "sequential(id)",
        "id",
        "(2), (1), (2), (5), (7), (NULL)",
        Some(2),
    ),
    criterion: |cx| {
        gaps(
            cx,
            &Literal {
                text: "1".to_owned(),
                quoted: false,
            },
        )
    },
    complaint: |_, reading| wrong_gaps(reading, "1"),
};

pub const SEQUENTIAL_STEP: Definition = Definition {
    name: "sequential_step",
    family: Family::Set,
    traits: Traits::NONE,
    params: &[Param::Column("column"), Param::Value("step")],
    summary: "As `sequential`, with another step: a number, a number of days for dates, or an interval such as \
              `'1 hour'` for timestamps.",
    example: Example::new(
        "sequential_step(id, 5)",
        "id",
        "(0), (5), (10), (13)",
        Some(1),
    ),
    criterion: |cx| gaps(cx, &cx.args.values[0]),
    complaint: |args, reading| wrong_gaps(reading, &args.values[0].text),
};

fn gaps(cx: &Context, step: &Literal) -> Result<Criterion> {
    if step.is_number() && step.text.parse::<f64>().is_ok_and(|step| step <= 0.0) {
        return Err(Error::new("the step must be above zero")
            .at(&step.text)
            .help("values are taken in rising order"));
    }
    let dialect = cx.dialect;
    let whole = step
        .text
        .parse::<i64>()
        .ok()
        .and_then(|step| u64::try_from(step).ok());
    let mut value = sequence_value(cx, whole.is_some())?;
    if value.has_time_zone() && counts_days(step) {
        value = cx.clock.on_calendar(value);
    }
    let previous = Value::new(PREVIOUS.to_owned(), &value.sql_type);
    let after = |previous: &str| dialect.operator(previous, "+", &step.text);
    let next = match value.class {
        Class::Date if whole.is_some() => after(PREVIOUS),
        // In its own type, the sum could overflow.
        _ if whole.is_some() && value.class == Class::Integer
            || step.is_number() && value.sql_type == "UBIGINT" =>
        {
            after(&previous.cast(dialect.wide_integer_type()).sql)
        }
        class if class.is_number() && step.is_number() => after(PREVIOUS),
        Class::Date | Class::Timestamp if !step.is_number() => {
            let interval = format!("INTERVAL {}", dialect.string(&step.text));
            dialect.operator(&previous.in_microseconds().sql, "+", &interval)
        }
        _ => {
            return Err(cx.wrong_type(&value, &format!("which cannot rise in steps of {step}")).help(
                "numbers and dates take a number; timestamps take an interval, as in `sequential_step(at, '1 hour')`",
            ));
        }
    };
    let follows = match value.class {
        Class::Float => float_follows(&step.without_exponent(), dialect),
        _ if !step.is_number() => timestamp_follows(&previous, &next, dialect),
        _ => format!("{CURRENT} = {next}"),
    };
    let whole_step = whole.filter(|_| matches!(value.class, Class::Integer | Class::Date));
    Ok(Criterion::Gaps {
        position: dialect.position(&value)?,
        value,
        follows,
        next,
        whole_step,
    })
}

/// The column in a type that holds its values exactly.
fn sequence_value(cx: &Context, has_whole_step: bool) -> Result<Value> {
    let column = cx.column(0)?;
    if cx.value()?.class != Class::Text {
        return cx.value();
    }
    match column.class() {
        Class::Text if has_whole_step => cx.typed(0, "BIGINT"),
        Class::Text | Class::Float => {
            // Reading it as a float raises the usual error for text that is no number at all.
            let number = cx.typed(0, "DOUBLE")?;
            let exact = cx.exact_decimal(37)?;
            let message = format!(
                "column {} holds a number with too many digits to compare exactly",
                column.name
            );
            let refusal = format!(
                "CAST({} AS {})",
                cx.dialect.raise(&cx.dialect.string(&message)),
                exact.sql_type
            );
            let sql = format!(
                "coalesce({}, CASE WHEN {} IS NOT NULL THEN {refusal} END)",
                exact.sql, number.sql
            );
            Ok(Value { sql, ..exact })
        }
        _ => cx.typed(0, &column.sql_type),
    }
}

/// Whether the step's length depends on daylight saving time.
fn counts_days(step: &Literal) -> bool {
    let text = step.text.to_lowercase();
    ["day", "week", "mon", "quarter", "year"]
        .iter()
        .any(|unit| text.contains(unit))
}

/// Adding floats rounds, so that 1.0000000000000002 + 1 is 2 and 0.2 + 0.1 is not 0.3. Unless the
/// sum and the difference agree, the two values are compared as the decimals that they are shown
/// as.
fn float_follows(step: &str, dialect: &dyn Dialect) -> String {
    let decimal = |float: &str| {
        format!(
            "TRY_CAST(CAST({float} AS {}) AS DECIMAL(37, 18))",
            dialect.text_type()
        )
    };
    let sum = dialect.operator(PREVIOUS, "+", step);
    let difference = dialect.operator(CURRENT, "-", step);
    let exact_sum = dialect.operator(&decimal(PREVIOUS), "+", step);
    format!(
        "CASE WHEN {CURRENT} = {sum} AND {PREVIOUS} = {difference} THEN true ELSE {} = {exact_sum} END",
        decimal(CURRENT)
    )
}

fn timestamp_follows(previous: &Value, next: &str, dialect: &dyn Dialect) -> String {
    let current = Value::new(CURRENT.to_owned(), &previous.sql_type);
    let follows = format!("{} = {next}", current.in_microseconds().sql);
    if !previous.sql_type.ends_with("_NS") {
        return follows;
    }
    // An interval has no nanoseconds, so both values must have the same.
    let difference = dialect.operator(
        &format!("epoch_ns({CURRENT})"),
        "-",
        &format!("epoch_ns({PREVIOUS})"),
    );
    format!(
        "{follows} AND {} = 0",
        dialect.operator(&difference, "%", "1000")
    )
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
    traits: Traits::NONE,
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
    criterion: overlaps,
    complaint: |_, reading| reading.share("overlap an earlier interval or end before they start"),
};

fn overlaps(cx: &Context) -> Result<Criterion> {
    let columns = [cx.column(0)?, cx.column(1)?];
    // Both ends in a text file are read as one type: the finer of the two that they seem to have.
    let seeming = [
        Class::Timestamp,
        Class::Float,
        Class::Date,
        Class::Time,
        Class::Decimal,
        Class::Integer,
    ]
    .into_iter()
    .find_map(|class| columns.iter().find(|column| column.class() == class));
    let sql_type = seeming.map_or("TIMESTAMP", |column| &column.sql_type);
    let read = |index: usize| match (Class::of(sql_type), columns[index].class()) {
        // One end's decimal type could round the other end.
        (Class::Decimal, Class::Integer | Class::Decimal) => {
            cx.typed(index, &columns[index].sql_type)
        }
        (Class::Decimal, _) => cx.typed(index, "DECIMAL(38, 18)"),
        _ => cx.typed(index, sql_type),
    };
    let (mut start, mut end) = cx.clock.aligned(read(0)?, read(1)?);
    let position = cx.dialect.position(&start)?;
    if start.class == Class::Integer
        && end.class == Class::Integer
        && start.sql_type != end.sql_type
    {
        start = start.cast("BIGINT");
        end = end.cast("BIGINT");
    }
    Ok(Criterion::Overlaps {
        start,
        end,
        position,
    })
}
