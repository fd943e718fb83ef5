//! What each entry of the catalogue consists of.

use crate::context::Context;
use crate::criterion::Criterion;
use crate::grammar::Param;
use crate::{Args, Reading, Result};

/// Decides which clauses a constraint takes, and which rows of an incremental model it judges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// Judges each row of the batch. Takes `coverage`.
    Row,
    /// Judges the whole table. Takes `per` and `coverage`.
    Key,
    /// Judges the whole table. Takes `per`.
    Set,
    /// A set constraint that compares one metric.
    Measure,
    /// Judges the whole table against something outside it, so it has no groups.
    Whole,
    /// Judges the columns' names and types, before any row. Takes no clause.
    Schema,
}

/// What other code must know about a constraint, so that it never tests its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Traits {
    /// A key with a NULL in it violates, even if it does not repeat.
    pub refuses_null_keys: bool,
    /// What it observes is, or may quote, one row's value. A minimum is, but a sum is not.
    pub shows_row_value: bool,
    /// It compares with the model's earlier runs.
    pub needs_history: bool,
    /// Each row's key must be in another table.
    pub is_foreign_key: bool,
    /// It calls one of the project's macros.
    pub is_custom: bool,
}

impl Traits {
    pub(super) const NONE: Self = Self {
        refuses_null_keys: false,
        shows_row_value: false,
        needs_history: false,
        is_foreign_key: false,
        is_custom: false,
    };
}

#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    pub family: Family,
    pub traits: Traits,
    pub(crate) params: &'static [Param],
    /// The manual's text, in Markdown.
    pub summary: &'static str,
    pub example: Example,
    pub(crate) criterion: fn(&Context) -> Result<Criterion>,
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
    pub(super) const fn new(
        call: &'static str,
        columns: &'static str,
        rows: &'static str,
        violations: Option<u64>,
    ) -> Self {
        Self {
            call,
            columns,
            rows,
            violations,
        }
    }
}

impl Definition {
    pub fn is_custom(&self) -> bool {
        self.traits.is_custom
    }

    /// Whether it takes `where`. The last run's row count, which a change is measured from, is of
    /// all rows.
    pub(crate) fn takes_filter(&self) -> bool {
        self.family != Family::Schema && !self.params.contains(&Param::MaxChange)
    }

    pub fn signature(&self) -> String {
        format!(
            "{}({})",
            self.name,
            self.params
                .iter()
                .map(|param| param.name())
                .collect::<Vec<_>>()
                .join(", ")
        )
    }
}
