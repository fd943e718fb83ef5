//! The `rowgate` program, run as a user runs it.

mod annotations;
mod check;
mod gate;
#[path = "../support/sandbox.rs"]
mod sandbox;
