//! SQL that a user wrote into a constraint. It goes into the planned query, so it must not reach
//! outside its place.

use crate::lexer::{Lexicon, Token};
use crate::{Error, Result, brackets};

pub fn tokens(sql: &str, lexicon: Lexicon) -> Result<Vec<Token<'_>>> {
    lexicon
        .code(sql)
        .map_err(|error| Error::new(error.message).at(&sql[error.offset..]))
}

/// `sql` without the comments around it, if its parentheses balance and it holds no second
/// statement.
pub fn checked(sql: &str, lexicon: Lexicon) -> Result<String> {
    let tokens = tokens(sql, lexicon)?;
    if tokens.iter().any(|token| token.is(";")) {
        return Err(Error::new("an expression cannot hold `;`").at(sql));
    }
    // It would end the statement where that passes through DuckDB's C API.
    if sql.contains('\0') {
        return Err(Error::new("an expression cannot hold a NUL character").help("write `chr(0)`"));
    }
    if !brackets::are_balanced(&tokens) {
        return Err(Error::new(format!("the parentheses in `{sql}` do not balance")).at(sql));
    }
    let opens_list = |four: &[Token]| {
        let is_field = four[3].is(".");
        four[0].name().is_some() && four[1].is("[") && four[2].is("]") && is_field
    };
    if tokens.windows(4).any(opens_list) {
        return Err(Error::new(
            "`[]` stands only in a path of its own, as in `compare(lines[].qty, >, 0)`",
        )
        .at(sql)
        .help("in an expression, use a list function, such as `list_min` or `list_filter`"));
    }
    let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
        return Err(Error::new("an expression is missing"));
    };
    if needs_operand(last) {
        return Err(
            Error::new(format!("something is missing after `{}`", last.text)).at(last.text),
        );
    }
    Ok(sql[first.span.start..last.span.end].to_owned())
}

pub fn needs_operand(token: &Token) -> bool {
    token.is_any(&[
        "=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "/", ",", "and", "or", "not",
    ])
}

/// Whether a bracket touches a name somewhere, as that of a function does.
pub fn has_call(sql: &str) -> bool {
    let is_in_name = |ch: char| ch.is_alphanumeric() || ch == '_';
    sql.match_indices('(')
        .any(|(at, _)| sql[..at].ends_with(is_in_name))
}
