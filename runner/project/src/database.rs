//! What a node may ask of the database while it runs.

use std::path::Path;

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::Result;
use rowgate_constraints::{Answer, Cell};

/// The database as the run has left it so far.
pub trait Database {
    fn lexicon(&self) -> Lexicon;
    /// Runs a user's statements, and gives the result of the last. They may write, but cannot
    /// commit; in a dry run they change nothing.
    fn run(&self, sql: &str) -> Result<Answer>;
    /// Writes a query's rows to a file, in a dry run too. `options` are those of `COPY`.
    fn copy_to(&self, query: &str, path: &Path, options: &str) -> Result<()>;

    /// The name and the type of each column of a query.
    fn columns(&self, query: &str) -> Result<Vec<(String, String)>> {
        let described = self.run(&format!("DESCRIBE ({query}\n)"))?;
        let column = |row: &Vec<Cell>| match row.as_slice() {
            [Cell::Text(name), Cell::Text(sql_type), ..] => Some((name.clone(), sql_type.clone())),
            _ => None,
        };
        Ok(described.rows.iter().filter_map(column).collect())
    }
}
