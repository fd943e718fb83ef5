//! What a rule is bound to.

use crate::{Column, Operands, Relation, Result};

/// What a rule that compares with earlier runs compares with.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Baseline<'a> {
    /// The relation is no model, so it has no runs.
    Unknown,
    FirstRun,
    /// The row count of the last run.
    Rows(u64),
    /// The rule's metric in each of the last runs.
    History(&'a [f64]),
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub relation: &'a Relation,
    /// The relation that the rule's `table` argument names.
    pub parent: Option<&'a Relation>,
    pub operands: &'a Operands,
    pub baseline: Baseline<'a>,
    /// False if the session's time zone is merely the machine's, so that no verdict may rest on it.
    pub time_zone_is_chosen: bool,
}

impl<'a> Subject<'a> {
    /// For a rule that needs nothing but the relation's own columns.
    pub fn of(relation: &'a Relation) -> Self {
        Self {
            relation,
            parent: None,
            operands: Operands::NONE,
            baseline: Baseline::Unknown,
            time_zone_is_chosen: true,
        }
    }

    /// A column or an operand. For a list's elements, it is the whole list.
    pub(crate) fn find(&self, name: &str) -> Option<&'a Column> {
        self.operands.find(name).or(self.relation.find(name))
    }

    pub(crate) fn column(&self, name: &str) -> Result<&'a Column> {
        self.operands
            .find(name)
            .map_or_else(|| self.relation.column(name), Ok)
    }
}
