//! Apache Spark, through Spark Connect. Rows stay on the cluster; only counts and samples come
//! back.

mod address;
mod catalog;
mod connection;
mod csv;
mod csv_lines;
mod draft;
mod engine;
mod errors;
mod parse;
mod preview;
mod requests;
mod session;
mod shadow;

pub use engine::SparkEngine;
pub use parse::SparkParser;
