//! The rows that checks judge.

use rowgate_constraints::{Relation, Value};

use crate::past::Past;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// What row constraints judge.
    pub batch: &'a Relation,
    /// What `on batch` judges: this run's rows, without any that a quarantine releases.
    pub delivered: &'a Relation,
    /// What all other checks judge: the table as it is, or will be.
    pub table: &'a Relation,
    /// The table's old rows that stay beside the batch.
    pub kept: Option<&'a Relation>,
    /// Whether some old rows may have been taken out.
    pub replaces_rows: bool,
    /// The microbatch window of each row of the batch.
    pub window: Option<&'a Value>,
    pub past: Past<'a>,
}

impl<'a> Scope<'a> {
    /// Every check judges all rows of the relation.
    pub fn whole(relation: &'a Relation, past: Past<'a>) -> Self {
        Self {
            batch: relation,
            delivered: relation,
            table: relation,
            kept: None,
            replaces_rows: false,
            window: None,
            past,
        }
    }
}
