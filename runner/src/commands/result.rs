//! What every command returns.

use rowgate_constraints::problem::Problems;
use rowgate_gate::outcome::Status;

/// How the command went, or what kept it from starting.
pub type CommandResult = Result<Status, Problems>;
