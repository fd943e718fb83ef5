//! The parts that every generated query is built from.

mod pieces;
mod seal;
mod select;

pub(crate) use pieces::{has_null, named, native_argument, numbered, sql_of};
pub use seal::{seal, unguessable_alias};
pub(crate) use seal::{unused_name, users_own};
pub use select::Select;
