//! The publish stage: commits a judged draft, or a whole atomic run, and gives what is
//! [`Finished`].

mod atomic;
mod commit;
mod export;
mod finished;
mod side_writes;

pub use atomic::commit_run;
pub use commit::{commit, next_marker};
pub use export::export;
pub use finished::Finished;
pub use side_writes::judge_side_writes;
