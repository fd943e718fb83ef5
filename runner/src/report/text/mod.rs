//! The report for a person at a terminal.

mod check;
mod diagnostic;
mod model;
mod profile;
mod summary;

pub use check::check;
pub use diagnostic::{error, warning};
pub use summary::Text;
