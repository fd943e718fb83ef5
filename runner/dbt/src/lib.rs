//! Reads a dbt-duckdb project. What would change a table or a verdict is honoured as dbt does, or
//! refused by name.

mod catalogue;
mod data_tests;
mod discovery;
mod external;
mod gates;
mod generic_test;
mod load;
pub mod manifest;
mod packages;
mod profile;
mod properties;
mod reader;
mod seed;
mod setup;
mod stand_ins;
mod unsupported;
mod yaml;

pub use load::{read, read_macros};
pub use setup::{FILE_NAME, Setup};
