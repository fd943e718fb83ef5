//! Judges staged rows: the table as it would be after the write, and the children that refer to it.

mod after_hooks;
mod columns;
mod file_parents;
mod increment;
mod judged;
mod old_rows;
mod orphans;
mod own_checks;
mod staged;

pub use after_hooks::{can_wait_for_hooks, judge_after_hooks};
pub use columns::judge_columns;
pub use orphans::Referrers;
pub use own_checks::judge_for;
pub use staged::{judge_versions, judge_write};
