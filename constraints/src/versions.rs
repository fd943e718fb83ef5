//! How a snapshot's table tells its current rows from the earlier ones.

use crate::Dialect;

#[derive(Debug, Clone)]
pub struct Versions {
    /// The columns that the snapshot adds to those of its query.
    pub own_columns: Vec<String>,
    /// The one among them that says when a version ended.
    pub valid_to: String,
    /// SQL for what a current version may have there, besides NULL.
    pub open_end: Option<String>,
}

impl Versions {
    /// The condition that a row of the table called `alias` is current.
    pub fn is_current(&self, alias: &str, dialect: &dyn Dialect) -> String {
        let end = format!("{alias}.{}", dialect.identifier(&self.valid_to));
        match &self.open_end {
            Some(open_end) => format!("({end} IS NULL OR {end} = ({open_end}))"),
            None => format!("{end} IS NULL"),
        }
    }

    pub fn owns(&self, column: &str) -> bool {
        let mut own = self.own_columns.iter();
        own.any(|own| own.eq_ignore_ascii_case(column))
    }
}
