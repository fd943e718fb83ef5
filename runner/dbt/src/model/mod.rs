//! A dbt project's models, seeds and snapshots.

mod complete;
mod contract;
mod discovery;
mod external;
mod files;
mod merge;
mod seed;
mod seed_types;
mod settings;
mod snapshot;

pub use complete::complete;
pub use discovery::Model;
