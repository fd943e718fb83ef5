//! Every built-in constraint. Each is defined once, in the file of its kind, and listed once, here.

mod custom;
mod keys;
mod measures;
mod order;
mod references;
mod rows;
mod sets;
mod text;

pub use custom::{Custom, Form};

use crate::context::Context;
use crate::grammar::Param;
use crate::test::Test;
use crate::{Args, Error, Reading, Result};

pub static ALL: &[&Definition] = &[
    &rows::NOT_NULL,
    &text::NOT_EMPTY,
    &rows::COMPARE,
    &rows::BETWEEN,
    &rows::IN_LIST,
    &rows::NOT_IN,
    &text::LIKE,
    &text::NOT_LIKE,
    &text::MATCHES,
    &text::EMAIL,
    &text::UUID,
    &text::LENGTH_BETWEEN,
    &text::LENGTH_EQ,
    &references::REFERENCES,
    &rows::CHECK,
    &rows::REQUIRED_IF,
    &rows::VALID_TYPE,
    &rows::NO_NAN,
    &rows::FINITE,
    &keys::UNIQUE,
    &keys::COMPOSITE_UNIQUE,
    &keys::PRIMARY_KEY,
    &keys::DUPLICATE_PERCENT,
    &keys::UNIQUENESS,
    &sets::NULL_PERCENT,
    &sets::AT_LEAST_ONE,
    &sets::NOT_CONSTANT,
    &sets::DISTINCT_COUNT,
    &order::SEQUENTIAL,
    &order::SEQUENTIAL_STEP,
    &order::NO_OVERLAP,
    &measures::ROW_COUNT,
    &measures::MIN,
    &measures::MAX,
    &measures::MEAN,
    &measures::SUM,
    &measures::FRESHNESS,
    &measures::RECONCILE_COUNT,
    &measures::ROW_COUNT_DELTA,
];

/// Decides which clauses a constraint takes, and which rows of an incremental model it judges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// Judges each row of the batch. Takes `coverage`.
    Row,
    /// Judges the whole table. Takes `per` and `coverage`.
    Key,
    /// Judges the whole table. Takes `per`.
    Set,
    /// A set constraint that compares one figure.
    Measure,
    /// Judges the whole table against something outside it, so it has no groups.
    Whole,
}

#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    pub family: Family,
    pub(crate) params: &'static [Param],
    /// The manual's text, in Markdown.
    pub summary: &'static str,
    pub example: Example,
    pub(crate) test: fn(&Context) -> Result<Test>,
    /// What follows "For the field x, " when the constraint fails.
    pub(crate) complaint: fn(&Args, &Reading) -> String,
}

/// A call that fails on a few rows. The manual shows it, and the tests run it.
#[derive(Debug)]
pub struct Example {
    pub call: &'static str,
    pub columns: &'static str,
    /// SQL `VALUES`.
    pub rows: &'static str,
    pub violations: Option<u64>,
}

impl Example {
    const fn new(call: &'static str, columns: &'static str, rows: &'static str, violations: Option<u64>) -> Self {
        Self { call, columns, rows, violations }
    }
}

impl Definition {
    pub fn is_custom(&self) -> bool {
        self.name == custom::NAME
    }

    pub fn signature(&self) -> String {
        format!("{}({})", self.name, self.params.iter().map(|param| param.name()).collect::<Vec<_>>().join(", "))
    }
}

/// The built-in constraint of that name. `customs` only add to the suggestions.
pub fn find(name: &str, customs: &[Custom]) -> Result<&'static Definition> {
    ALL.iter().copied().find(|definition| definition.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known =
            ALL.iter().map(|definition| definition.name).chain(customs.iter().map(|custom| custom.name.as_str()));
        Error::new(format!("there is no constraint called `{name}`"))
            .at(name)
            .help("`rowgate explain` lists the constraints")
            .suggest(name, known)
    })
}
