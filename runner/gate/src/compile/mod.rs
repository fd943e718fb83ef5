//! The compile stage: turns a parsed node into a [`Compiled`] one, with the database's help.

mod compiled;
mod dependencies;

pub use compiled::Compiled;
pub use dependencies::{Catalog, complete_graph};
