//! SQL that a user wrote into a constraint. It goes into the planned query, so it must not reach outside its place.

use crate::lexer::{Lexicon, Token};
use crate::{Error, Result};

pub fn tokens(sql: &str, lexicon: Lexicon) -> Result<Vec<Token<'_>>> {
    lexicon
        .code(sql)
        .map_err(|error| Error::new(error.message).at(&sql[error.offset..]))
}

/// `sql` without the comments around it, if its parentheses balance and it holds no second statement.
pub fn checked(sql: &str, lexicon: Lexicon) -> Result<String> {
    let tokens = tokens(sql, lexicon)?;
    let unbalanced = || Error::new(format!("the parentheses in `{sql}` do not balance")).at(sql);
    let mut depth = 0_usize;
    for token in &tokens {
        if token.is(";") {
            return Err(Error::new("an expression cannot hold `;`").at(sql));
        } else if token.is("(") {
            depth += 1;
        } else if token.is(")") {
            depth = depth.checked_sub(1).ok_or_else(unbalanced)?;
        }
    }
    match (tokens.first(), tokens.last()) {
        _ if depth > 0 => Err(unbalanced()),
        (_, Some(last)) if needs_operand(last) => {
            Err(Error::new(format!("something is missing after `{}`", last.text)).at(last.text))
        }
        (Some(first), Some(last)) => Ok(sql[first.span.start..last.span.end].to_owned()),
        _ => Err(Error::new("an expression is missing")),
    }
}

pub fn needs_operand(token: &Token) -> bool {
    [
        "=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "/", ",", "and", "or", "not",
    ]
    .iter()
    .any(|word| token.is(word))
}
