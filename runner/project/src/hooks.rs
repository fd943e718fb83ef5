//! A user's statements that run before or after a write, or a whole run.

use std::sync::Arc;

use rowgate_constraints::problem::Result;

use crate::database::Database;

pub trait Hook: std::fmt::Debug + Send + Sync {
    fn run(&self, is_incremental: bool, database: &dyn Database) -> Result<()>;
}

pub type HookList = Vec<Arc<dyn Hook>>;

/// A node's hooks, in the order in which they run.
#[derive(Debug, Clone, Default)]
pub struct Hooks {
    pub before_begin: HookList,
    /// These two run inside the node's transaction, and are undone with it.
    pub before_write: HookList,
    pub after_write: HookList,
    pub after_commit: HookList,
}

impl Hooks {
    pub fn is_empty(&self) -> bool {
        !self.may_change_draft() && self.after_commit.is_empty()
    }

    /// Whether the table that is about to be judged may hold other rows than the write gave it.
    pub fn may_change_draft(&self) -> bool {
        !(self.before_begin.is_empty()
            && self.before_write.is_empty()
            && self.after_write.is_empty())
    }
}

#[derive(Debug, Clone, Default)]
pub struct RunHooks {
    pub before_run: HookList,
    pub after_run: HookList,
}
