//! Exact counting and sorting of keys, within a memory budget.
//!
//! Each of the engine's threads fills a part of its own, with no locks. Parts are never merged:
//! `finish` reads all of them in parallel. It may reorganise a part, but leaves what it holds
//! unchanged, so it can be called again.

mod bitmap;
mod blocks;
mod budget;
mod buffer;
mod counter;
mod counts;
mod first_violations;
mod frequent;
mod grid;
mod integer_counter;
mod key;
mod matcher;
pub(crate) mod moments;
mod order;
mod orphans;
mod packed;
mod parallel;
mod radix;
pub mod repeated_rows;
mod repeats;
mod runs;
mod simd;
pub mod sketch;
mod sorter;
mod store;
pub mod suspects;
pub mod tallies;
pub mod text;

pub use budget::{Budget, Reservation};
pub use counter::Counter;
pub use counts::{Counts, EXAMPLES};
pub use first_violations::FirstViolations;
pub use grid::Grid;
pub use integer_counter::IntegerCounter;
pub use key::{Fingerprint, Key};
pub use matcher::Matcher;
pub use order::{Gaps, Overlaps};
pub use orphans::Orphans;
pub use parallel::cancel;
pub use simd::vectorised;
