//! What became of one node in a run.

use crate::change::Change;
use crate::context::Context;
use crate::judge::Referrers;
use crate::outcome::ModelOutcome;

pub struct Finished {
    pub node: usize,
    pub outcome: ModelOutcome,
    /// Set if the node was published, and its table changed.
    pub change: Option<Change>,
    /// How many writes of hooks and templates had been noted when its whole table was last judged.
    pub side_writes_seen: usize,
}

impl Finished {
    pub fn unchanged(node: usize, outcome: ModelOutcome) -> Self {
        Self {
            node,
            outcome,
            change: None,
            side_writes_seen: 0,
        }
    }

    /// The references to this node, if its table changed.
    pub fn referrers<'a>(&self, context: &'a Context) -> Option<Referrers<'a>> {
        Some(Referrers {
            context,
            parent: self.node,
            change: self.change?,
        })
    }
}
