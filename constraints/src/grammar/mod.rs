//! The pieces of a constraint's text: its arguments, its values and the SQL in it.

mod args;
mod cursor;
pub mod fragment;
mod operand;

pub use args::{Args, Param, Signature};
pub use cursor::Cursor;
pub use operand::{Literal, Operator};
