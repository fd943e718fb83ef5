//! Names of tables and columns as users write them.

use std::fmt;

use crate::lexer::{display_name, split_outside_quotes, unquote};
use crate::{Dialect, Error, Result};

/// A table's name, with its schema and database if they were given.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    pub parts: Vec<String>,
}

impl TableName {
    pub fn parse(text: &str) -> Result<Self> {
        let parts: Vec<String> = split_outside_quotes(text, '.')
            .into_iter()
            .map(unquote)
            .collect();
        if parts.iter().any(String::is_empty) {
            return Err(Error::new(format!("`{text}` is not a table name")).at(text));
        }
        Ok(Self { parts })
    }

    pub fn table(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    pub fn sql(&self, dialect: &dyn Dialect) -> String {
        self.parts
            .iter()
            .map(|part| dialect.identifier(part))
            .collect::<Vec<_>>()
            .join(".")
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            &self
                .parts
                .iter()
                .map(|part| display_name(part))
                .collect::<Vec<_>>()
                .join("."),
        )
    }
}

/// The names in `a, "b c"`.
pub fn column_list(text: &str) -> Result<Vec<String>> {
    let names: Vec<String> = split_outside_quotes(text, ',')
        .into_iter()
        .map(unquote)
        .collect();
    if names.iter().any(String::is_empty) {
        return Err(Error::new(format!("a column name is missing in `{text}`")));
    }
    Ok(names)
}
