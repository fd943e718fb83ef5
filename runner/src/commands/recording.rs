//! `--record`, for the commands that otherwise only read.

use rowgate_constraints::problem::Result;
use rowgate_engine::{Access, Engine};
use rowgate_gate::history;
use rowgate_gate::outcome::Outcome;

use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Recording {
    /// Add the measurements to the database's history
    #[arg(long)]
    record: bool,
}

impl Recording {
    pub fn access(&self, to_read: Access, workspace: &Workspace) -> Result<Access> {
        // A mistyped --db must not leave an empty database behind.
        if !self.record || (to_read == Access::Read && !workspace.config.database_path.exists()) {
            return Ok(to_read);
        }
        workspace.require_history()?;
        Ok(Access::Write)
    }

    pub fn keep(&self, mut outcome: Outcome, engine: &dyn Engine) -> Outcome {
        if self.record
            && let Err(problem) = history::record(engine, &outcome)
        {
            outcome.add(problem);
        }
        outcome
    }
}
