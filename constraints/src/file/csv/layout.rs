//! Finds a text file's separator and header from its first lines.

use std::collections::HashSet;

use super::head::{HEAD_RECORDS, Record, records};
use super::record::{self, Field, Separator, Unsplit};
use super::title::{self, Start};
use crate::dialect::DuckDb;
use crate::file::Options;
use crate::file::partitions::Partitions;
use crate::file::text::{Input, Text, WHOLE_FILE};
use crate::source::is_glob;
use crate::{Dialect, Result, Skipped};

/// Of two that fit equally well, the later is taken: a comma is the likeliest to be a part of a value.
pub const SEPARATORS: [u8; 4] = *b",|;\t";
/// The options of `read_csv` for the quotes that the survey knows.
pub const QUOTES: &str = r#"quote = '"', escape = '"'"#;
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

/// What stands between the values of a text that starts like this.
pub fn separator_of(head: &str) -> String {
    Layout::best(head, false).map_or(",".to_owned(), |layout| layout.separator.to_string())
}

impl Layout {
    /// The start of the file, as far as [`Self::of`] needs.
    pub fn head(input: &Input, options: &Options) -> Result<Text> {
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
            .filter(|record| record.filled_width() > 0)
            .cloned()
            .collect();
        let Start { at, is_doubtful } = title::find_start(&records, separator);
        let first = records.get(at)?;
        let has_header = title::is_header(&records, at);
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
        let fitting = records
            .iter()
            .filter(|record| record.fields.len() == width)
            .count();
        Some((layout, fitting))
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

    /// Whether the text seems to start at a row, and not at a line inside a quoted value.
    pub fn starts_rows(&self, mut text: &str) -> bool {
        const ROWS: usize = 3;
        let mut fields = Vec::new();
        for row in 0..ROWS {
            match record::split(text, self.separator, false, &mut fields) {
                Ok(record) if fields.len() == self.names.len() => {
                    // The quote that closes a value which began on an earlier line.
                    let closes = |field: &Field| {
                        !field.is_quoted && text[field.range.clone()].ends_with('"')
                    };
                    if fields.iter().any(closes) {
                        return false;
                    }
                    text = &text[record.length..];
                }
                Err(Unsplit::NeedsMoreText) => return row > 0,
                _ => return false,
            }
        }
        true
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// The names that the header has more than once, in lower case.
    pub fn repeated_names(&self) -> HashSet<String> {
        let mut seen = HashSet::new();
        let names = self.names.iter().map(|name| name.to_ascii_lowercase());
        names.filter(|name| !seen.insert(name.clone())).collect()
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
            (
                "Sales,,\nMade,2026-01-01,\n,,\nid,v,w\n1,2,3\n",
                ",",
                3,
                "id|v|w",
            ),
            ("Sales\nMade,2026-01-01\n\nid,v\n1,2\n3,4\n", ",", 3, "id|v"),
            ("a,b\nx,y\n\nid,v\n1,2\n", ",", 0, "a|b"),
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
