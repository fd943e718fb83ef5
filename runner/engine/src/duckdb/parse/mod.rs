//! Finds the tables that a query reads in DuckDB's own parse of it.

mod fault;
mod mentions;
mod parser;
mod tree;

pub use mentions::mentions;
pub use parser::DuckDbParser;
pub use tree::Mention;
