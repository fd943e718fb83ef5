//! The first records of a text file, split with a separator that is on trial.

use super::record::{self, Field, Separator, Unsplit};
use crate::file::values::Forms;

/// The header is looked for in so many records.
pub const HEAD_RECORDS: usize = 100;

#[derive(Clone)]
pub struct Record<'a> {
    /// The records before it, blank ones included.
    pub index: usize,
    /// Its first byte.
    pub start: usize,
    /// Without the line ending.
    pub text: &'a str,
    pub ending: &'static str,
    pub fields: Vec<String>,
}

impl Record<'_> {
    /// Its width without the empty fields at its end, with which a spreadsheet pads a title.
    pub fn filled_width(&self) -> usize {
        self.fields
            .iter()
            .rposition(|field| !field.is_empty())
            .map_or(0, |last| last + 1)
    }

    /// A column may be named for a year, though hardly the first.
    pub fn has_values(&self) -> bool {
        let is_year = |field: &str| {
            field
                .parse::<u16>()
                .is_ok_and(|year| (1900..2100).contains(&year))
        };
        self.fields
            .iter()
            .enumerate()
            .any(|(at, field)| is_number_or_date(field) && !(at > 0 && is_year(field)))
    }

    pub fn names_values_in(&self, next: &Self) -> bool {
        let is_name = |field: &str| !field.is_empty() && !is_number_or_date(field);
        self.fields
            .iter()
            .zip(&next.fields)
            .any(|(own, below)| is_name(own) && is_number_or_date(below))
    }

    /// Whether a field is a plain word, where each value under it has a digit or an `@`.
    pub fn stands_out_from(&self, below: &[Self]) -> bool {
        self.fields.iter().enumerate().any(|(at, own)| {
            let mut values = below
                .iter()
                .filter_map(|row| row.fields.get(at))
                .map(String::as_str)
                .filter(|field| !field.is_empty());
            !own.is_empty()
                && !is_coded(own)
                && values.next().is_some_and(is_coded)
                && values.all(is_coded)
        })
    }
}

pub fn is_number_or_date(field: &str) -> bool {
    let is_digits = !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_digit());
    is_digits
        || is_coded(field)
            && Forms::of(field).intersects(Forms::ANY_NUMBER | Forms::ANY_DATE | Forms::TIME)
}

/// Whether it is a number, a code or an address, and so unlike the name of a column.
pub fn is_coded(field: &str) -> bool {
    field.contains(|ch: char| ch.is_ascii_digit() || ch == '@')
}

/// The first records of the text.
pub fn records(head: &str, separator: u8, is_all: bool) -> Vec<Record<'_>> {
    let separator = Separator {
        byte: separator,
        is_spaced: false,
    };
    let (mut records, mut fields, mut start) = (Vec::new(), Vec::new(), 0);
    while records.len() < HEAD_RECORDS && start < head.len() {
        let rest = &head[start..];
        let split = match record::split(rest, separator, is_all, &mut fields) {
            // A title, or a row under the wrong separator, may have quotes anywhere.
            Err(Unsplit::TextAfterQuote) => {
                split_without_quotes(rest, separator, is_all, &mut fields)
            }
            split => split,
        };
        let Ok(record::Record { length, ending, .. }) = split else {
            break;
        };
        let value = |field: &Field| match rest[field.range.clone()].trim() {
            value if field.is_quoted => value.replace("\"\"", "\""),
            value => value.to_owned(),
        };
        let (text, fields) = (
            &rest[..length - ending.len()],
            fields.iter().map(value).collect(),
        );
        records.push(Record {
            index: records.len(),
            start,
            text,
            ending,
            fields,
        });
        start += length;
    }
    records
}

fn split_without_quotes(
    text: &str,
    separator: Separator,
    is_all: bool,
    fields: &mut Vec<Field>,
) -> std::result::Result<record::Record, Unsplit> {
    let line = text.split_inclusive('\n').next().unwrap_or_default();
    record::split(&line.replace('"', "'"), separator, is_all, fields)
}
