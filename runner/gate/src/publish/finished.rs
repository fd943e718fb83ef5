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
}

impl Finished {
    pub fn unchanged(node: usize, outcome: ModelOutcome) -> Self {
        Self {
            node,
            outcome,
            change: None,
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
