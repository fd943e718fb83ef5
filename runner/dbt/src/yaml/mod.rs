//! YAML as dbt reads it, which is version 1.1.

mod parse;
mod scalar;
mod tree;

pub use tree::Yaml;
