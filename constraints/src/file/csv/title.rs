//! Tells a title above the header from the first rows of a ragged file.
//!
//! Taking rows for a title would lose them, so lines that could be either count as a title only
//! once the user has named one of the header's columns.

use super::head::{Record, is_coded, is_number_or_date};

/// A title of several lines, such as a report's name and date, has no more than this.
const MAX_TITLE_RECORDS: usize = 10;

/// Where the table starts among the records that are not blank.
#[derive(Default)]
pub struct Start {
    pub at: usize,
    /// Whether the records above it, and the header, could all be rows.
    pub is_doubtful: bool,
}

pub fn find_start(records: &[Record], separator: u8) -> Start {
    below_short_lines(records, separator)
        .filter(|start| start.at > 0)
        .or_else(|| below_blank_line(records))
        .unwrap_or_default()
}

pub fn is_header(records: &[Record], at: usize) -> bool {
    let names_values_below = records
        .get(at + 1)
        .is_some_and(|next| records[at].names_values_in(next));
    !records[at].has_values() || names_values_below
}

/// The first record that fills most of the table's width, if all above it are short.
fn below_short_lines(records: &[Record], separator: u8) -> Option<Start> {
    let width = usual_width(records)?;
    let of_usual_width = records.iter().filter(|record| record.fields.len() == width);
    let most_filled = of_usual_width.map(Record::filled_width).max()?;
    let is_mostly_filled = |record: &Record| record.filled_width() * 2 > most_filled;
    let at = records
        .iter()
        .position(|record| record.fields.len() == width && is_mostly_filled(record))?;
    let is_short = |record: &Record| record.fields.len() < width || !is_mostly_filled(record);
    if !is_header(records, at) || !records[..at].iter().all(is_short) {
        return None;
    }
    let is_doubtful = match lines_above(records, at, separator) {
        Lines::Rows => return None,
        Lines::Title => false,
        Lines::TitleOrRows => true,
    };
    Some(Start { at, is_doubtful })
}

/// A plain header after a blank line, below a block that starts with a heading in a single cell.
fn below_blank_line(records: &[Record]) -> Option<Start> {
    let at =
        (1..records.len().min(MAX_TITLE_RECORDS)).find(|at| follows_blank_line(records, *at))?;
    let header = &records[at];
    let is_whole_header = header.fields.len() > 1
        && Some(header.fields.len()) == usual_width(&records[at..])
        && header.fields.iter().all(|name| !name.is_empty())
        && !header.has_values();
    let starts_table =
        records[0].filled_width() == 1 && is_whole_header && is_plain_header(records, at);
    starts_table.then_some(Start {
        at,
        is_doubtful: true,
    })
}

/// The commonest number of fields. Of two that are as common, the larger.
fn usual_width(records: &[Record]) -> Option<usize> {
    let widths = || records.iter().map(|record| record.fields.len());
    widths().max_by_key(|width| (widths().filter(|other| other == width).count(), *width))
}

fn follows_blank_line(records: &[Record], at: usize) -> bool {
    records[at - 1].index + 1 < records[at].index
}

/// Whether the record is plainly unlike the rows below it.
fn is_plain_header(records: &[Record], at: usize) -> bool {
    let (header, below) = (&records[at], &records[at + 1..]);
    let names_values = below
        .first()
        .is_some_and(|next| header.names_values_in(next));
    !is_coded(&header.fields[0]) && (names_values || header.stands_out_from(below))
}

/// What the short records above a header are.
enum Lines {
    Title,
    TitleOrRows,
    /// A table of their own, or the start of a ragged one.
    Rows,
}

fn lines_above(records: &[Record], at: usize, separator: u8) -> Lines {
    let (above, header, below) = (&records[..at], &records[at], &records[at + 1..]);
    let is_padded = |record: &Record| record.fields.len() == header.fields.len();
    let title_if = |is_certain: bool| {
        if is_certain || is_plain_header(records, at) {
            Lines::Title
        } else {
            Lines::TitleOrRows
        }
    };
    let is_comment =
        |record: &Record| record.text.starts_with('#') || record.text.starts_with("sep=");
    let title: Vec<&Record> = above.iter().filter(|record| !is_comment(record)).collect();
    let Some(last) = title.last() else {
        // A row too may start with `#`.
        return title_if(
            !above
                .iter()
                .any(|record| record.fields[0].starts_with('#') && is_padded(record)),
        );
    };

    let has_several_columns = title
        .iter()
        .filter(|record| record.filled_width() > 1)
        .count()
        > 1;
    let has_values = title[1..]
        .iter()
        .any(|record| is_number_or_date(&record.fields[0]));
    if has_several_columns || has_values {
        return Lines::Rows;
    }

    // In a sentence, a space follows each comma.
    let is_prose = |record: &Record| record.text.contains(&format!("{} ", char::from(separator)));
    let is_phrase = last.filled_width() == 1 || (is_prose(last) && !is_prose(header));
    let is_set_apart = follows_blank_line(records, at);
    if is_set_apart || is_padded(last) || (is_phrase && header.stands_out_from(below)) {
        title_if(is_set_apart && at == 1)
    } else {
        Lines::Rows
    }
}
