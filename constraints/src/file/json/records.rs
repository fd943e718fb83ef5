//! Walks the records of a JSON file: its lines, or the elements of its one array.

use std::ops::Range;

use jiter::{Jiter, JiterErrorType, JsonErrorType};

use super::shape::{MAX_DEPTH, Shape, Unreadable};
use crate::Result;
use crate::file::Options;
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
}

pub fn survey(input: &Input, range: Range<u64>, options: &Options) -> Result<Walk> {
    let open = || Text::open(input, range.clone(), options.encoding);
    let mut text = open()?;
    if range.start == 0 && next_byte(&mut text)? == Some(b'[') {
        let walk = walk(&mut text, Framing::Array, options, |_| Ok(()))?;
        if next_byte(&mut text)?.is_none() {
            return Ok(walk);
        }
        // More follows the array, so it was only the first record.
        text = open()?;
    }
    walk(&mut text, Framing::Lines, options, |_| Ok(()))
}

/// Gives `visit` the text of each record.
pub fn walk(
    text: &mut Text,
    framing: Framing,
    options: &Options,
    mut visit: impl FnMut(&str) -> Result<()>,
) -> Result<Walk> {
    let mut walk = Walk {
        shape: Shape::default(),
        framing,
        longest_record: 0,
        is_local_utf8: text.is_local_utf8(),
    };
    let is_array = framing == Framing::Array;
    if is_array {
        next_byte(text)?;
        text.advance(1);
    }
    loop {
        match next_byte(text)? {
            None if is_array => {
                return Err(text.error_at(0, "ends the file before its array is closed"));
            }
            None => return Ok(walk),
            Some(b']') if is_array => {
                text.advance(1);
                return Ok(walk);
            }
            Some(_) => {}
        }
        let length = read_record(text, &mut walk.shape, options)?;
        let (record, after) = text.rest().split_at(length);
        visit(record)?;
        walk.longest_record = walk.longest_record.max(length);
        let ends_line = after
            .trim_start_matches([' ', '\t', '\r'])
            .bytes()
            .next()
            .is_none_or(|byte| byte == b'\n');
        if walk.framing == Framing::Lines
            && (!ends_line || memchr::memchr(b'\n', record.as_bytes()).is_some())
        {
            walk.framing = Framing::Unstructured;
        }
        text.advance(length);
        if is_array && next_byte(text)? == Some(b',') {
            text.advance(1);
        }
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

/// Adds the next record to the shape, and gives its length.
fn read_record(text: &mut Text, shape: &mut Shape, options: &Options) -> Result<usize> {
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
            .and_then(|next| shape.add(&mut json, next, 0, &options.nulls));
        match outcome {
            Ok(()) => return Ok(json.current_index()),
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
