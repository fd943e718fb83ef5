//! What `rowgate profile` found in a relation.

use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Profile {
    pub columns: Vec<ColumnProfile>,
    /// Absent if none were looked for.
    #[serde(flatten)]
    pub keys: Option<Keys>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
}

/// The counts of a column, or of several together.
#[derive(Debug, Clone, Serialize)]
pub struct ColumnProfile {
    pub column_name: String,
    pub column_type: String,
    pub row_count: u64,
    pub null_count: u64,
    /// Without NULL, as in the constraint `distinct_count`.
    pub distinct_count: u64,
    /// With NULL as a value, as in the constraint `uniqueness`.
    pub uniqueness: f64,
    pub is_estimate: bool,
    pub duplicates: Vec<Duplicate>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Duplicate {
    pub values: Map<String, Value>,
    pub occurrences: u64,
}

/// One column or several, by position.
pub type Key = Vec<usize>;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Keys {
    /// Each key's columns. They hold no NULL.
    pub keys: Vec<Vec<String>>,
    /// False if the search stopped at a limit, so that there may be other keys, or smaller ones.
    pub all_keys_tried: bool,
    #[serde(skip)]
    pub positions: Vec<Key>,
}
