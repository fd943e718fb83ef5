//! What a user's SQL expression does with the columns of the row that it judges.
//!
//! The facts come from its syntax tree. The engines know syntax that the parser does not, such as
//! list comprehensions, so for such an expression the same facts are read from its tokens, erring
//! towards reporting too much.

mod columns;
mod facts;
mod guards;
mod tables;
mod tokens;
mod tree;

pub use columns::{names, reads_unnamed_columns};
pub(crate) use guards::{guarded, guarded_operand};
pub use tables::{mentions, starts_alias, tables_in_tokens};
