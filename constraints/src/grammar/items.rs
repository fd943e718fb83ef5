//! Splits a call into its arguments, and an argument into its members, before any is read.

use super::cursor::Cursor;
use super::param::Param;
use crate::lexer::Lexicon;
use crate::{Error, Result};

/// The text of each argument. Leaves the cursor after the closing parenthesis.
pub fn items<'a>(cursor: &mut Cursor<'a>, params: &[Param], name: &str) -> Result<Vec<&'a str>> {
    let mut items = Vec::new();
    while !(items.is_empty() && cursor.eat(')')) {
        let item = match params.get(items.len()) {
            Some(Param::LikePattern | Param::Regex) => cursor.pattern(),
            Some(Param::Expression(_) | Param::Type) => cursor.sql()?,
            _ => cursor.item()?,
        };
        let closed = cursor.eat(')');
        if !closed && !cursor.eat(',') {
            return Err(Error::new(format!("`{name}(` has no closing parenthesis"))
                .at(name)
                .help(
                    "an argument with a lone bracket or quote in it needs single quotes around it",
                ));
        }
        items.push(plain(item)?);
        if closed {
            break;
        }
    }
    Ok(items)
}

/// Refuses an argument that would be read as something that its writer did not mean.
pub fn plain(item: &str) -> Result<&str> {
    if item.is_empty() {
        return Err(Error::new("an argument is empty").help("write '' for empty text"));
    }
    if item.starts_with(['‘', '’', '“', '”', '„']) {
        return Err(Error::new("these are typographic quotes")
            .at(item)
            .help("use straight single quotes"));
    }
    Ok(item)
}

/// The members of `[a, b]` or `(a, b)`.
pub fn bracketed(item: &str) -> Result<Option<Vec<&str>>> {
    let inner = item
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let Some(inner) = inner.or_else(|| item.strip_prefix('(')?.strip_suffix(')')) else {
        return Ok(None);
    };
    let mut cursor = Cursor {
        rest: inner.trim(),
        lexicon: Lexicon::default(),
    };
    let mut members = vec![plain(cursor.item()?)?];
    while cursor.eat(',') && !cursor.rest.is_empty() {
        members.push(plain(cursor.item()?)?);
    }
    if cursor.rest.is_empty() {
        Ok(Some(members))
    } else if cursor.rest.starts_with(')') && item.starts_with('(') {
        // As in `(a + b) * (c + d)`, the first bracket closes before the last.
        Ok(None)
    } else {
        Err(Error::new(format!("`{item}` is not a list")).at(item))
    }
}
