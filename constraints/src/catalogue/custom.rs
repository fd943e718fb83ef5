//! Constraints that a project defines as DuckDB macros.

use std::ops::RangeInclusive;

use super::definition::{Definition, Example, Family, Traits};
use crate::context::Context;
use crate::criterion::{Criterion, Failures};
use crate::grammar::{Literal, Param};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `(value, …)`, false for a violation.
    Scalar,
    /// `(relation_name, …)`, which returns a row for each failure.
    Table,
}

#[derive(Debug, Clone)]
pub struct Custom {
    /// What a model calls it.
    pub name: String,
    pub macro_name: String,
    pub form: Form,
    /// How many arguments a call may have.
    pub arity: RangeInclusive<usize>,
}

impl Custom {
    /// A macro called this and then `NAME` is the constraint `NAME`.
    pub const PREFIX: &str = "constraint_";
    /// The same, as OndatraSQL spells it.
    pub const ONDATRA_PREFIX: &str = "ondatra_constraint_";

    pub(crate) fn definition(&self) -> &'static Definition {
        match self.form {
            Form::Scalar => &SCALAR,
            Form::Table => &TABLE,
        }
    }
}

const SCALAR: Definition = Definition {
    name: "custom",
    family: Family::Row,
    traits: Traits {
        shows_row_value: true,
        is_custom: true,
        ..Traits::NONE
    },
    params: &[Param::Column("column"), Param::Rest],
    summary: "",
    example: Example::new("", "", "", None),
    criterion: |cx| {
        let value = cx.typed_as_it_seems()?.sql;
        let arguments: Vec<String> = std::iter::once(value).chain(literals(cx)).collect();
        Ok(Criterion::rows(format!(
            "NOT {}",
            cx.dialect.call_macro(&cx.args.text, &arguments)?
        )))
    },
    complaint: |args, reading| reading.share(&format!("fail {}", args.text)),
};

const TABLE: Definition = Definition {
    family: Family::Whole,
    params: &[Param::Rest],
    criterion: |cx| {
        cx.dialect.call_macro(&cx.args.text, &[])?;
        Ok(Criterion::Failures(Failures::Macro {
            name: cx.args.text.clone(),
            arguments: literals(cx).collect(),
        }))
    },
    complaint: |args, reading| match (&reading.observed, reading.violations.unwrap_or_default()) {
        (None, _) => format!("{} failed", args.text),
        (Some(message), 0 | 1) => message.clone(),
        (Some(message), failures) => format!("{message} (and {} more)", failures - 1),
    },
    ..SCALAR
};

/// A query that returns a row for each failure, as a dbt test does.
pub const QUERY: Definition = Definition {
    criterion: |cx| {
        Ok(Criterion::Failures(Failures::Query(
            cx.args.query.clone().unwrap_or_default(),
        )))
    },
    ..TABLE
};

fn literals<'a>(cx: &'a Context) -> impl Iterator<Item = String> + 'a {
    let literal = |value: &Literal| {
        if value.is_number() && !value.quoted {
            value.text.clone()
        } else {
            cx.dialect.string(&value.text)
        }
    };
    cx.args.values.iter().map(literal)
}
