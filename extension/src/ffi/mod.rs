//! Safe wrappers for DuckDB's C API, at version 1.2.0 so that one binary loads in every later release.

mod aggregate;
mod database;
#[cfg(feature = "loadable")]
mod entry;
mod limits;
mod result;
mod scalar;
mod types;
mod vector;
mod version;

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use aggregate::{Aggregate, with_permits};
pub use database::{Connection, Database};
pub use limits::Limits;
pub use scalar::{Output, Scalar};
pub use types::Type;
pub use vector::{Column, Text, Values};
pub use version::is_before_2_0;

use crate::Result;

/// Runs code that DuckDB calls. A panic must not unwind into C++, so it becomes an error too.
fn guarded(work: impl FnOnce() -> Result<()>) -> std::result::Result<(), CString> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(format!(
            "a bug in rowgate stopped this query: {}",
            cause.unwrap_or("unknown cause")
        ))
    });
    outcome.map_err(|message| c_string(&message))
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
