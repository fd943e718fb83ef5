//! What a rule is bound to.

use crate::Relation;

/// The row count that `row_count_delta` compares with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Baseline {
    /// The relation is no model, so it has no runs.
    Unknown,
    FirstRun,
    Rows(u64),
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub relation: &'a Relation,
    /// The relation that the rule's `table` argument names.
    pub parent: Option<&'a Relation>,
    pub baseline: Baseline,
    /// False if the session's time zone is merely the machine's, so that no verdict may rest on it.
    pub time_zone_is_chosen: bool,
}
