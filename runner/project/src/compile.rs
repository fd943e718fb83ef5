//! The step between parsing a node and building it, in which its query may ask the database.

use rowgate_constraints::problem::Result;

use crate::Body;
use crate::database::Database;

/// Gives a later form of a node's query.
pub trait Compile: std::fmt::Debug + Send + Sync {
    fn compile(&self, body: Body, is_incremental: bool, database: &dyn Database) -> Result<Body>;
}
