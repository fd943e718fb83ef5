//! Splits text into records exactly as DuckDB's reader does.
//!
//! The `csv` crate does not: it drops blank lines, hides which line ending it met, and takes an open quote for a value.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Separator {
    pub byte: u8,
    /// Whether a space follows it, and so is no part of the next value.
    pub is_spaced: bool,
}

impl std::fmt::Display for Separator {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{}{}",
            char::from(self.byte),
            if self.is_spaced { " " } else { "" }
        )
    }
}

/// Where a value is in its record. A quoted one is without its outer quotes, and the inner ones are still doubled.
#[derive(Debug, Clone)]
pub struct Field {
    pub range: Range<usize>,
    pub is_quoted: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Record {
    /// In bytes, with the line ending.
    pub length: usize,
    /// Empty for a last line that has none.
    pub ending: &'static str,
    /// Set if a separator that should have a space after it has none.
    pub lacks_space: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unsplit {
    NeedsMoreText,
    OpenQuote,
    TextAfterQuote,
}

/// Splits the record that the text starts with. `is_all` says that no more text will follow.
pub fn split(
    text: &str,
    separator: Separator,
    is_all: bool,
    fields: &mut Vec<Field>,
) -> Result<Record, Unsplit> {
    let bytes = text.as_bytes();
    let (mut at, mut lacks_space) = (0, false);
    fields.clear();
    loop {
        // A quote opens only at a value's start, or after one space.
        if let [b'"', ..] | [b' ', b'"', ..] = bytes[at..] {
            let start = at + if bytes[at] == b' ' { 2 } else { 1 };
            let unclosed = if is_all {
                Unsplit::OpenQuote
            } else {
                Unsplit::NeedsMoreText
            };
            let end = closing_quote(bytes, start).ok_or(unclosed)?;
            fields.push(Field {
                range: start..end,
                is_quoted: true,
            });
            at = end
                + 1
                + bytes[end + 1..]
                    .iter()
                    .take_while(|byte| **byte == b' ')
                    .count();
        } else {
            let end = memchr::memchr3(separator.byte, b'\n', b'\r', &bytes[at..])
                .map_or(bytes.len(), |length| at + length);
            fields.push(Field {
                range: at..end,
                is_quoted: false,
            });
            at = end;
        }
        let ending = match bytes[at..] {
            [byte, ..] if byte == separator.byte => {
                let has_space = separator.is_spaced && bytes.get(at + 1) == Some(&b' ');
                lacks_space |= separator.is_spaced && !has_space;
                at += 1 + usize::from(has_space);
                continue;
            }
            [] | [b'\r'] if !is_all => return Err(Unsplit::NeedsMoreText),
            [] => "",
            [b'\n', ..] => "\n",
            [b'\r', b'\n', ..] => "\r\n",
            [b'\r', ..] => "\r",
            _ => return Err(Unsplit::TextAfterQuote),
        };
        return Ok(Record {
            length: at + ending.len(),
            ending,
            lacks_space,
        });
    }
}

fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str, is_all: bool) -> Result<Vec<&str>, Unsplit> {
        let mut fields = Vec::new();
        split(
            text,
            Separator {
                byte: b',',
                is_spaced: false,
            },
            is_all,
            &mut fields,
        )?;
        Ok(fields.into_iter().map(|field| &text[field.range]).collect())
    }

    #[test]
    fn a_quote_opens_only_at_the_start_of_a_value() {
        assert_eq!(
            values("5\" disk, \"a,\n\"\"b\" ,  \"c\",\r\nnext", false).unwrap(),
            ["5\" disk", "a,\n\"\"b", "  \"c\"", ""]
        );
        assert_eq!(values("\"a\"b\n", true), Err(Unsplit::TextAfterQuote));
        assert_eq!(values("1,\"a\n", true), Err(Unsplit::OpenQuote));
    }

    #[test]
    fn a_record_at_the_end_of_a_block_waits_for_the_next() {
        for text in ["1,a", "1,\"a\"", "1,a\r", "1,\"a\n", "1,"] {
            assert_eq!(values(text, false), Err(Unsplit::NeedsMoreText), "{text:?}");
        }
    }
}
