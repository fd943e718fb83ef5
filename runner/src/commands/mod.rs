//! One file for each subcommand: its options, and what it does.

pub mod check;
pub mod completions;
pub mod explain;
pub mod history;
pub mod init;
pub mod lint;
pub mod profile;
mod recording;
pub mod report;
mod result;
pub mod run;

pub use result::CommandResult;
