//! dbt's data tests and unit tests, which become checks of the nodes that they read.

mod catalogue;
mod fingerprints;
pub mod gates;
mod generic_test;
mod listing;
mod loaded;
mod query;
mod read;
pub mod stand_ins;
mod unit_query;
mod unit_tests;

pub use listing::TestReader;
pub use loaded::Test;
