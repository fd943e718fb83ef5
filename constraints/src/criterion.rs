//! What a constraint requires of its rows. Every constraint comes down to one of these few kinds,
//! so the planner knows no constraint by name.

use crate::{Dialect, Value};

/// The alias of the table that [`Criterion::Orphans`] looks in.
pub const PARENT: &str = "__parent";
/// The names of two neighbouring values in [`Criterion::Gaps`].
pub const PREVIOUS: &str = "__previous";
pub const CURRENT: &str = "__value";

pub enum Criterion {
    /// Each row for which the predicate is true violates.
    Rows(Predicate),
    /// A row violates if its key has no NULL and is missing from the parent. Each pair is one part
    /// of the key: the row's value, then the parent's.
    Orphans(Vec<(Value, Value)>),
    Keys {
        key: Vec<Value>,
        counted: Counted,
    },
    /// The count of distinct values that are not NULL is judged.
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
    /// A distinct value violates if it is not one step above the one before it.
    Gaps {
        value: Value,
        /// A condition on [`PREVIOUS`] and [`CURRENT`] that is true if they are one step apart.
        follows: String,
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

pub struct Predicate {
    pub violates: String,
    /// True for the violating rows whose text is no number or date.
    pub unreadable: Option<String>,
    /// Whether a `WHERE` of its own is much faster than a shared scan, because it can use a
    /// column's dictionary.
    pub filters_well: bool,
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
        })
    }

    pub fn filtered_rows(violates: String) -> Self {
        Self::Rows(Predicate {
            violates,
            unreadable: None,
            filters_well: true,
        })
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
}

impl Expectation {
    /// Judges and shows the first measured value.
    pub fn on_first(holds: impl Fn(&str) -> String + 'static, holds_without_rows: bool) -> Self {
        Self {
            holds: Box::new(move |measured, _| holds(&measured[0])),
            observed: Box::new(|measured, _| measured[0].clone()),
            holds_without_rows,
        }
    }
}
