//! The native half of rowgate: [`kernels`] know nothing of DuckDB, `ffi` holds every `unsafe`
//! block, and `functions` joins the two as SQL functions.

#[allow(unsafe_code)]
mod ffi;
mod functions;
pub mod kernels;

pub use ffi::{Connection, Database};
pub use functions::{describe, register_natives, register_table_functions};

/// A message for the user, which DuckDB raises as the query's error.
pub type Result<T> = std::result::Result<T, String>;
