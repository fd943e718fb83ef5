//! The schema in which rowgate keeps its own tables and views.

use rowgate_constraints::TableName;

pub const OWN_SCHEMA: &str = "_rowgate";
pub const HISTORY_TABLES: [&str; 5] = ["format", "runs", "models", "checks", "profiles"];

/// The view through which a node that has no table is checked.
pub fn view_for_checks(node: &str) -> TableName {
    let is_taken = HISTORY_TABLES
        .iter()
        .any(|table| table.eq_ignore_ascii_case(node));
    let view = if is_taken {
        format!("model:{node}")
    } else {
        node.to_owned()
    };
    TableName {
        parts: vec![OWN_SCHEMA.to_owned(), view],
    }
}
