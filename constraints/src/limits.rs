//! How wide a relation may be, and how many files it may have.

use crate::{Error, Result};

/// More than a spreadsheet has. DuckDB takes seconds to plan each query on so many.
pub const MAX_COLUMNS: usize = 20_000;
pub const MAX_FILES: usize = 1_000_000;

pub fn require_columns(relation: &str, columns: usize) -> Result<()> {
    if columns <= MAX_COLUMNS {
        return Ok(());
    }
    Err(Error::new(format!(
        "{relation} has {columns} columns, and the limit is {MAX_COLUMNS}"
    )))
}

pub fn require_files(glob: &str, files: usize) -> Result<()> {
    if files <= MAX_FILES {
        return Ok(());
    }
    let message = format!("{glob} matches {files} files, and the limit is {MAX_FILES}");
    Err(Error::new(message).help("use a narrower glob"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_file_too_many_is_refused() {
        assert!(require_files("*.csv", MAX_FILES).is_ok());
        let message = require_files("*.csv", MAX_FILES + 1).unwrap_err().message;
        assert_eq!(
            message,
            "*.csv matches 1000001 files, and the limit is 1000000"
        );
    }
}
