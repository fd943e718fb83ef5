//! The gate: builds each node of a project, and publishes it only if its checks hold.
//!
//! `schedule` picks the next node, and `build` takes it through the other stages:
//!
//! | Stage | Produces |
//! |---|---|
//! | `schedule` | the next `Job`, and in the end the outcomes in the graph's order |
//! | `compile` | `Compiled`: the node's SQL and checks for this run |
//! | `stage` | `StagedRows`: the query's rows, in a draft that no one else sees |
//! | `quarantine` | `StagedRows` without the rows that were set aside, and with those released |
//! | `snapshot` | `Versioned`: a snapshot's table with the batch's new versions |
//! | `judge` | `JudgedWrite`: each check's outcome, and what the write would change |
//! | `publish` | `Finished`: the node's outcome, and what did change |
//!
//! [`run`] does all of that. [`check`], [`profile`] and [`explain`] use `judge` without a write.

mod build;
mod change;
pub mod check;
mod compile;
mod context;
mod database;
pub mod explain;
mod failure_output;
mod failure_tables;
pub mod history;
mod hooks;
mod judge;
mod options;
pub mod outcome;
mod past;
pub mod profile;
mod publish;
mod quarantine;
mod query;
mod reference;
mod replace_file;
mod run;
mod schedule;
mod snapshot;
mod stage;

pub use compile::{Catalog, complete_graph};
pub use failure_output::FailureOutput;
pub use options::Options;
pub use replace_file::replace_file;
pub use run::run;
