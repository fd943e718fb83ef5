//! What a run and its templates tell each other.

use std::sync::OnceLock;

use crate::side_writes::SideWrites;

/// Each part is filled in when the run gets that far.
#[derive(Debug, Default)]
pub struct Invocation {
    /// The ids of the chosen nodes and tests.
    pub chosen: OnceLock<Vec<String>>,
    pub results: OnceLock<Vec<RunResult>>,
    pub side_writes: SideWrites,
}

/// How a node or a test ended.
#[derive(Debug)]
pub struct RunResult {
    pub id: String,
    /// As a report names it.
    pub status: &'static str,
    pub seconds: f64,
    /// A node's rows, or a test's violations.
    pub rows: Option<u64>,
    pub message: Option<String>,
}
