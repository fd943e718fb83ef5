//! DuckDB, in this process, with the native kernels registered.

mod answer;
mod catalog;
mod configure;
mod connection;
mod draft;
mod engine;
mod errors;
mod files;
mod lock;
mod macros;
mod open;
mod parse;
mod script;
mod session;

pub use engine::DuckDbEngine;
pub use parse::DuckDbParser;
