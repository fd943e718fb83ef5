//! Walks the rows of a text file whose layout is known.

use std::ops::Range;

use super::layout::Layout;
use super::record::{self, Field, Record, Unsplit};
use crate::file::Options;
use crate::file::text::{Input, Text};
use crate::{Error, Result};

/// DuckDB's own limit.
const MAX_ROW_BYTES: usize = 2_000_000;

/// The rows in a range of a file.
pub struct Rows {
    text: Text,
    fields: Vec<Field>,
    /// Whether DuckDB can read the rows so far where they are.
    pub is_regular: bool,
}

impl Rows {
    pub fn open(
        input: &Input,
        range: Range<u64>,
        layout: &Layout,
        options: &Options,
    ) -> Result<Self> {
        let is_start = range.start == 0;
        let mut text = Text::open(input, range, options.encoding)?;
        if is_start {
            while text.rest().len() < layout.rows_start && !text.has_ended() {
                text.read_more()?;
            }
            text.advance(text.rest().floor_char_boundary(layout.rows_start));
        }
        Ok(Self {
            is_regular: text.is_local_utf8() && layout.is_regular,
            fields: Vec::new(),
            text,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.text.rest().is_empty() && self.text.has_ended()
    }

    /// Gives `visit` the text and the fields of each further row, until it says to stop.
    pub fn walk(
        &mut self,
        layout: &Layout,
        mut visit: impl FnMut(&str, &[Field]) -> Result<bool>,
    ) -> Result<()> {
        let width = layout.names.len();
        let mut goes_on = true;
        while goes_on && !self.has_ended() {
            let Some(record) = self.split(layout)? else {
                self.text.read_more()?;
                continue;
            };
            self.is_regular &= !record.lacks_space
                && (record.ending.is_empty() || record.ending == layout.line_ending);
            let line = &self.text.rest()[..record.length - record.ending.len()];
            match self.fields.split_at_checked(width) {
                Some((fields, more)) if more.iter().all(|field| field.range.is_empty()) => {
                    goes_on = visit(line, fields)?;
                }
                _ if line.trim().is_empty() => self.is_regular &= line.is_empty(),
                _ => return Err(self.wrong_width(width)),
            }
            self.text.advance(record.length);
        }
        Ok(())
    }

    /// Finds the fields of the next record. `None` if that needs more text.
    #[inline(always)]
    fn split(&mut self, layout: &Layout) -> Result<Option<Record>> {
        let (rest, is_all) = (self.text.rest(), self.text.has_ended());
        let fault = match record::split(rest, layout.separator, is_all, &mut self.fields) {
            Ok(record) if record.length <= MAX_ROW_BYTES => return Ok(Some(record)),
            Err(Unsplit::NeedsMoreText) if rest.len() <= MAX_ROW_BYTES => return Ok(None),
            Ok(_) | Err(Unsplit::NeedsMoreText) => {
                "has a quote that never closes, or a row over the limit of 2 MB"
            }
            Err(Unsplit::OpenQuote) => "has a quote that never closes",
            Err(Unsplit::TextAfterQuote) => {
                "has a stray quote: a value goes on after its closing quote"
            }
        };
        Err(self.text.error_at(0, fault))
    }

    fn wrong_width(&self, width: usize) -> Error {
        let found = self.fields.len();
        let amount = if found > width { "many" } else { "few" };
        self.text.error_at(
            0,
            &format!("has too {amount} values: {found}, where the first row has {width}"),
        )
    }
}
