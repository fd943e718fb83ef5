//! One constraint as a user wrote it.

mod build;
mod columns;
mod parsed;
#[cfg(test)]
mod tests;

pub use parsed::{Keep, Rule};
