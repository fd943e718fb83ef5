//! What the native functions of one database share.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use crate::kernels::Budget;

/// The database's budget, as of its last planned query.
#[derive(Clone)]
pub struct Limits(Arc<Mutex<&'static Budget>>);

impl Limits {
    pub(super) fn none() -> Self {
        Self(Arc::new(Mutex::new(Budget::shared(usize::MAX, 1, None))))
    }

    pub fn get(&self) -> &'static Budget {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set(&self, budget: &'static Budget) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = budget;
    }
}

/// Frees a function's extra info when DuckDB drops the function.
///
/// # Safety
/// `info` must come from a `Box<T>`.
pub(super) unsafe extern "C" fn free<T>(info: *mut c_void) {
    // SAFETY: the caller vouches for the pointer, and DuckDB calls this once.
    drop(unsafe { Box::from_raw(info.cast::<T>()) });
}
