//! The measurements of past runs, in the schema `_rowgate`. It holds no row values.

mod entry;
mod store;

pub use entry::{CheckEntry, ColumnEntry, Entry, Recorded};
pub(crate) use store::published_runs;
pub use store::{read, record};
