//! The rows that checks judge.

use rowgate_constraints::{Baseline, Relation, Value};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// What row constraints judge.
    pub batch: &'a Relation,
    /// What all other checks judge: the table as it is, or will be.
    pub table: &'a Relation,
    /// The table's old rows that stay beside the batch.
    pub kept: Option<&'a Relation>,
    /// Whether some old rows may have been taken out.
    pub replaces_rows: bool,
    /// The microbatch window of each row of the batch.
    pub window: Option<&'a Value>,
    pub baseline: Baseline,
}

impl<'a> Scope<'a> {
    /// Every check judges all rows of the relation.
    pub fn whole(relation: &'a Relation, baseline: Baseline) -> Self {
        Self {
            batch: relation,
            table: relation,
            kept: None,
            replaces_rows: false,
            window: None,
            baseline,
        }
    }
}
