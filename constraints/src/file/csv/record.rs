//! Splits text into records exactly as DuckDB's reader does.
//!
//! The `csv` crate does not: it drops blank lines, hides which line ending it met, and takes an open quote for a value.

use std::ops::Range;

use wide::u8x16;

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
#[inline(always)]
pub fn split(
    text: &str,
    separator: Separator,
    is_all: bool,
    fields: &mut Vec<Field>,
) -> Result<Record, Unsplit> {
    let bytes = text.as_bytes();
    let (mut at, mut lacks_space) = (0, false);
    let mut value_ends = ValueEnds::new(bytes, separator.byte);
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
            let end = value_ends.first_from(at);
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

/// Finds separators and line endings. Values are short, so it marks those of many bytes at once, where a search for
/// each would spend its time on starting.
struct ValueEnds<'a> {
    bytes: &'a [u8],
    separator: u8,
    /// A bit for each such byte in the window that starts at `start`.
    marks: u64,
    start: usize,
}

impl<'a> ValueEnds<'a> {
    const WINDOW: usize = 64;

    #[inline(always)]
    fn new(bytes: &'a [u8], separator: u8) -> Self {
        let mut ends = Self {
            bytes,
            separator,
            marks: 0,
            start: 0,
        };
        ends.mark_from(0);
        ends
    }

    /// The position of the first at or after `at`, or else the end of the text.
    #[inline(always)]
    fn first_from(&mut self, mut at: usize) -> usize {
        loop {
            if at >= self.start + Self::WINDOW {
                self.mark_from(at);
            }
            match self.marks >> (at - self.start) {
                0 => at = self.start + Self::WINDOW,
                later => return at + later.trailing_zeros() as usize,
            }
        }
    }

    #[inline(always)]
    fn mark_from(&mut self, start: usize) {
        let rest = &self.bytes[start..];
        let window = rest.first_chunk().copied().unwrap_or_else(|| {
            // The end of the text ends a value too.
            let mut padded = [b'\n'; Self::WINDOW];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        self.start = start;
        self.marks = window.as_chunks().0.iter().rev().fold(0, |marks, lane| {
            let is = |byte| u8x16::from_array(*lane).simd_eq(u8x16::splat(byte));
            marks << 16 | u64::from((is(self.separator) | is(b'\n') | is(b'\r')).to_bitmask())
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
