//! The `rowgate` program, run as a user runs it.

mod annotations;
mod atomic;
mod check;
mod enforcement;
mod faults;
mod gate;
mod incremental;
mod limits;
mod promise;
#[path = "../support/random.rs"]
mod random;
mod references;
#[path = "../support/sandbox.rs"]
mod sandbox;
mod sequences;
mod views;
mod writes;
