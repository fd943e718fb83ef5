//! The pieces of a constraint's text: its arguments, its values and the SQL in it.

mod args;
mod cursor;
pub mod fragment;
mod items;
mod literal;
mod metric;
mod param;

pub use args::{Args, Margin, seconds};
pub use cursor::Cursor;
pub use literal::{Literal, Operator};
pub use metric::Metric;
pub use param::{Param, Signature};
