//! What `config()` and dbt's YAML files say about a node or a test.

mod known;
mod store;
mod write;

pub use known::MODEL_SETTINGS;
pub use store::NodeConfig;
