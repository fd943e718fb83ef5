//! Finds a text file's separator and header from its first lines.

use std::collections::HashSet;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::source::literal_pattern;
use rowgate_constraints::{Dialect, Skipped};

use super::spelling::is_number_or_date;

/// Of two that fit equally well, the later is taken: a comma is the likeliest to be a part of a value.
const SEPARATORS: [char; 4] = [',', '|', ';', '\t'];

#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub separator: char,
    /// Whether a space follows every separator, and so is no part of the values.
    is_spaced: bool,
    /// The lines above the header.
    skip: usize,
    /// Whether those lines and the header could all be rows.
    is_doubtful: bool,
    has_header: bool,
    /// As the header has them, without the spaces around them.
    names: Vec<String>,
}

struct Record {
    /// The lines before it.
    line: usize,
    fields: Vec<String>,
}

impl Record {
    /// Its width without the empty fields at its end, with which a spreadsheet pads a title.
    fn reach(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    /// A column may be named for a year, though hardly the first.
    fn has_values(&self) -> bool {
        let is_year = |field: &str| field.parse::<u16>().is_ok_and(|year| (1900..2100).contains(&year));
        self.fields.iter().enumerate().any(|(at, field)| is_number_or_date(field) && !(at > 0 && is_year(field)))
    }

    fn names_values_in(&self, next: &Self) -> bool {
        let is_name = |field: &str| !field.is_empty() && !is_number_or_date(field);
        self.fields.iter().zip(&next.fields).any(|(own, below)| is_name(own) && is_number_or_date(below))
    }

    /// Whether a field is a plain word, where each value under it has a digit or an `@`.
    fn stands_out_from(&self, below: &[Self]) -> bool {
        self.fields.iter().enumerate().any(|(at, own)| {
            let mut values =
                below.iter().filter_map(|row| row.fields.get(at)).map(String::as_str).filter(|field| !field.is_empty());
            !own.is_empty() && !is_coded(own) && values.next().is_some_and(is_coded) && values.all(is_coded)
        })
    }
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

impl Layout {
    /// `None` if no whole record holds anything.
    pub fn of(lines: &[&str]) -> Option<Self> {
        let several = SEPARATORS.into_iter().filter_map(|separator| Self::fit(lines, separator));
        let best = several.filter(|(layout, _)| layout.names.len() > 1).max_by_key(|(_, fitting)| *fitting);
        best.or_else(|| Self::fit(lines, ',')).map(|(layout, _)| layout)
    }

    /// The layout with this separator, and how many records fit it.
    fn fit(lines: &[&str], separator: char) -> Option<(Self, usize)> {
        let records: Vec<Record> = records(lines, separator).into_iter().filter(|record| record.reach() > 0).collect();
        let as_wide = |width: usize| records.iter().filter(move |record| record.fields.len() == width);
        let usual =
            records.iter().map(|record| record.fields.len()).max_by_key(|width| (as_wide(*width).count(), *width))?;
        let reach = as_wide(usual).map(Record::reach).max()?;
        let is_header = |at: usize| {
            !records[at].has_values() || records.get(at + 1).is_some_and(|next| records[at].names_values_in(next))
        };
        // What stands above the first full line is a title only if that line is a header. Otherwise the file is ragged.
        let is_full = |record: &Record| record.fields.len() == usual && record.reach() * 2 > reach;
        let is_title = |record: &Record| record.fields.len() < usual || record.reach() * 2 <= reach;
        let at = records.iter().position(is_full).filter(|at| is_header(*at) && records[..*at].iter().all(is_title));
        let titled =
            at.map(|at| (at, above(&records, at, lines, separator))).filter(|(_, above)| *above != Above::Rows);
        let (at, is_doubtful) = titled.map_or((0, false), |(at, above)| (at, above == Above::TitleOrRows));
        let (Record { line, fields }, has_header) = (&records[at], is_header(at));
        let names = if has_header { fields.clone() } else { vec![String::new(); fields.len()] };
        let mut after_separators = lines[*line..].iter().flat_map(|line| line.split(separator).skip(1));
        let is_spaced = fields.len() > 1 && after_separators.all(|rest| rest.starts_with(' '));
        Some((
            Self { separator, is_spaced, skip: *line, is_doubtful, has_header, names },
            as_wide(fields.len()).count(),
        ))
    }

    pub fn delimiter(&self) -> String {
        format!("{}{}", self.separator, if self.is_spaced { " " } else { "" })
    }

    pub fn times_named(&self, name: &str) -> usize {
        self.names.iter().filter(|own| own.eq_ignore_ascii_case(name)).count()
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
    pub fn skipped(&self, files: &[String]) -> Option<Skipped> {
        let lines = match self.skip {
            0 => return None,
            1 => "line 1".to_owned(),
            last => format!("lines 1 to {last}"),
        };
        let others = if files.len() > 1 { " and of the files like it" } else { "" };
        let note =
            format!("skipped {lines} of {}{others} as a title, above the header on line {}", files[0], self.skip + 1);
        Some(Skipped { note, doubtful_header: self.is_doubtful.then(|| self.names.clone()) })
    }

    /// SQL that reads these files, with every column as text.
    pub fn reader(&self, files: &[String]) -> String {
        let mut taken = HashSet::new();
        let column = |(at, name): (usize, &String)| {
            let mut name = if name.is_empty() { format!("column{at}") } else { name.clone() };
            while !taken.insert(name.to_ascii_lowercase()) {
                name += &format!("_{at}");
            }
            format!("{}: 'VARCHAR'", DuckDb.identifier(&name))
        };
        // DuckDB would put a folder's `id=1` in place of the file's own `id`.
        let mut folders = files.iter().flat_map(|file| file.split(['/', '\\']).filter_map(|part| part.split_once('=')));
        let is_shadowed = folders.any(|(key, _)| self.times_named(key) > 0);
        format!(
            "read_csv([{}], auto_detect = false, delim = '{}', quote = '\"', escape = '\"', skip = {}, header = {}, \
             {} = false, columns = {{{}}})",
            files.iter().map(|file| DuckDb.string(&literal_pattern(file))).collect::<Vec<_>>().join(", "),
            self.delimiter(),
            self.skip,
            self.has_header,
            if is_shadowed { "hive_partitioning" } else { "hive_types_autocast" },
            self.names.iter().enumerate().map(column).collect::<Vec<_>>().join(", ")
        )
    }
}

fn above(records: &[Record], at: usize, lines: &[&str], separator: char) -> Above {
    let (header, below) = (&records[at], &records[at + 1..]);
    let is_remark = |record: &&Record| ["#", "sep="].iter().any(|start| lines[record.line].starts_with(start));
    let title: Vec<&Record> = records[..at].iter().filter(|record| !is_remark(record)).collect();
    let is_padded = |record: &Record| record.fields.len() == header.fields.len();
    let is_plain_header = !is_coded(&header.fields[0])
        && (header.stands_out_from(below) || below.first().is_some_and(|next| header.names_values_in(next)));
    let title_if = |is_certain: bool| if is_certain || is_plain_header { Above::Title } else { Above::TitleOrRows };
    // A row too may start with `#`.
    let has_remark_like_a_row =
        records[..at].iter().any(|record| record.fields[0].starts_with('#') && is_padded(record));
    let Some(last) = title.last() else { return title_if(!has_remark_like_a_row) };
    let is_table = title.iter().filter(|record| record.reach() > 1).count() > 1
        || title[1..].iter().any(|record| is_number_or_date(&record.fields[0]));
    let is_set_apart = lines[header.line - 1].trim_matches([separator, ' ']).is_empty();
    let is_prose = |record: &Record| lines[record.line].contains(&format!("{separator} "));
    let is_phrase = last.reach() == 1 || (is_prose(last) && !is_prose(header));
    if is_table || !(is_set_apart || is_padded(last) || is_phrase && header.stands_out_from(below)) {
        return Above::Rows;
    }
    title_if(is_set_apart && at == 1)
}

/// Splits lines as the reader will: a quote opens only at a field's start, and may hold separators and line ends.
fn records(lines: &[&str], separator: char) -> Vec<Record> {
    let (mut records, mut fields, mut field) = (Vec::new(), Vec::new(), String::new());
    let (mut start, mut is_quoted) = (0, false);
    for (number, line) in lines.iter().enumerate() {
        let mut rest = line.chars().chain(['\n']).peekable();
        while let Some(ch) = rest.next() {
            match ch {
                '"' if is_quoted && rest.next_if_eq(&'"').is_some() => field.push('"'),
                '"' if is_quoted || field.trim().is_empty() => is_quoted = !is_quoted,
                _ if !is_quoted && (ch == separator || ch == '\n') => {
                    fields.push(std::mem::take(&mut field).trim().to_owned());
                }
                _ => field.push(ch),
            }
        }
        if !is_quoted {
            records.push(Record { line: start, fields: std::mem::take(&mut fields) });
            start = number + 1;
        }
    }
    records
}
