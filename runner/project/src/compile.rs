//! The step between parsing a node and building it, in which its query may ask the database.

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::Result;

use crate::SourceFile;

/// The database as the run has left it so far.
pub trait Database {
    fn lexicon(&self) -> Lexicon;
    /// Runs a query that changes nothing. Each value is in its text form.
    fn query(&self, sql: &str) -> Result<Vec<Vec<Option<String>>>>;
}

/// Writes the final query of a node for which parsing gave only a first form.
pub trait Compile: std::fmt::Debug + Send + Sync {
    fn query(&self, database: &dyn Database) -> Result<SourceFile>;
}
