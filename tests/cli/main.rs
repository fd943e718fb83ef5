//! The `rowgate` program, run as a user runs it.

mod annotations;
mod check;
mod faults;
mod gate;
mod incremental;
mod limits;
#[path = "../support/random.rs"]
mod random;
#[path = "../support/sandbox.rs"]
mod sandbox;
mod sequences;
