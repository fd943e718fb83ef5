//! An engine's SQL parser, as a project is given it.

use crate::lexer::Lexicon;
use crate::{SearchPath, TableName};

/// Reads queries without running them, and without opening the database.
pub trait Parser {
    fn lexicon(&self) -> Lexicon;
    fn search_path(&self) -> &SearchPath;
    /// For each query, the tables that it reads. A CTE is not a table.
    fn tables_read(&self, queries: &[&str]) -> Vec<Result<Vec<TableName>, SyntaxError>>;
}

/// Why a text is not a query that only reads.
#[derive(Debug, Clone)]
pub struct SyntaxError {
    pub message: String,
    /// The byte of the query that is at fault.
    pub offset: Option<usize>,
}

impl SyntaxError {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            offset: None,
        }
    }
}
