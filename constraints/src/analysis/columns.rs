//! Which columns an expression may read.

use super::tokens;
use crate::lexer::Lexicon;

/// Every name in the expression that could be a column's.
pub fn names(sql: &str, lexicon: Lexicon) -> Vec<String> {
    tokens::names(&lexicon.code(sql).unwrap_or_default())
}

/// Whether the expression may read columns that it does not name.
pub fn reads_unnamed_columns(sql: &str, lexicon: Lexicon) -> bool {
    lexicon
        .code(sql)
        .ok()
        .is_none_or(|code| tokens::reads_unnamed_columns(&code))
}
