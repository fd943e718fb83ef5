//! Finds a text file's separator and header from its first lines.

use std::collections::HashSet;

use super::QUOTES;
use super::record::{self, Field, Separator, Unsplit};
use crate::dialect::DuckDb;
use crate::file::Options;
use crate::file::partitions::Partitions;
use crate::file::text::{Input, Text, WHOLE_FILE};
use crate::file::values::Forms;
use crate::source::is_glob;
use crate::{Dialect, Result, Skipped};

/// Of two that fit equally well, the later is taken: a comma is the likeliest to be a part of a value.
pub const SEPARATORS: [u8; 4] = *b",|;\t";
/// A title is looked for in so many records.
const HEAD_RECORDS: usize = 100;
/// A head of few but long lines ends here.
const MAX_HEAD_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    pub separator: Separator,
    /// That of the first line.
    pub line_ending: &'static str,
    /// The lines above the header.
    skip: usize,
    /// Whether those lines and the header could all be rows.
    is_doubtful: bool,
    has_header: bool,
    /// As the header has them, without the spaces around them.
    pub names: Vec<String>,
    /// The byte of the text at which the rows start.
    pub rows_start: usize,
    /// Whether DuckDB can find its own way past the title and the header.
    pub is_regular: bool,
}

#[derive(Clone)]
struct Record<'a> {
    /// The records before it, blank ones included.
    index: usize,
    /// Its first byte.
    start: usize,
    /// Without the line ending.
    text: &'a str,
    ending: &'static str,
    fields: Vec<String>,
}

impl Record<'_> {
    /// Its width without the empty fields at its end, with which a spreadsheet pads a title.
    fn reach(&self) -> usize {
        self.fields
            .iter()
            .rposition(|field| !field.is_empty())
            .map_or(0, |last| last + 1)
    }

    /// A column may be named for a year, though hardly the first.
    fn has_values(&self) -> bool {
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

    fn names_values_in(&self, next: &Self) -> bool {
        let is_name = |field: &str| !field.is_empty() && !is_number_or_date(field);
        self.fields
            .iter()
            .zip(&next.fields)
            .any(|(own, below)| is_name(own) && is_number_or_date(below))
    }

    /// Whether a field is a plain word, where each value under it has a digit or an `@`.
    fn stands_out_from(&self, below: &[Self]) -> bool {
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

fn is_number_or_date(field: &str) -> bool {
    let is_digits = !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_digit());
    is_digits
        || is_coded(field)
            && Forms::of(field).intersects(Forms::ANY_NUMBER | Forms::ANY_DATE | Forms::TIME)
}

fn is_coded(field: &str) -> bool {
    field.contains(|ch: char| ch.is_ascii_digit() || ch == '@')
}

/// What the short records above a full one are.
#[derive(PartialEq, Eq)]
enum Above {
    Title,
    TitleOrRows,
    /// A table of their own, or the start of a ragged one.
    Rows,
}

/// What stands between the values of a text that starts like this.
pub fn separator_of(head: &str) -> String {
    Layout::best(head, false).map_or(",".to_owned(), |layout| layout.separator.to_string())
}

impl Layout {
    /// The start of the file, as far as [`Self::of`] needs.
    pub fn head<'a>(input: &'a Input, options: &Options) -> Result<Text<'a>> {
        let mut text = Text::open(input, WHOLE_FILE, options.encoding)?;
        let lines = |text: &str| {
            memchr::memchr2_iter(b'\n', b'\r', text.as_bytes())
                .take(HEAD_RECORDS)
                .count()
        };
        while !text.has_ended()
            && text.rest().len() < MAX_HEAD_BYTES
            && lines(text.rest()) < HEAD_RECORDS
        {
            text.read_more()?;
        }
        Ok(text)
    }

    /// `None` if the file holds nothing but blank lines.
    pub fn of(head: &Text) -> Result<Option<Self>> {
        // UTF-16 with no byte-order mark is valid as UTF-8.
        if let Some(offset) = head.rest().bytes().take(8).position(|byte| byte == 0) {
            return Err(head.wrong_encoding(offset));
        }
        match Self::best(head.rest(), head.has_ended()) {
            None if head.rest().contains('"') => {
                Err(head.error_at(0, "has a quote that never closes"))
            }
            None if !head.has_ended() || head.rest().lines().count() > HEAD_RECORDS => Err(head
                .error_at(
                    0,
                    &format!("starts {HEAD_RECORDS} lines that hold no header"),
                )),
            layout => Ok(layout),
        }
    }

    fn best(head: &str, is_all: bool) -> Option<Self> {
        let fit = |separator| Self::fit(&records(head, separator, is_all), separator);
        let with_several_columns = SEPARATORS
            .into_iter()
            .filter_map(fit)
            .filter(|(layout, _)| layout.names.len() > 1);
        let best = with_several_columns.max_by_key(|(_, fitting)| *fitting);
        best.or_else(|| fit(b',')).map(|(layout, _)| layout)
    }

    /// The layout with this separator, and how many records fit it.
    fn fit(all: &[Record], separator: u8) -> Option<(Self, usize)> {
        let records: Vec<Record> = all
            .iter()
            .filter(|record| record.reach() > 0)
            .cloned()
            .collect();
        let as_wide = |width: usize| {
            records
                .iter()
                .filter(move |record| record.fields.len() == width)
        };
        let usual = records
            .iter()
            .map(|record| record.fields.len())
            .max_by_key(|width| (as_wide(*width).count(), *width))?;
        let reach = as_wide(usual).map(Record::reach).max()?;
        let is_header = |at: usize| {
            !records[at].has_values()
                || records
                    .get(at + 1)
                    .is_some_and(|next| records[at].names_values_in(next))
        };
        // What stands above the first full line is a title only if that line is a header. Otherwise the file is ragged.
        let is_full = |record: &Record| record.fields.len() == usual && record.reach() * 2 > reach;
        let is_title = |record: &Record| record.fields.len() < usual || record.reach() * 2 <= reach;
        let at = records
            .iter()
            .position(is_full)
            .filter(|at| is_header(*at) && records[..*at].iter().all(is_title));
        let titled = at
            .map(|at| (at, above(&records, at, separator)))
            .filter(|(_, above)| *above != Above::Rows);
        let (at, is_doubtful) =
            titled.map_or((0, false), |(at, above)| (at, above == Above::TitleOrRows));
        let (first, has_header) = (&records[at], is_header(at));
        let (title, width) = (&all[..first.index], first.fields.len());
        let after_separators = || {
            records[at..]
                .iter()
                .flat_map(|row| row.text.split(char::from(separator)).skip(1))
        };
        let is_spaced = width > 1
            && after_separators()
                .next()
                .is_some_and(|rest| rest.starts_with(' '))
            && after_separators().all(|rest| rest.is_empty() || rest.starts_with([' ', '"']));
        let layout = Self {
            separator: Separator {
                byte: separator,
                is_spaced,
            },
            line_ending: if first.ending.is_empty() {
                "\n"
            } else {
                first.ending
            },
            skip: first.index,
            is_doubtful,
            has_header,
            names: if has_header {
                first.fields.clone()
            } else {
                vec![String::new(); width]
            },
            rows_start: first.start
                + if has_header {
                    first.text.len() + first.ending.len()
                } else {
                    0
                },
            is_regular: title
                .iter()
                .all(|line| line.ending == first.ending && !line.text.contains('"')),
        };
        Some((layout, as_wide(width).count()))
    }

    /// Whether the first line is a whole header, so that any file which starts with it has this layout.
    pub fn is_plain(&self) -> bool {
        self.has_header && self.skip == 0 && self.names.len() > 1
    }

    /// Whether one of a value's inner lines has enough separators to be a row.
    pub fn has_row_inside(&self, value: &str) -> bool {
        let Some((_, after_first_line)) = value.split_once('\n') else {
            return false;
        };
        let separators = |line: &str| {
            line.bytes()
                .filter(|byte| *byte == self.separator.byte)
                .count()
        };
        after_first_line
            .split('\n')
            .any(|line| separators(line) + 1 >= self.names.len())
    }

    pub fn times_named(&self, name: &str) -> usize {
        self.names
            .iter()
            .filter(|own| own.eq_ignore_ascii_case(name))
            .count()
    }

    /// What to add to the file's name in a message on its columns.
    pub fn remark(&self) -> String {
        match (self.has_header, self.skip) {
            (false, _) => " (whose first line holds values, and so is no header)".to_owned(),
            (true, 0) => String::new(),
            (true, skip) => format!(" (with its header on line {})", skip + 1),
        }
    }

    /// Says which lines of these files are not judged.
    pub fn skipped(&self, files: &[Input]) -> Option<Skipped> {
        let lines = match self.skip {
            0 => return None,
            1 => "line 1".to_owned(),
            last => format!("lines 1 to {last}"),
        };
        let others = if files.len() > 1 {
            " and of the files like it"
        } else {
            ""
        };
        let note = format!(
            "skipped {lines} of {}{others} as a title, above the header on line {}",
            files[0].name,
            self.skip + 1
        );
        Some(Skipped {
            note,
            doubtful_header: self.is_doubtful.then(|| self.names.clone()),
        })
    }

    /// The names, with those that are empty or repeated changed as DuckDB changes them.
    pub fn column_names(&self) -> Vec<String> {
        let digits = (self.names.len() - 1).to_string().len();
        let mut taken = HashSet::new();
        let unique = |(at, name): (usize, &String)| {
            let plain = if name.is_empty() {
                format!("column{at:0digits$}")
            } else {
                name.clone()
            };
            let mut candidates = std::iter::once(plain.clone())
                .chain((1..).map(|repeat| format!("{plain}_{repeat}")));
            candidates
                .find(|candidate| taken.insert(candidate.to_ascii_lowercase()))
                .unwrap_or_default()
        };
        self.names.iter().enumerate().map(unique).collect()
    }

    /// The options of `read_csv` that a person would give for such a file.
    pub fn reader_options(&self) -> String {
        let separator = self.separator.to_string().replace('\t', "\\t");
        format!(
            "delim = '{separator}', skip = {}, header = {}",
            self.skip, self.has_header
        )
    }

    /// A reader that finds the files, and the order of their columns, each time that it is run.
    pub fn live_reader(&self, pattern: &str, partitions: &Partitions) -> String {
        format!(
            "read_csv({}, {}, {QUOTES}, comment = '', all_varchar = true, union_by_name = {}, {})",
            DuckDb.string(pattern),
            self.reader_options(),
            is_glob(pattern),
            partitions.options()
        )
    }
}

fn above(records: &[Record], at: usize, separator: u8) -> Above {
    let (header, below) = (&records[at], &records[at + 1..]);
    let is_remark = |record: &&Record| {
        ["#", "sep="]
            .iter()
            .any(|start| record.text.starts_with(start))
    };
    let title: Vec<&Record> = records[..at]
        .iter()
        .filter(|record| !is_remark(record))
        .collect();
    let is_padded = |record: &Record| record.fields.len() == header.fields.len();
    let is_plain_header = !is_coded(&header.fields[0])
        && (header.stands_out_from(below)
            || below
                .first()
                .is_some_and(|next| header.names_values_in(next)));
    let title_if = |is_certain: bool| {
        if is_certain || is_plain_header {
            Above::Title
        } else {
            Above::TitleOrRows
        }
    };
    // A row too may start with `#`.
    let has_remark_like_a_row = records[..at]
        .iter()
        .any(|record| record.fields[0].starts_with('#') && is_padded(record));
    let Some(last) = title.last() else {
        return title_if(!has_remark_like_a_row);
    };
    let is_table = title.iter().filter(|record| record.reach() > 1).count() > 1
        || title[1..]
            .iter()
            .any(|record| is_number_or_date(&record.fields[0]));
    let is_set_apart = records[at - 1].index + 1 < header.index;
    let is_prose = |record: &Record| record.text.contains(&format!("{} ", char::from(separator)));
    let is_phrase = last.reach() == 1 || (is_prose(last) && !is_prose(header));
    if is_table || !(is_set_apart || is_padded(last) || is_phrase && header.stands_out_from(below))
    {
        return Above::Rows;
    }
    title_if(is_set_apart && at == 1)
}

/// The first records of the text.
fn records(head: &str, separator: u8, is_all: bool) -> Vec<Record<'_>> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(text: &str) -> (String, usize, String) {
        let layout = Layout::best(text, true).unwrap();
        (
            layout.separator.to_string(),
            layout.skip,
            layout.column_names().join("|"),
        )
    }

    #[test]
    fn the_header_is_found_below_a_title() {
        for (text, separator, skip, names) in [
            ("id,n\n1,2\n", ",", 0, "id|n"),
            ("sep=;\r\nid;n\r\n1;2,5\r\n", ";", 1, "id|n"),
            ("\"May\" orders\n\nid\tn\n1\t2\n", "\t", 2, "id|n"),
            ("\"a,b\";\"c\"\n\"1,5\";\"x\"\n", ";", 0, "a,b|c"),
            ("id, n\n1, 2\n", ", ", 0, "id|n"),
            ("name\nann\nlind; eva\nbob\n", ",", 0, "name"),
            ("1,ann\n2,bob\n", ",", 0, "column0|column1"),
            ("id,,ID,id\n1,2,3,4\n", ",", 0, "id|column1|ID_1|id_2"),
        ] {
            assert_eq!(
                layout(text),
                (separator.to_owned(), skip, names.to_owned()),
                "{text}"
            );
        }
    }

    #[test]
    fn short_rows_above_longer_ones_are_no_title() {
        assert_eq!(
            layout("id,n\n1,5\n3,3,x\n4,4,y\n5,5,z\n"),
            (",".to_owned(), 0, "id|n".to_owned())
        );
    }
}
