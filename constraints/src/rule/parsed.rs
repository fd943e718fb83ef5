//! A parsed constraint, and what other stages ask of it.

use crate::catalogue::{Definition, Family};
use crate::grammar::{Args, fragment};
use crate::{Ratio, Versions};

/// One constraint as a user wrote it.
#[derive(Debug, Clone)]
pub struct Rule {
    pub text: String,
    pub definition: &'static Definition,
    pub args: Args,
    pub per: Vec<String>,
    /// The share of rows that may violate, from `coverage` or from a limit among the arguments.
    pub tolerance: Ratio,
    pub(super) has_coverage: bool,
    pub filter: Option<String>,
    pub keep: Option<Keep>,
    /// It judges an incremental model's batch, and not its table.
    pub on_batch: bool,
    /// Set for a snapshot's rule, which judges only the current versions.
    pub versions: Option<Versions>,
}

/// Which row of a repeated key is not flagged. A verdict ignores it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Keep {
    /// `keep last`, and not `keep first`.
    pub last: bool,
    pub by: Vec<String>,
}

impl Rule {
    /// A rule with no clauses.
    pub(super) fn new(text: String, definition: &'static Definition, args: Args) -> Self {
        let tolerance = args.tolerance.unwrap_or(Ratio::ZERO);
        Self {
            text,
            definition,
            args,
            per: Vec::new(),
            tolerance,
            has_coverage: false,
            filter: None,
            keep: None,
            on_batch: false,
            versions: None,
        }
    }

    /// Whether a failure is the fault of certain rows, so that the rest would pass without them.
    pub fn names_rows(&self) -> bool {
        matches!(self.definition.family, Family::Row | Family::Key)
    }

    /// Whether only a run can judge it, since a published table has no batch and is no new run.
    pub fn needs_run(&self) -> bool {
        self.on_batch || self.args.metric.is_some()
    }

    /// Whether the column is one that the rule's snapshot adds.
    pub fn is_snapshots_own(&self, column: &str) -> bool {
        self.versions
            .as_ref()
            .is_some_and(|versions| versions.owns(column))
    }

    /// Whether both follow one metric from run to run, whatever range each allows.
    pub fn has_same_metric_as(&self, other: &Self) -> bool {
        let columns = |rule: &Self| rule.args.columns.concat().to_lowercase();
        self.args.metric == other.args.metric
            && columns(self) == columns(other)
            && self.filter == other.filter
            && self.on_batch == other.on_batch
    }

    /// The tolerance, unless the rule says nothing about one.
    pub fn stated_tolerance(&self) -> Option<Ratio> {
        (self.has_coverage || !self.tolerance.is_zero()).then_some(self.tolerance)
    }

    /// The SQL expressions that the user wrote into this rule.
    pub fn expressions(&self) -> impl Iterator<Item = &str> {
        // An operand without a call reads only its row, and may be a column's name and no SQL.
        let operands = self.args.operands.iter();
        self.args
            .expression
            .iter()
            .chain(&self.filter)
            .chain(operands.filter(|operand| fragment::has_call(operand)))
            .map(String::as_str)
    }
}
