//! The few shapes of test that every constraint comes down to. The planner knows these, and no constraint by name.

use crate::{Dialect, Value};

/// The alias of the table that [`Test::Orphans`] looks in.
pub const PARENT: &str = "__parent";
/// The names of two neighbouring values in [`Test::Gaps`].
pub const PREVIOUS: &str = "__previous";
pub const CURRENT: &str = "__value";

pub enum Test {
    /// Each row for which the predicate is true violates.
    Rows(Predicate),
    /// Each row violates whose key is whole and missing from the parent. The pairs are a row's part and the parent's.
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
        verdict: Verdict,
    },
    /// Aggregates over all rows are judged.
    Aggregates {
        aggregates: Vec<String>,
        from_statistics: bool,
        verdict: Verdict,
    },
    /// Each distinct value violates that is not one step above the one before it.
    Gaps {
        value: Value,
        /// A condition on [`PREVIOUS`] and [`CURRENT`] that is true if they are one step apart.
        follows: String,
        /// The step in the units that the value is stored in, ones or days, if it is a whole number of them.
        whole_step: Option<u64>,
        /// Here and below, as `Dialect::position` gives it.
        position: Option<String>,
    },
    Overlaps {
        start: Value,
        end: Value,
        position: Option<String>,
    },
    /// A query that returns a row for each failure.
    Failures(Failures),
}

pub struct Predicate {
    pub violates: String,
    /// True for the violating rows whose text is no number or date.
    pub unreadable: Option<String>,
    /// Whether a `WHERE` of its own is much faster than a shared scan, because it can use a column's dictionary.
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

impl Test {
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

pub struct Verdict {
    pub holds: Formula,
    pub observed: Formula,
    /// The verdict under `per` when there are no rows, and so no groups.
    pub holds_for_nothing: bool,
}

impl Verdict {
    /// Judges and shows the first measured value.
    pub fn on_first(holds: impl Fn(&str) -> String + 'static, holds_for_nothing: bool) -> Self {
        Self {
            holds: Box::new(move |measured, _| holds(&measured[0])),
            observed: Box::new(|measured, _| measured[0].clone()),
            holds_for_nothing,
        }
    }
}
