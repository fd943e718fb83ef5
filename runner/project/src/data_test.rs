//! What a check has if it was declared as a test, apart from any model.

use std::sync::Arc;

use rowgate_constraints::TableName;
use rowgate_constraints::problem::Result;

use crate::database::Database;
use crate::labels::Labels;

/// A query whose text may depend on the database, as that is when the check is judged.
pub trait LateQuery: std::fmt::Debug + Send + Sync {
    fn sql(&self, database: &dyn Database) -> Result<String>;
}

#[derive(Debug, Clone)]
pub struct DataTest {
    pub labels: Labels,
    /// Gives a row with a message for each failure.
    pub query: Arc<dyn LateQuery>,
    pub role: QueryRole,
    pub failure_table: Option<FailureTable>,
}

/// When a test's query is judged in place of its check's rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum QueryRole {
    Never,
    /// If the rule does not take the types of its columns.
    Fallback,
    Always,
}

/// Where a test's offending rows are kept, whether or not its node is published.
#[derive(Debug, Clone)]
pub struct FailureTable {
    /// With all three parts.
    pub table: TableName,
    pub is_view: bool,
    pub rows: Arc<dyn LateQuery>,
}
