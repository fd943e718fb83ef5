//! Rows in a draft, as the steps of the quarantine hand them on.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Dialect, FAILED_RULES, Relation, Select, seal};
use rowgate_engine::{Draft, Staged};

use crate::compile::Compiled;

pub const QUARANTINED_AT: &str = "_quarantined_at";

#[derive(Clone)]
pub struct Rows {
    pub staged: Staged,
    pub relation: Relation,
    pub count: u64,
}

impl Rows {
    pub fn of(compiled: &Compiled, staged: Staged) -> Result<Self> {
        let count = staged
            .rows
            .ok_or_else(|| Problem::new("the staged rows could not be counted"))?;
        Ok(Self {
            relation: compiled.describe(&staged)?,
            staged,
            count,
        })
    }

    /// Runs a query on `source` into a table of the draft.
    pub fn stage(
        compiled: &Compiled,
        draft: &mut dyn Draft,
        query: &str,
        source: &Relation,
    ) -> Result<Self> {
        Self::of(
            compiled,
            draft.stage(&seal(query, &[source], compiled.engine.dialect()))?,
        )
    }

    pub fn select(&self, dialect: &dyn Dialect) -> Select {
        Select::from(self.relation.aliased(dialect))
    }
}

/// The condition that the rule is among those that a row failed.
pub fn has_failed(rule: &str, dialect: &dyn Dialect) -> String {
    format!("array_contains({FAILED_RULES}, {})", dialect.string(rule))
}
