//! Finds where each argument ends. A bare argument need not be SQL, so this cannot be left to the
//! lexer.

use super::fragment;
use crate::lexer::{Lexicon, quoted_length};
use crate::{Error, Result, brackets};

pub struct Cursor<'a> {
    pub rest: &'a str,
    pub lexicon: Lexicon,
}

impl<'a> Cursor<'a> {
    pub fn word(&mut self) -> &'a str {
        self.take(
            self.rest
                .find(|ch: char| !ch.is_alphanumeric() && ch != '_')
                .unwrap_or(self.rest.len()),
        )
    }

    pub fn eat(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(symbol) else {
            return false;
        };
        self.rest = rest.trim_start();
        true
    }

    /// The text up to the next comma or closing bracket that is outside quotes and brackets.
    pub fn item(&mut self) -> Result<&'a str> {
        let mut at = 0;
        let mut depth = 0;
        let mut in_word = false;
        while let Some(ch) = self.rest[at..].chars().next() {
            match ch {
                // The apostrophe in `o'clock` opens nothing.
                '\'' | '"' | '`' if !in_word => {
                    let quoted = &self.rest[at..];
                    at += quoted_length(quoted)
                        .ok_or_else(|| Error::new("this quote is never closed").at(quoted))?;
                    continue;
                }
                '(' | '[' => depth += 1,
                ',' | ')' | ']' if depth == 0 => break,
                ')' | ']' => depth -= 1,
                _ => {}
            }
            in_word = ch.is_alphanumeric();
            at += ch.len_utf8();
        }
        Ok(self.take(at))
    }

    /// SQL up to the call's closing parenthesis.
    pub fn sql(&mut self) -> Result<&'a str> {
        let tokens = fragment::tokens(self.rest, self.lexicon)?;
        let length = match brackets::closing(&tokens) {
            Some(at) => tokens[at].span.start,
            None => self.rest.len(),
        };
        Ok(self.take(length))
    }

    /// A pattern up to the call's closing parenthesis, which an escape or a character class hides.
    pub fn pattern(&mut self) -> &'a str {
        if let Some(length) = quoted_length(self.rest)
            && self.rest[length..].trim_start().starts_with([')', ','])
        {
            return self.take(length);
        }
        let bytes = self.rest.as_bytes();
        let mut at = 0;
        let mut depth = 0;
        let mut may_hold_class = true;
        while at < bytes.len() {
            match bytes[at] {
                b'\\' => at += 1,
                b'[' if may_hold_class => match class_length(&bytes[at..]) {
                    Some(length) => at += length - 1,
                    None => may_hold_class = false,
                },
                b'(' => depth += 1,
                b')' if depth == 0 => break,
                b')' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        self.take(at.min(bytes.len()))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken.trim()
    }
}

/// The length of the character class that `bytes` starts with. A `]` in first place is a member of
/// it.
fn class_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1 + usize::from(bytes.get(1) == Some(&b'^'));
    at += usize::from(bytes.get(at) == Some(&b']'));
    loop {
        at += match bytes.get(at..)? {
            [b']', ..] => return Some(at + 1),
            [b'\\', ..] => 2,
            [b'[', b':', name @ ..] => name
                .windows(2)
                .take(8)
                .position(|end| end == b":]")
                .map_or(1, |end| end + 4),
            _ => 1,
        };
    }
}
