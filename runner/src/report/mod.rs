//! Renders an outcome. Each format has a file of its own, but for JSON, which is the outcome itself.

mod history;
pub mod html;
mod junit;
mod notify;
mod output;
mod profile;
mod table;
mod text;

pub use history::{grouped, measure};
pub use output::{Format, Output};
pub use table::{ratio, table};
pub use text::printable;
