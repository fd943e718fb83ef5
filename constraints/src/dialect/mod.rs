//! Each engine's spelling of the SQL that checks need.

mod duckdb;
mod interface;
mod spark;

pub use duckdb::DuckDb;
pub use interface::{Dialect, EngineKind, Shape};
pub use spark::Spark;
