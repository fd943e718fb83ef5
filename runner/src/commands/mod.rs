//! One file for each subcommand: its options, and what it does.

pub mod check;
pub mod completions;
pub mod explain;
pub mod history;
pub mod init;
pub mod lint;
pub mod profile;
mod recording;
pub mod report;
pub mod run;

use rowgate_constraints::problem::Problems;
use rowgate_gate::outcome::Status;

/// How the command went, or what kept it from starting.
pub type CommandResult = Result<Status, Problems>;
