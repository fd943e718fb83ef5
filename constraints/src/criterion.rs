//! What a constraint requires of its rows. Every constraint comes down to one of these few kinds,
//! so the planner knows no constraint by name.

use crate::operands::ELEMENT;
use crate::parent::is_missing_from;
use crate::{Dialect, Value};

/// The names of two neighbouring values in [`Criterion::Gaps`].
pub const PREVIOUS: &str = "__previous";
pub const CURRENT: &str = "__value";

pub enum Criterion {
    /// Each row for which the predicate is true violates.
    Rows(Predicate),
    /// A row violates if its key has no NULL and is missing from the parent. Each pair is one part
    /// of the key: the row's value, then the parent's.
    Orphans(Vec<(Value, Value)>),
    /// A row violates if some [`ELEMENT`] of the list is an orphan.
    OrphanElements {
        list: String,
        pairs: Vec<(Value, Value)>,
        /// The same as a condition on the row, which is slow for many rows.
        violates: String,
    },
    Keys {
        key: Vec<Value>,
        counted: Counted,
    },
    /// The count of distinct values that are not NULL is judged. Without `per` and `up_to_two`, the
    /// count with NULL and the count of rows follow it.
    Distinct {
        key: Value,
        /// Whether any count above two may be given as two.
        up_to_two: bool,
        expectation: Expectation,
    },
    /// Aggregates over all rows are judged.
    Aggregates {
        aggregates: Vec<String>,
        /// Whether the engine may answer them from a table's statistics.
        from_statistics: bool,
        expectation: Expectation,
    },
    /// Aggregates of the rows are compared with those of the parent's.
    Totals {
        terms: Vec<Term>,
        /// Each column of `per`, in the rows and in the parent.
        groups: Vec<(Value, Value)>,
        expectation: Expectation,
    },
    /// The columns' names and types are judged. Both are SQL that reads no row.
    Schema {
        violations: String,
        /// What is wrong, in words.
        faults: String,
    },
    /// A distinct value violates if it is not one step above the one before it.
    Gaps {
        value: Value,
        /// A condition on [`PREVIOUS`] and [`CURRENT`] that is true if they are one step apart.
        follows: String,
        /// The value that is one step above [`PREVIOUS`].
        next: String,
        /// The step in the units that the value is stored in, ones or days, if it is a whole number
        /// of them.
        whole_step: Option<u64>,
        /// From [`Dialect::position`].
        position: Option<String>,
    },
    Overlaps {
        start: Value,
        end: Value,
        /// From [`Dialect::position`].
        position: Option<String>,
    },
    /// A query that returns a row for each failure.
    Failures(Failures),
}

/// One aggregate of [`Criterion::Totals`].
pub struct Term {
    pub is_of_parent: bool,
    pub aggregate: String,
}

pub struct Predicate {
    pub violates: String,
    /// True for the violating rows whose text is no number or date.
    pub unreadable: Option<String>,
    /// Whether a `WHERE` of its own is much faster than a shared scan, because it can use a
    /// column's dictionary.
    pub filters_well: bool,
    /// An aggregate that counts the rows which comply, if that is quicker to plan and to run.
    pub complying: Option<String>,
}

pub enum Failures {
    /// A user's table macro, which is given the relation's name and then these.
    Macro {
        name: String,
        arguments: Vec<String>,
    },
    Query(String),
}

impl Criterion {
    pub fn rows(violates: String) -> Self {
        Self::Rows(Predicate {
            violates,
            unreadable: None,
            filters_well: false,
            complying: None,
        })
    }

    pub fn filtered_rows(violates: String) -> Self {
        Self::Rows(Predicate {
            violates,
            unreadable: None,
            filters_well: true,
            complying: None,
        })
    }

    /// Makes a criterion on one [`ELEMENT`] of the `list` into one on rows: a row violates if any
    /// of its elements does. `parent` is the table that a reference looks in.
    pub fn for_any_element(self, list: &str, parent: &str, dialect: &dyn Dialect) -> Self {
        let any = |condition: &str| dialect.any_element(list, ELEMENT, condition);
        match self {
            Self::Rows(predicate) => Self::Rows(Predicate {
                violates: any(&predicate.violates),
                unreadable: predicate.unreadable.as_deref().map(any),
                filters_well: false,
                complying: None,
            }),
            Self::Orphans(pairs) => Self::OrphanElements {
                // A lambda cannot hold a subquery.
                violates: format!(
                    "EXISTS (SELECT 1 FROM (SELECT {} AS {ELEMENT}) AS __elements WHERE {})",
                    dialect.unnest(list),
                    is_missing_from(parent, &pairs)
                ),
                list: list.to_owned(),
                pairs,
            },
            other => other,
        }
    }
}

/// Which rows of a key count as violations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counted {
    Repeated,
    RepeatedOrNull,
    /// Every row of a key but one.
    Surplus,
}

/// Gives SQL over the measured values.
type Formula = Box<dyn Fn(&[String], &dyn Dialect) -> String>;

/// How measured values are judged, where no violations are counted.
pub struct Expectation {
    pub holds: Formula,
    pub observed: Formula,
    /// The verdict under `per` when there are no rows, and so no groups.
    pub holds_without_rows: bool,
    /// An aggregate for the metric to show, if that costs so much more than the verdict that it is
    /// left until the check has failed.
    pub late_metric: Option<String>,
}

impl Expectation {
    /// It fails under `per` if there are no rows.
    pub fn new(
        holds: impl Fn(&[String], &dyn Dialect) -> String + 'static,
        observed: impl Fn(&[String], &dyn Dialect) -> String + 'static,
    ) -> Self {
        Self {
            holds: Box::new(holds),
            observed: Box::new(observed),
            holds_without_rows: false,
            late_metric: None,
        }
    }

    /// Judges and shows the first measured value.
    pub fn on_first(holds: impl Fn(&str) -> String + 'static, holds_without_rows: bool) -> Self {
        Self {
            holds_without_rows,
            ..Self::new(
                move |measured, _| holds(&measured[0]),
                |measured, _| measured[0].clone(),
            )
        }
    }
}
