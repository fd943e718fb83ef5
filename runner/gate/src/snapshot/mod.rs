//! The snapshot stage: ends the versions that a batch changes, and adds the new ones.

mod queries;
mod step;

pub use queries::takes_its_place;
pub use step::{Versioned, add_versions};
