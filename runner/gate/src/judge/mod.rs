//! The judge stage: binds checks to rows, measures them, and gives each one's outcome.
//!
//! [`Judge`] does so for any relation. `write` uses it on staged rows, and gives a `JudgedWrite`.

mod bind;
mod diagnosis;
mod evidence;
mod mask;
mod measure;
mod published;
mod scope;
mod verdicts;
mod write;

pub use evidence::{SAMPLES, export_rows};
pub use mask::{Mask, shareable};
pub use published::PublishedChecks;
pub use scope::Scope;
pub use verdicts::Judge;
pub use write::{
    Referrers, can_wait_for_hooks, judge_after_hooks, judge_columns, judge_for, judge_versions,
    judge_write,
};
