//! The compile stage: turns a parsed node into a [`Compiled`] one, with the database's help.

mod body;
mod compiled;
mod dependencies;

pub use body::compile_body;
pub use compiled::Compiled;
pub use dependencies::{Catalog, complete_graph};
