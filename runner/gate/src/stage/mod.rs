//! Staging: runs a node's query into a draft, and gives the [`StagedRows`].

mod batch_query;
mod column_types;
mod conform;
mod draft;
mod files;
mod rows;
mod window;

pub use batch_query::key_column;
pub use column_types::is_lossless;
pub use draft::open_draft;
pub use files::file_warnings;
pub use rows::{Increment, QueryRows, Replacement, StagedRows, run_query};
