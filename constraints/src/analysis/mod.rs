//! What a user's SQL expression does with the columns of the row that it judges.
//!
//! The facts come from its syntax tree. The engines know syntax that the parser does not, such as list comprehensions,
//! so for such an expression the same facts are read from its tokens, erring towards reporting too much.

mod facts;
mod guards;
mod tables;
mod tokens;
mod tree;

pub(crate) use guards::guarded;
pub use tables::{mentions, starts_alias, tables_in_tokens};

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
