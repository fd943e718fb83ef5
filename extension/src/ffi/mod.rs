//! Safe wrappers for DuckDB's C API, at version 1.2.0 so that one binary loads in every later
//! release.

mod aggregate;
mod database;
#[cfg(feature = "loadable")]
mod entry;
mod errors;
mod limits;
mod result;
mod scalar;
mod scan;
mod types;
mod vector;
mod version;

pub use aggregate::{Aggregate, with_permits};
pub use database::{Connection, Database};
pub use limits::Limits;
pub use scalar::{Output, Scalar};
pub use types::Type;
pub use vector::{Column, Text, Values};
pub use version::is_before_2_0;
