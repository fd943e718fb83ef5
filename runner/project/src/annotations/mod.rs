//! Reads the directives in a model's comments.
//!
//! A comment that is nearly a directive is an error, so that no typo switches a check off.

mod comment;
mod lookalikes;
mod reader;
#[cfg(test)]
mod tests;

pub use reader::{MAX_CHECKS, Reader};
