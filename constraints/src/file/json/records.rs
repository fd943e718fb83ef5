//! Walks the records of a JSON file: its lines, or the elements of its one array.

use std::ops::Range;

use jiter::{Jiter, JiterErrorType, JsonErrorType, Peek};

use super::shape::{MAX_DEPTH, Shape, Unreadable};
use crate::Result;
use crate::file::Options;
use crate::file::batch::misfit;
use crate::file::text::{Input, Text};

const MAX_RECORD_BYTES: usize = 1 << 30;

/// How records follow each other, from the strictest to the loosest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Framing {
    Lines,
    Unstructured,
    Array,
}

impl Framing {
    /// As DuckDB's option `format` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lines => "newline_delimited",
            Self::Unstructured => "unstructured",
            Self::Array => "array",
        }
    }
}

/// What a file, or a part of one, holds.
pub struct Walk {
    pub shape: Shape,
    pub framing: Framing,
    pub longest_record: usize,
    pub is_local_utf8: bool,
    pub reached_end: bool,
}

/// Surveys the records in the range, until about `bytes` of them are read.
pub fn survey(input: &Input, range: Range<u64>, bytes: usize, options: &Options) -> Result<Walk> {
    let open = || Text::open(input, range.clone(), options.encoding);
    let mut text = open()?;
    if range.start == 0 && next_byte(&mut text)? == Some(b'[') {
        let mut records = Records::new(text, Framing::Array)?;
        let walk = records.survey(bytes, options)?;
        if !walk.reached_end || !records.is_followed_by_more()? {
            return Ok(walk);
        }
        // More follows the array, so it was only the first record.
        text = open()?;
    }
    Records::new(text, Framing::Lines)?.survey(bytes, options)
}

pub struct Records {
    text: Text,
    /// The strictest that fits the records so far.
    framing: Framing,
    /// The length of the last record, which the text still starts with.
    last_length: usize,
    has_ended: bool,
}

impl Records {
    pub fn new(mut text: Text, framing: Framing) -> Result<Self> {
        if framing == Framing::Array {
            next_byte(&mut text)?;
            text.advance(1);
        }
        Ok(Self {
            text,
            framing,
            last_length: 0,
            has_ended: false,
        })
    }

    /// Has `read` parse the next record, and gives its text.
    #[inline]
    pub fn next(
        &mut self,
        read: impl FnMut(&mut Jiter, Peek) -> Result<(), Unreadable>,
    ) -> Result<Option<&str>> {
        if self.has_ended || !self.move_to_record()? {
            self.has_ended = true;
            return Ok(None);
        }
        self.last_length = read_record(&mut self.text, read)?;
        Ok(Some(&self.text.rest()[..self.last_length]))
    }

    /// Whether there is anything after the last record, or after the array that held it.
    pub fn is_followed_by_more(&mut self) -> Result<bool> {
        Ok(next_byte(&mut self.text)?.is_some())
    }

    /// False if there is no further record.
    fn move_to_record(&mut self) -> Result<bool> {
        let text = &mut self.text;
        let last_length = std::mem::take(&mut self.last_length);
        text.advance(last_length);
        if self.framing != Framing::Array {
            return Ok(next_byte(text)?.is_some());
        }
        let has_comma = last_length > 0 && next_byte(text)? == Some(b',');
        text.advance(usize::from(has_comma));
        match next_byte(text)? {
            None => Err(text.error_at(0, "ends the file before its array is closed")),
            Some(b']') if has_comma => Err(text.error_at(0, "is not valid JSON: trailing comma")),
            Some(b']') => {
                text.advance(1);
                Ok(false)
            }
            Some(_) if last_length > 0 && !has_comma => {
                Err(text.error_at(0, "is not valid JSON: expected `,` or `]`"))
            }
            Some(_) => Ok(true),
        }
    }

    fn survey(&mut self, bytes: usize, options: &Options) -> Result<Walk> {
        let mut shape = Shape::default();
        let (mut seen_bytes, mut longest_record) = (0, 0);
        while seen_bytes < bytes {
            let add = |json: &mut Jiter, next| shape.add(json, next, 0, &options.nulls);
            let Some(record) = self.next(add)? else {
                break;
            };
            seen_bytes += record.len();
            longest_record = longest_record.max(record.len());
            if self.framing == Framing::Lines && !self.last_fills_its_line() {
                self.framing = Framing::Unstructured;
            }
        }
        Ok(Walk {
            shape,
            framing: self.framing,
            longest_record,
            is_local_utf8: self.text.is_local_utf8(),
            reached_end: self.has_ended,
        })
    }

    fn last_fills_its_line(&self) -> bool {
        let (record, after) = self.text.rest().split_at(self.last_length);
        let next = after.bytes().find(|byte| !b" \t\r".contains(byte));
        next.is_none_or(|byte| byte == b'\n') && memchr::memchr(b'\n', record.as_bytes()).is_none()
    }
}

/// The next byte that is not white space, which [`Text::rest`] then starts with.
fn next_byte(text: &mut Text) -> Result<Option<u8>> {
    loop {
        text.advance(text.rest().len() - text.rest().trim_ascii_start().len());
        if !text.rest().is_empty() || text.has_ended() {
            return Ok(text.rest().bytes().next());
        }
        text.read_more()?;
    }
}

/// Has `read` parse the record that the text starts with, and gives its length.
#[inline]
fn read_record(
    text: &mut Text,
    mut read: impl FnMut(&mut Jiter, Peek) -> Result<(), Unreadable>,
) -> Result<usize> {
    loop {
        let mut bytes = text.rest().as_bytes();
        if !text.has_ended() {
            // A number that is cut off at the end of a block would pass for another.
            bytes = &bytes[..memchr::memrchr2(b',', b'\n', bytes).map_or(0, |last| last + 1)];
        }
        let mut json = Jiter::new(bytes).with_allow_inf_nan();
        let outcome = json
            .peek()
            .map_err(Unreadable::from)
            .and_then(|next| read(&mut json, next));
        match outcome {
            Ok(()) => return Ok(json.current_index()),
            Err(Unreadable::Misfit) => return Err(misfit()),
            Err(Unreadable::TooDeep) => {
                return Err(
                    text.error_at(0, &format!("nests deeper than the limit of {MAX_DEPTH}"))
                );
            }
            Err(Unreadable::Syntax(error))
                if text.has_ended() || !is_cut_off(&error.error_type) =>
            {
                return Err(text.error_at(
                    error.index.min(bytes.len()),
                    &format!("is not valid JSON: {}", error.error_type),
                ));
            }
            Err(_) if text.rest().len() > MAX_RECORD_BYTES => {
                return Err(text.error_at(0, "starts a record over the limit of 1 GiB"));
            }
            Err(_) => text.read_more()?,
        }
    }
}

fn is_cut_off(error: &JiterErrorType) -> bool {
    use JsonErrorType::{
        EofWhileParsingList, EofWhileParsingObject, EofWhileParsingString, EofWhileParsingValue,
    };
    matches!(
        error,
        JiterErrorType::JsonError(
            EofWhileParsingList
                | EofWhileParsingObject
                | EofWhileParsingString
                | EofWhileParsingValue
        )
    )
}
