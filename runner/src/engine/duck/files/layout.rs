//! Finds a text file's separator and header from its first lines.

use std::collections::HashSet;

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;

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
        let at = at.unwrap_or(0);
        let (Record { line, fields }, has_header) = (&records[at], is_header(at));
        let names = if has_header { fields.clone() } else { vec![String::new(); fields.len()] };
        let mut after_separators = lines[*line..].iter().flat_map(|line| line.split(separator).skip(1));
        let is_spaced = fields.len() > 1 && after_separators.all(|rest| rest.starts_with(' '));
        Some((Self { separator, is_spaced, skip: *line, has_header, names }, as_wide(fields.len()).count()))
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
        format!(
            "read_csv([{}], auto_detect = false, delim = '{}{}', quote = '\"', escape = '\"', skip = {}, header = {}, \
             hive_types_autocast = false, columns = {{{}}})",
            files.iter().map(|file| DuckDb.string(file)).collect::<Vec<_>>().join(", "),
            self.separator,
            if self.is_spaced { " " } else { "" },
            self.skip,
            self.has_header,
            self.names.iter().enumerate().map(column).collect::<Vec<_>>().join(", ")
        )
    }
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
