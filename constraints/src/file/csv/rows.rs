//! Walks the rows of a text file whose layout is known.

use std::ops::Range;

use super::layout::Layout;
use super::record::{self, Field, Unsplit};
use crate::Result;
use crate::file::Options;
use crate::file::text::{Input, Text};

/// DuckDB's own limit.
const MAX_ROW_BYTES: usize = 2_000_000;

/// What a walk found out besides the values.
pub struct Walk {
    /// Whether DuckDB can read these rows where they are.
    pub is_regular: bool,
    pub reached_end: bool,
}

/// Gives `visit` the text and the fields of each row in the range, until it says to stop.
pub fn walk(
    input: &Input,
    range: Range<u64>,
    layout: &Layout,
    options: &Options,
    mut visit: impl FnMut(&str, &[Field]) -> Result<bool>,
) -> Result<Walk> {
    let is_start = range.start == 0;
    let mut text = Text::open(input, range, options.encoding)?;
    if is_start {
        while text.rest().len() < layout.rows_start && !text.has_ended() {
            text.read_more()?;
        }
        text.advance(text.rest().floor_char_boundary(layout.rows_start));
    }
    let (width, mut fields) = (layout.names.len(), Vec::new());
    let mut is_regular = text.is_local_utf8() && layout.is_regular;
    while !(text.rest().is_empty() && text.has_ended()) {
        let rest = text.rest();
        let record = match record::split(rest, layout.separator, text.has_ended(), &mut fields) {
            Ok(record) if record.length <= MAX_ROW_BYTES => record,
            Err(Unsplit::NeedsMoreText) if rest.len() <= MAX_ROW_BYTES => {
                text.read_more()?;
                continue;
            }
            Ok(_) | Err(Unsplit::NeedsMoreText) => {
                return Err(text.error_at(
                    0,
                    "has a quote that never closes, or a row over the limit of 2 MB",
                ));
            }
            Err(Unsplit::OpenQuote) => {
                return Err(text.error_at(0, "has a quote that never closes"));
            }
            Err(Unsplit::TextAfterQuote) => {
                return Err(text.error_at(
                    0,
                    "has a stray quote: a value goes on after its closing quote",
                ));
            }
        };
        is_regular &= !record.lacks_space
            && (record.ending.is_empty() || record.ending == layout.line_ending);
        let line = &rest[..record.length - record.ending.len()];
        let has_no_more_values = || fields[width..].iter().all(|field| field.range.is_empty());
        if fields.len() == width || fields.len() > width && has_no_more_values() {
            if !visit(line, &fields[..width])? {
                return Ok(Walk {
                    is_regular,
                    reached_end: false,
                });
            }
        } else if line.trim().is_empty() {
            is_regular &= line.is_empty();
        } else {
            let (amount, found) = (
                if fields.len() > width { "many" } else { "few" },
                fields.len(),
            );
            return Err(text.error_at(
                0,
                &format!("has too {amount} values: {found}, where the first row has {width}"),
            ));
        }
        text.advance(record.length);
    }
    Ok(Walk {
        is_regular,
        reached_end: true,
    })
}
