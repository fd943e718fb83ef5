//! Profiles, diagnosis, history, reports and data files.

#[path = "../support/sandbox.rs"]
mod sandbox;
