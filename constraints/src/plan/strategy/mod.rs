//! The planner's choices that differ between engines.

mod choice;
mod cluster;
mod interface;
mod kernels;

pub use choice::of;
pub use interface::Strategy;
