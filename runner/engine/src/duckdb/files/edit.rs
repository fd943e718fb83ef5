//! Changes to a query's text, and the way back from a place in the result.

use std::ops::Range;

/// New text for some bytes of a query.
#[derive(Clone)]
pub struct Edit {
    pub span: Range<usize>,
    pub text: String,
}

/// The edits must be in order, and apart.
pub fn edited(query: &str, edits: &[Edit]) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for edit in edits {
        text += &query[copied..edit.span.start];
        text += &edit.text;
        copied = edit.span.end;
    }
    text + &query[copied..]
}

/// Where a byte of the edited query was in the original. New text stands where the text that it replaced did.
pub fn original_offset(mut offset: usize, edits: &[Edit]) -> usize {
    for edit in edits {
        if offset < edit.span.start + edit.text.len() {
            return offset.min(edit.span.start);
        }
        offset = offset - edit.text.len() + edit.span.len();
    }
    offset
}
