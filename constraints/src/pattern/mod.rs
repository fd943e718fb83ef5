//! Regular expressions, which have RE2's meaning on every engine.

mod java;
mod regex_crate;

use regex_syntax::ast::ErrorKind;
use regex_syntax::ast::parse::Parser;

pub use java::for_java;
pub use regex_crate::for_regex_crate;

use crate::{Error, Result};

/// Refuses what is certainly no pattern. RE2 accepts some text that this parser does not, so the
/// engine has the last word.
pub fn validate(pattern: &str) -> Result<()> {
    match Parser::new().parse(pattern) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::ClassUnclosed
                    | ErrorKind::GroupUnclosed
                    | ErrorKind::GroupUnopened
                    | ErrorKind::UnsupportedLookAround
            ) && !pattern.contains(r"\Q")
                && !has_bracket_in_class(pattern) =>
        {
            Err(Error::new(format!(
                "`{pattern}` is not a valid pattern: {}",
                error.kind()
            )))
        }
        _ => Ok(()),
    }
}

/// RE2 reads the second `[` of `[a[]` as a member, where this parser opens a class.
fn has_bracket_in_class(pattern: &str) -> bool {
    pattern.contains(']')
        && pattern
            .split(']')
            .any(|piece| piece.matches('[').count() > 1)
}
