//! What a command found. Serialized, these types are the JSON report.

mod check;
mod command;
mod diagnosis;
mod model;
mod profile;
mod status;

pub use check::{CheckOutcome, Shareable};
pub use command::{Action, Outcome, VERSION};
pub use diagnosis::{Cause, Diagnosis};
pub use model::{ModelOutcome, QuarantineCounts};
pub use profile::{ColumnProfile, Duplicate, Key, Keys, Profile};
pub use status::Status;
