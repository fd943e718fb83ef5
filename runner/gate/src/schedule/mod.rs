//! Scheduling: gives each node its turn after those that it reads.
//!
//! A chosen node is built, or skipped if a node upstream was refused. A node that was not chosen is
//! checked, if the run puts its verdicts in doubt.

mod queue;
mod workers;

pub use workers::run_all;
