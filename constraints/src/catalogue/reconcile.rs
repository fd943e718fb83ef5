//! Constraints that compare a total with that of another table.

use super::definition::{Definition, Example, Family, Traits};
use super::references::comparable_pair;
use crate::context::Context;
use crate::criterion::{Criterion, Expectation, Term};
use crate::grammar::{Margin, Param};
use crate::parent::PARENT;
use crate::{Class, Dialect, Error, Ratio, Reading, Result, Value, without_padding};

/// Stands between the two totals in what is observed.
const AGAINST: &str = " against ";

pub const RECONCILE_COUNT: Definition = Definition {
    name: "reconcile_count",
    family: Family::Measure,
    traits: Traits::NONE,
    params: &[Param::Table],
    summary: "Holds when there are as many rows as in the other table. `where` picks among this table's rows only. \
              Both tables must have the columns of `per`, and a group that only one has counts as 0 in the other.",
    example: Example::new("reconcile_count(t) where id > 1", "id", "(1), (2)", None),
    criterion: |cx| {
        let terms = [false, true].map(|is_of_parent| Term {
            is_of_parent,
            aggregate: "count(*)".to_owned(),
        });
        let has_groups = !cx.per.is_empty();
        let expectation = Expectation::new(
            |counts, _| format!("{} = {}", or_zero(&counts[0]), or_zero(&counts[1])),
            move |counts, dialect| {
                if has_groups {
                    both(counts, dialect)
                } else {
                    counts[1].clone()
                }
            },
        );
        totals(cx, terms.into(), expectation)
    },
    complaint: |args, reading| {
        let (own, theirs) = match reading.failed_groups {
            Some(_) => each(reading),
            None => (reading.rows.to_string(), reading.shown().to_owned()),
        };
        format!(
            "The row count is {own}, but that of {} is {theirs}",
            args.table_name()
        )
    },
};

pub const RECONCILE_SUM: Definition = Definition {
    name: "reconcile_sum",
    params: &[
        Param::Column("column"),
        Param::Table,
        Param::ParentColumn,
        Param::Margin,
    ],
    summary: "Holds when the sum equals that of the other table's column. The tolerance is a share of the other sum, \
              such as `1%`, or an amount, such as `0.01`. The sum of no values is 0. Floats may also differ by what adding \
              them up can round away. `where` and `per` are as in `reconcile_count`.",
    example: Example::new(
        "reconcile_sum(paid, t, total, 1%)",
        "paid, total",
        "(50, 50), (48, 50)",
        None,
    ),
    criterion: reconcile_sum,
    complaint: |args, reading| {
        let (own, theirs) = each(reading);
        let other = format!("{}({})", args.table_name(), args.parent_columns.concat());
        let allowed = match &args.margin {
            Some(Margin::Share(share)) => format!("; they may differ by {share}"),
            Some(Margin::Amount(amount)) => format!("; they may differ by {amount}"),
            None => String::new(),
        };
        format!("the sum is {own}, but that of {other} is {theirs}{allowed}")
    },
    ..RECONCILE_COUNT
};

fn totals(cx: &Context, terms: Vec<Term>, expectation: Expectation) -> Result<Criterion> {
    let groups = cx.per.iter().map(|name| comparable_pair(cx, name, name));
    Ok(Criterion::Totals {
        terms,
        groups: groups.collect::<Result<_>>()?,
        expectation: Expectation {
            holds_without_rows: true,
            ..expectation
        },
    })
}

fn reconcile_sum(cx: &Context) -> Result<Criterion> {
    let sides = [(false, cx.numbers()?), (true, parent_numbers(cx)?)];
    let (float_sum, rounding) = cx.dialect.float_sum();
    let mut terms = Vec::new();
    let mut magnitudes = Vec::new();
    for (is_of_parent, value) in sides {
        let term = |function: &str, argument: String| Term {
            is_of_parent,
            aggregate: format!("{function}({argument})"),
        };
        if value.class == Class::Float {
            let value = value.cast("DOUBLE").sql;
            magnitudes.push(term("sum", format!("abs({value})")));
            terms.push(term(float_sum, value));
        } else {
            terms.push(term("sum", cx.dialect.summand(&value)));
        }
    }
    terms.extend(magnitudes);

    let margin = cx.args.margin.clone();
    let holds = move |measured: &[String], dialect: &dyn Dialect| {
        let (own, theirs) = (or_zero(&measured[0]), or_zero(&measured[1]));
        let mut difference = format!("abs({})", dialect.operator(&own, "-", &theirs));
        let mut conditions = Vec::new();
        for magnitude in measured[2..].iter().map(|sum| or_zero(sum)) {
            // NaN sorts above infinity, and equals itself.
            conditions.push(format!("{magnitude} < CAST('Infinity' AS DOUBLE)"));
            let rounded_away = dialect.operator(&magnitude, "*", &format!("{rounding:e}"));
            difference = dialect.operator(&difference, "-", &rounded_away);
        }
        conditions.push(is_within(&difference, &theirs, margin.as_ref(), dialect));
        conditions.join(" AND ")
    };
    totals(cx, terms, Expectation::new(holds, both))
}

fn parent_numbers(cx: &Context) -> Result<Value> {
    let (parent, name) = (cx.parent()?, &cx.args.parent_columns[0]);
    let column = parent.column(name)?;
    let value = column.typed_value(PARENT, cx.dialect);
    match value.class {
        Class::Text => Ok(column.read_or_fail(&value.sql, "DOUBLE", cx.dialect)),
        class if class.is_number() => Ok(value),
        _ => {
            let message = format!(
                "`{}.{name}` is {}, not a number",
                parent.name, value.sql_type
            );
            Err(Error::new(message).at(name))
        }
    }
}

fn is_within(
    difference: &str,
    theirs: &str,
    margin: Option<&Margin>,
    dialect: &dyn Dialect,
) -> String {
    match margin {
        None => format!("{difference} <= 0"),
        Some(Margin::Amount(amount)) => format!("{difference} <= {amount}"),
        Some(Margin::Share(Ratio { parts, whole })) => format!(
            "{} <= {}",
            dialect.operator(difference, "*", &whole.to_string()),
            dialect.operator(&format!("abs({theirs})"), "*", &parts.to_string())
        ),
    }
}

fn or_zero(total: &str) -> String {
    format!("coalesce({total}, 0)")
}

/// SQL for the first two totals as one text.
fn both(measured: &[String], dialect: &dyn Dialect) -> String {
    let [own, theirs] = [0, 1].map(|at| {
        format!(
            "CAST({} AS {})",
            or_zero(&measured[at]),
            dialect.text_type()
        )
    });
    format!("concat({own}, '{AGAINST}', {theirs})")
}

/// The two totals in what [`both`] gave. If that is masked, so are they.
fn each(reading: &Reading) -> (String, String) {
    let observed = reading.shown();
    let (own, theirs) = observed.split_once(AGAINST).unwrap_or((observed, observed));
    (
        without_padding(own).to_owned(),
        without_padding(theirs).to_owned(),
    )
}
