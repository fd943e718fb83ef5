//! Hands errors and panics to DuckDB as C strings.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Result;

/// Runs code that DuckDB calls. A panic must not unwind into C++, so it becomes an error too.
pub fn guarded(work: impl FnOnce() -> Result<()>) -> std::result::Result<(), CString> {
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

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
