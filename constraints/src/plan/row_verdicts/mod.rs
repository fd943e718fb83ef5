//! A verdict for each row. Each step passes the rows on under the relation's alias, with one more
//! column, a flag, for each rule that it judges.
//!
//! | File | Job |
//! |---|---|
//! | `query` | [`RowVerdicts`], which puts the steps in order |
//! | `steps` | what the steps share: the rules, their flags and the CTEs |
//! | `split` | lets the rows that the kernels clear skip joins and windows |
//! | `one_scan` | a shorter way to the ids of the failing rows |
//! | `rows`, `keys`, `self_references` | the step for each kind of rule |
//! | `keep` | whether a row loses to a published one |

mod keep;
mod keys;
mod one_scan;
mod query;
mod rows;
mod self_references;
mod split;
mod steps;

pub use query::{FAILED_RULES, ROW_ID, RowVerdicts};
