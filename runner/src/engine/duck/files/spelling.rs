//! Guesses a text column's type, and how its numbers or dates are written, from some of its values.

use std::sync::LazyLock;

use chrono::format::{Parsed, StrftimeItems, parse};
use regex::Regex;
use rowgate_constraints::Spelling;

use crate::project::regex;

/// Values that do not tell day from month, or a decimal mark from one between thousands.
pub const READS_EITHER_WAY: &str = r"(0?\d|1[0-2])[-/](0?\d|1[0-2])[-/].*|[+-]?\d{1,3}([.,]\d{3})?";

/// Each is the formats that one column may mix. Of those that fit equally well, the first is taken.
const DATES: [&[&str]; 14] = [
    &["%d.%m.%Y"],
    &["%d.%m.%y"],
    &["%Y.%m.%d"],
    &["%d/%m/%Y"],
    &["%m/%d/%Y"],
    &["%d/%m/%y"],
    &["%m/%d/%y"],
    &["%d-%m-%Y"],
    &["%m-%d-%Y"],
    &["%d %b %Y", "%d %B %Y"],
    &["%b %d, %Y", "%B %d, %Y"],
    &["%b %d %Y", "%B %d %Y"],
    &["%d-%b-%Y"],
    &["%d-%b-%y"],
];
const TIMES: [&str; 5] = ["", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p"];

fn whole(pattern: &str) -> Regex {
    regex(&format!("(?-u)^(?:{pattern})$"))
}

/// The types that a cast reads, from narrow to wide. Zeros in front and long runs of digits make an identifier.
static STANDARD: LazyLock<[(&str, Regex); 7]> = LazyLock::new(|| {
    let (date, time) = (r"\d{4}[-/]\d\d?[-/]\d\d?", r"\d\d?:\d\d(:\d\d(\.\d+)?)?");
    [
        ("BOOLEAN", whole("(?i)true|false")),
        ("BIGINT", whole(r"[+-]?(0|[1-9]\d{0,17}|[1-8]\d{18})")),
        ("DOUBLE", whole(r"(?i)[+-]?((0|[1-9]\d{0,17}|\d*\.\d+|\d+\.)(e[+-]?\d+)?|nan|inf|infinity)")),
        ("DATE", whole(date)),
        ("TIME", whole(time)),
        ("TIMESTAMP", whole(&format!("{date}([ T]{time})?"))),
        ("TIMESTAMP WITH TIME ZONE", whole(&format!(r"{date}([ T]{time}(Z| UTC|[+-]\d\d(:?\d\d)?)?)?"))),
    ]
});
static NUMBERS: LazyLock<[(Spelling, Regex); 2]> = LazyLock::new(|| {
    [Spelling::Thousands, Spelling::DecimalComma].map(|spelling| {
        let pattern = spelling.number_pattern().unwrap_or_default();
        (spelling, regex(&format!("^(?:{pattern})$")))
    })
});

pub fn is_number_or_date(text: &str) -> bool {
    text.contains(|ch: char| ch.is_ascii_digit())
        && (STANDARD.iter().any(|(_, form)| form.is_match(text))
            || NUMBERS.iter().any(|(_, form)| form.is_match(text))
            || DATES.iter().any(|formats| is_date(text, formats)))
}

/// A column with a stray word among its numbers is text, but keeps their spelling for the checks that read them.
pub fn guess<'a>(
    name: &str,
    values: impl Iterator<Item = &'a str>,
    expects_decimal_commas: bool,
) -> (&'static str, Spelling) {
    let mut values: Vec<&str> = values.map(str::trim).collect();
    values.sort_unstable();
    values.dedup();
    let fitting = |fits: &dyn Fn(&str) -> bool| values.iter().filter(|value| fits(value)).count();
    let ambiguous = |sql_type, value: &str, readings: &str, form: &str| {
        let cause = format!("column {name} is ambiguous: '{value}' may be {readings}, and no other value tells");
        (sql_type, Spelling::Ambiguous(format!("{cause}; write it as {form}, or convert it in a model")))
    };
    let marked = |marks: &[char]| {
        values.iter().find(|value| value.contains(marks) && NUMBERS.iter().all(|(_, form)| form.is_match(value)))
    };
    let unless_stray = |fitting: usize, sql_type| if fitting == values.len() { sql_type } else { "VARCHAR" };

    let standard = STANDARD.iter().find(|(_, form)| values.iter().all(|value| form.is_match(value)));
    let [points, commas] = [0, 1].map(|at| fitting(&|value| NUMBERS[at].1.is_match(value)));
    if let Some(value) = marked(if expects_decimal_commas { &[',', '.'] } else { &[','] }).filter(|_| points == commas)
    {
        return ambiguous(unless_stray(points, "DOUBLE"), value, "thousands or a decimal fraction", "1234 or 1.2340");
    }
    if let Some((sql_type, _)) = standard {
        return (if values.is_empty() { "VARCHAR" } else { sql_type }, Spelling::Standard);
    }
    let plain = fitting(&|value| value.parse::<f64>().is_ok());
    if points.max(commas) > plain {
        let spelling = if commas > points { Spelling::DecimalComma } else { Spelling::Thousands };
        return (unless_stray(points.max(commas), "DOUBLE"), spelling);
    }

    // Trying every format on every value would take longer than reading a small file.
    let dated =
        |formats: &[&str]| match values.iter().step_by(values.len() / 16 + 1).any(|value| is_date(value, formats)) {
            true => fitting(&|value| is_date(value, formats)),
            false => 0,
        };
    let counts = DATES.map(dated);
    let most = counts.into_iter().max().unwrap_or_default();
    let best: Vec<&[&str]> =
        DATES.into_iter().zip(counts).filter(|(_, count)| *count == most).map(|best| best.0).collect();
    let sql_type =
        unless_stray(most, if values.iter().any(|value| value.contains(':')) { "TIMESTAMP" } else { "DATE" });
    match values.iter().find(|value| most > 0 && is_date(value, best[0])) {
        None => ("VARCHAR", Spelling::Standard),
        Some(value) if best.iter().any(|formats| formats[0].starts_with("%m")) && best.len() > 1 => {
            ambiguous(sql_type, value, "day first or month first", "YYYY-MM-DD")
        }
        Some(_) => (sql_type, Spelling::Formats(with_times(best[0]).collect())),
    }
}

fn with_times(formats: &[&str]) -> impl Iterator<Item = String> {
    formats.iter().flat_map(|date| TIMES.map(|time| format!("{date}{time}")))
}

fn is_date(text: &str, formats: &[&str]) -> bool {
    with_times(formats).any(|format| {
        let mut parsed = Parsed::new();
        // The parser takes `24` for a whole year.
        parse(&mut parsed, text, StrftimeItems::new(&format)).is_ok() && parsed.year().is_none_or(|year| year >= 1000)
    })
}
