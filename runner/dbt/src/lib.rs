//! Reads a dbt-duckdb project. What would change a table or a verdict is honoured as dbt does, or refused by name.

mod catalogue;
mod data_tests;
mod gates;
mod listed;
pub mod manifest;
mod packages;
mod properties;
mod reader;
mod seed;
mod setup;
mod unsupported;
mod yaml;

pub use reader::{read, read_macros};
pub use setup::{FILE_NAME, Setup};
