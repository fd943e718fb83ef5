//! The report for a person at a terminal.

mod check;
mod diagnostic;
mod history;
mod model;
mod profile;
mod summary;

pub use check::check;
pub use diagnostic::{error, warning};
pub use history::history_table;
pub use summary::Text;
