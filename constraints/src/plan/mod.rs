//! Turns checks into SQL: one query for all their verdicts, and others that show what failed.
//!
//! | File | Job |
//! |---|---|
//! | `query` | [`Plan`], the query of verdicts |
//! | `offenders` | the queries that run after a failure |
//! | `row_verdicts` | [`RowVerdicts`], the rules that each row fails |
//! | `metrics` | how each kind of criterion is measured and judged |
//! | `keys`, `marked` | counts of keys; violating rows in plain SQL |
//! | `order` | the kernels for gaps and overlaps |
//! | `totals` | sums and counts beside those of another table |
//! | `suspects` | narrowing rows down with the kernels |
//! | `ranges` | ordering rows that lie on many machines |
//! | `strategy` | the choices that differ between engines |
//! | `scans` | the scans of one query, which checks share |

mod key_counts;
mod keys;
mod marked;
mod metrics;
mod offenders;
mod order;
mod query;
mod ranges;
mod row_verdicts;
mod scans;
pub(crate) mod strategy;
mod suspects;
#[cfg(test)]
mod tests;
mod totals;

pub use key_counts::KeyCounts;
pub use offenders::Samples;
pub use query::{Outputs, Plan};
pub use row_verdicts::{FAILED_RULES, ROW_ID, RowVerdicts};
