//! Reads a dbt-duckdb project. What would change a table or a verdict is honoured as dbt does, or
//! refused by name.

mod contents;
mod data_tests;
mod docs;
mod external_location;
mod flags;
mod graph;
mod installed;
mod load;
pub mod manifest;
mod model;
mod names;
mod package;
mod profile;
mod properties;
mod reader;
mod resource;
mod run_hooks;
mod selectors;
mod setup;
mod sources;
mod unsupported;
mod versions;
mod yaml;

pub use load::{read, read_macros};
pub use package::FILE_NAME;
pub use setup::Setup;
