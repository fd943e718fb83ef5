//! One constraint as a user wrote it.

mod build;
mod columns;
mod operands;
mod parse;
mod parsed;
#[cfg(test)]
mod tests;

pub use parsed::{Keep, Rule};
