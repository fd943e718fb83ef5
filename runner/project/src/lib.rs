//! Reads a project's files into a graph of nodes, each with its query and its checks.
//!
//! It opens no database and prints nothing. What a node needs from the database, it asks when it is
//! compiled.

pub mod annotations;
mod body;
mod check;
mod compile;
pub mod config;
pub mod data_test;
mod database;
mod enforcement;
pub mod ephemeral;
pub mod export;
pub mod file;
pub mod graph;
pub mod hooks;
pub mod invocation;
pub mod json_checks;
pub mod keyless;
mod labels;
pub mod late_template;
pub mod loader;
pub mod macros;
pub mod native;
mod node;
pub mod node_config;
mod node_kind;
mod own_schema;
pub mod paths;
mod pattern;
mod pii;
mod project;
pub mod quarantine;
mod select;
mod selector_syntax;
mod side_writes;
pub mod snapshot;
pub mod template;
pub mod template_hook;
#[cfg(test)]
mod testing;
pub mod values;
mod views;
mod watermark;
pub mod window;
pub mod write;

pub use body::Body;
pub use check::{Declared, Notes, Severity, Stage, private_rules};
pub use compile::Compile;
pub use config::Config;
pub use database::Database;
pub use enforcement::Enforcement;
pub use file::SourceFile;
pub use graph::Graph;
pub use labels::{Labels, Landmark};
pub use macros::Macros;
pub use node::{Node, privacy_of_all};
pub use node_kind::NodeKind;
pub use own_schema::{HISTORY_TABLES, OWN_SCHEMA, view_for_checks};
pub use pattern::regex;
pub use pii::{PII, has_pii, privacy_of_tags};
pub use project::Project;
pub use select::{Chosen, Selectors};
pub use selector_syntax::{NamedSelections, Selection};
pub use views::HandMadeViews;
