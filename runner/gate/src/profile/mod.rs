//! What a relation holds: each column's counts, its most frequent duplicates, and its keys.

mod duplicates;
mod keys;
mod profiler;
mod request;
mod suggest;

pub use crate::outcome::{ColumnProfile, Profile};
pub use request::Request;
