//! The pieces of a constraint's text: its arguments, its values and the SQL in it.

mod args;
mod cursor;
mod figure;
pub mod fragment;
mod literal;
mod param;

pub use args::{Args, Margin, seconds};
pub use cursor::Cursor;
pub use figure::Figure;
pub use literal::{Literal, Operator};
pub use param::{Param, Signature};
