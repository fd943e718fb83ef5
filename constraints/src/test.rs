//! The few shapes of test that every constraint comes down to. The planner knows these, and no constraint by name.

use crate::Value;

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
    /// Each distinct value violates that is not `step` above the one before it.
    Gaps {
        value: Value,
        step: Step,
        /// Here and below, as `Dialect::position` gives it.
        position: Option<String>,
    },
    Overlaps {
        start: Value,
        end: Value,
        position: Option<String>,
    },
    /// Each row that a table macro returns violates.
    Macro {
        name: String,
        arguments: Vec<String>,
    },
}

pub struct Predicate {
    pub violates: String,
    /// True for the violating rows whose text is no number or date.
    pub unreadable: Option<String>,
    /// Whether a `WHERE` of its own is much faster than a shared scan, because it can use a column's dictionary.
    pub filters_well: bool,
}

impl Test {
    pub fn rows(violates: String) -> Self {
        Self::Rows(Predicate { violates, unreadable: None, filters_well: false })
    }

    pub fn filtered_rows(violates: String) -> Self {
        Self::Rows(Predicate { violates, unreadable: None, filters_well: true })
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
type Formula = Box<dyn Fn(&[String]) -> String>;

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
            holds: Box::new(move |measured| holds(&measured[0])),
            observed: Box::new(|measured| measured[0].clone()),
            holds_for_nothing,
        }
    }
}

pub enum Step {
    /// In the units that the value is stored in: ones, or days.
    Whole(u64),
    /// An exact number or an interval.
    Sql(String),
}
