//! The quarantine stage: takes the rows that break a `@quarantine` rule out of the staged ones, and
//! adds the waiting rows of earlier batches that now comply.

mod advice;
mod outcomes;
mod retry;
mod rows;
mod sift;
mod step;
mod waiting;

pub use advice::{add_queries, suggest};
pub use step::set_aside;
