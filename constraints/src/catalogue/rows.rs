//! Constraints on each row's values.

use super::definition::{Definition, Example, Family, Traits};
use crate::context::{Comparable, Context};
use crate::criterion::{Criterion, Predicate};
use crate::grammar::{Operator, Param};
use crate::{Args, Class, Result, Storage, Value};

const COLUMN: Param = Param::Column("column");

pub const NOT_NULL: Definition = Definition {
    name: "not_null",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN],
    summary: "A row violates when the value is NULL.",
    example: Example::new(
        "not_null(email)",
        "email",
        "('ada@example.com'), (''), (NULL)",
        Some(1),
    ),
    criterion: |cx| {
        let value = cx.value()?.sql;
        Ok(Criterion::Rows(Predicate {
            violates: format!("{value} IS NULL"),
            unreadable: None,
            filters_well: false,
            complying: Some(format!("count({value})")),
        }))
    },
    complaint: |_, reading| reading.share("are NULL"),
};

pub const COMPARE: Definition = Definition {
    name: "compare",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Operator, Param::Value("value")],
    summary: "A row violates when the comparison is false, or the value is NaN. The operators are `=`, `!=`, `<>`, `<`, \
              `<=`, `>` and `>=`. A bare word is text; to compare two columns, use `check`.",
    example: Example::new("compare(age, >=, 0)", "age", "(0), (-1), (NULL)", Some(1)),
    criterion: |cx| {
        let operator = cx.args.operator;
        if operator == Operator::NotEqual && cx.stray_numbers()?.is_some() {
            return (NOT_IN.criterion)(cx);
        }
        let column = cx.comparable(operator.is_equality())?;
        let holds = format!("{} {operator} {}", column.value.sql, column.literals[0]);
        Ok(outside(&column, &holds))
    },
    complaint: |args, reading| {
        reading.share(&format!("are not {} {}", args.operator, args.values[0]))
    },
};

pub const BETWEEN: Definition = Definition {
    name: "between",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Value("low"), Param::Value("high")],
    summary: "A row violates when the value is outside the bounds, which are inclusive, or is NaN.",
    example: Example::new(
        "between(rating, 1, 5)",
        "rating",
        "(1), (5), (0), (6), (NULL)",
        Some(2),
    ),
    criterion: |cx| {
        let column = cx.comparable(false)?;
        let holds = format!(
            "{} BETWEEN {} AND {}",
            column.value.sql, column.literals[0], column.literals[1]
        );
        Ok(outside(&column, &holds))
    },
    complaint: |args, reading| {
        reading.share(&format!(
            "are not between {} and {}",
            args.values[0], args.values[1]
        ))
    },
};

/// Rows for which `holds` is false, and those for which it cannot be trusted: SQL puts NaN above
/// every number, and text that is no number reads as NULL.
fn outside(column: &Comparable, holds: &str) -> Criterion {
    let value = &column.value;
    let unreadable = column
        .text
        .as_ref()
        .map(|text| format!("({} IS NULL AND {} IS NOT NULL)", value.sql, text.sql));
    let mut causes = vec![format!("NOT ({holds})")];
    if value.class == Class::Float {
        causes.push(format!("isnan({})", value.sql));
    }
    causes.extend(unreadable.clone());
    Criterion::Rows(Predicate {
        violates: causes.join(" OR "),
        unreadable,
        filters_well: value.class == Class::Text,
        complying: None,
    })
}

pub const IN_LIST: Definition = Definition {
    name: "in_list",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Values],
    summary: "A row violates when the value is not listed. Values compare in the column's type; in a text file they \
              must be written as listed.",
    example: Example::new(
        "in_list(status, 'active,inactive')",
        "status",
        "('active'), ('Active'), (NULL)",
        Some(1),
    ),
    criterion: |cx| {
        let column = cx.comparable(true)?;
        Ok(Criterion::filtered_rows(match &column.text {
            Some(_) if column.value.class == Class::Boolean => {
                return Ok(outside(&column, &listed(cx, &column.value)?));
            }
            Some(text) => format!("NOT ({})", listed(cx, text)?),
            None => format!("NOT ({})", listed(cx, &column.value)?),
        }))
    },
    complaint: |args, reading| reading.share(&format!("are not one of {}", shown(args))),
};

pub const NOT_IN: Definition = Definition {
    name: "not_in",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Values],
    summary: "A row violates when the value is listed.",
    example: Example::new(
        "not_in(role, 'deleted')",
        "role",
        "('admin'), ('deleted'), (NULL)",
        Some(1),
    ),
    criterion: |cx| {
        let column = cx.comparable(true)?;
        let numbers = cx.stray_numbers()?;
        let forms = [Some(&column.value), column.text.as_ref(), numbers.as_ref()]
            .into_iter()
            .flatten();
        Ok(Criterion::filtered_rows(
            forms
                .map(|form| listed(cx, form))
                .collect::<Result<Vec<_>>>()?
                .join(" OR "),
        ))
    },
    complaint: |args, reading| reading.share(&format!("are one of {}", shown(args))),
};

fn listed(cx: &Context, value: &Value) -> Result<String> {
    if let Some(pattern) = list_as_pattern(cx, value) {
        return cx.dialect.matches(&value.sql, &pattern);
    }
    Ok(format!(
        "{} IN ({})",
        value.sql,
        cx.literals(value)?.join(", ")
    ))
}

/// With no dictionary, `IN` compares each row with each text. The kernel of `matches` looks at a
/// text once for each batch, which is several times as fast.
fn list_as_pattern(cx: &Context, value: &Value) -> Option<String> {
    /// A longer pattern would take longer to compile than it saves.
    const MAX_BYTES: usize = 200;
    let is_plain_text = value.class == Class::Text && !value.collated;
    if cx.subject.relation.storage != Storage::Frame || !is_plain_text {
        return None;
    }
    let texts = cx
        .args
        .values
        .iter()
        .map(|listed| regex_syntax::escape(&listed.text));
    let pattern = texts.collect::<Vec<_>>().join("|");
    (pattern.len() <= MAX_BYTES).then_some(pattern)
}

fn shown(args: &Args) -> String {
    const SHOWN: usize = 10;
    let values: Vec<String> = args
        .values
        .iter()
        .take(SHOWN)
        .map(ToString::to_string)
        .collect();
    let more = if args.values.len() > SHOWN {
        ", …"
    } else {
        ""
    };
    values.join(", ") + more
}

pub const CHECK: Definition = Definition {
    name: "check",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[Param::Label, Param::Expression("expression")],
    summary: "A row violates when the SQL expression is false. NULL complies, as in SQL's CHECK. The first argument \
              only labels the message.",
    example: Example::new(
        "check(total, total >= paid)",
        "total, paid",
        "(5, 5), (5, 9), (5, NULL)",
        Some(1),
    ),
    criterion: |cx| Ok(Criterion::rows(format!("NOT {}", cx.expression))),
    complaint: |args, reading| {
        reading.share(&format!(
            "fail {}",
            args.expression.as_deref().unwrap_or_default()
        ))
    },
};

pub const REQUIRED_IF: Definition = Definition {
    name: "required_if",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Expression("condition")],
    summary: "A row violates when the SQL condition is true and the value is NULL.",
    example: Example::new(
        "required_if(delivered_on, status = 'delivered')",
        "delivered_on, status",
        "(DATE '2026-03-01', 'delivered'), (NULL, 'delivered'), (NULL, 'open')",
        Some(1),
    ),
    criterion: |cx| {
        Ok(Criterion::rows(format!(
            "{} IS NULL AND {}",
            cx.value()?.sql,
            cx.expression
        )))
    },
    complaint: |args, reading| {
        reading.share(&format!(
            "are NULL although {}",
            args.expression.as_deref().unwrap_or_default()
        ))
    },
};

pub const VALID_TYPE: Definition = Definition {
    name: "valid_type",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Type],
    summary: "A row violates when `TRY_CAST` to the type gives NULL for a value that is not NULL. In a \
              text file, a column of numbers or dates is first read in its own spelling, such as `1.234,5`.",
    example: Example::new(
        "valid_type(amount, DECIMAL(10, 2))",
        "amount",
        "('1.5'), ('n/a'), (NULL)",
        Some(1),
    ),
    criterion: |cx| {
        let value = cx.castable()?;
        Ok(Criterion::rows(format!(
            "{} IS NOT NULL AND {}",
            value.sql,
            cx.dialect.fails_cast(&value, &cx.args.text)?
        )))
    },
    complaint: |args, reading| reading.share(&format!("are not a valid {}", args.text)),
};

pub const NO_NAN: Definition = Definition {
    name: "no_nan",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN],
    summary: "A row violates when the value is NaN.",
    example: Example::new(
        "no_nan(amount)",
        "amount",
        "(CAST('NaN' AS DOUBLE)), (CAST('Infinity' AS DOUBLE)), (1)",
        Some(1),
    ),
    criterion: |cx| Ok(Criterion::rows(format!("isnan({})", float(cx)?))),
    complaint: |_, reading| reading.share("are NaN"),
};

pub const FINITE: Definition = Definition {
    name: "finite",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN],
    summary: "A row violates when the value is NaN or infinite.",
    example: Example::new(
        "finite(amount)",
        "amount",
        "(CAST('NaN' AS DOUBLE)), (CAST('Infinity' AS DOUBLE)), (1)",
        Some(2),
    ),
    criterion: |cx| {
        if cx.value()?.class.is_temporal() {
            return Ok(Criterion::rows(format!(
                "{} IN ('infinity', '-infinity')",
                cx.value()?.text(cx.dialect).sql
            )));
        }
        // NaN sorts above infinity.
        Ok(Criterion::rows(format!(
            "abs({}) >= CAST('Infinity' AS DOUBLE)",
            float(cx)?
        )))
    },
    complaint: |_, reading| reading.share("are NaN or infinite"),
};

fn float(cx: &Context) -> Result<String> {
    let value = cx.value()?;
    match value.class {
        Class::Float => Ok(value.sql),
        Class::Integer | Class::Decimal => Ok(value.cast("DOUBLE").sql),
        Class::Text => Ok(cx.dialect.read_text(&value.sql, "DOUBLE")),
        _ => Err(cx.wrong_type(&value, "not a number")),
    }
}
