//! Recognises dates, times and timestamps. Trying each `strptime` format on each value would be many times slower.

use std::ops::RangeInclusive;

use super::forms::Forms;
use super::numbers::split_digits;

/// Each entry has the `strptime` formats that one column may mix.
pub const DATE_FORMATS: [&[&str]; 14] = [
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
/// What may follow one of [`DATE_FORMATS`].
pub const TIME_FORMATS: [&str; 6] = [
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %I:%M:%S %p",
];

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const NANOSECOND_YEARS: RangeInclusive<u32> = 1678..=2261;

/// For text that starts with a digit or a sign.
pub fn classify(text: &str) -> Forms {
    let (first, rest) = split_digits(text);
    let forms = match rest.bytes().next() {
        _ if first.is_empty() => None,
        Some(b':') => Time::parse(text)
            .filter(|time| time.rest.is_empty())
            .map(|time| Forms::TIME | time.precision()),
        Some(mark @ (b'-' | b'/' | b'.' | b' ')) => {
            starting_with_number(first, mark.into(), &rest[1..])
        }
        _ => None,
    };
    forms.unwrap_or_default()
}

/// For text that starts with a letter, as `Feb 13, 2026` does.
pub fn classify_month_first(text: &str) -> Forms {
    let parse = || {
        let (month, rest) = month_name(text)?;
        let (day, rest) = split_digits(rest.strip_prefix(' ')?);
        let (format, rest) = match rest.strip_prefix(", ") {
            Some(rest) => ("%b %d, %Y", rest),
            None => ("%b %d %Y", rest.strip_prefix(' ')?),
        };
        let (year, rest) = split_digits(rest);
        (year.len() == 4 && is_date(year, month, day))
            .then_some(date_format(format) | spelt_time(rest)?)
    };
    parse().unwrap_or_default()
}

fn starting_with_number(first: &str, mark: char, rest: &str) -> Option<Forms> {
    let (second, after_second) = split_digits(rest);
    if second.is_empty() {
        return day_before_month_name(first, mark, rest);
    }
    let (third, rest) = split_digits(after_second.strip_prefix(mark)?);
    if first.len() == 4 {
        return match mark {
            _ if !is_date(first, small_number(second)?, third) => None,
            '-' | '/' => iso_date(first, rest),
            '.' => Some(date_format("%Y.%m.%d") | spelt_time(rest)?),
            _ => None,
        };
    }
    let (day_first, month_first) = match (mark, third.len()) {
        ('.', 4) => ("%d.%m.%Y", None),
        // With shorter parts, it is more likely a version such as 1.2.10.
        ('.', 2) if first.len() == 2 && second.len() == 2 => ("%d.%m.%y", None),
        ('/', 4) => ("%d/%m/%Y", Some("%m/%d/%Y")),
        ('/', 2) => ("%d/%m/%y", Some("%m/%d/%y")),
        ('-', 4) => ("%d-%m-%Y", Some("%m-%d-%Y")),
        _ => return None,
    };
    let mut formats = Forms::empty();
    if is_date(third, small_number(second)?, first) {
        formats |= date_format(day_first);
    }
    if let Some(month_first) = month_first
        && is_date(third, small_number(first)?, second)
    {
        formats |= date_format(month_first);
    }
    (!formats.is_empty()).then_some(formats | spelt_time(rest)?)
}

fn day_before_month_name(day: &str, mark: char, rest: &str) -> Option<Forms> {
    let (month, after_month) = month_name(rest)?;
    let is_short_name = rest.len() - after_month.len() == 3;
    let (year, rest) = split_digits(after_month.strip_prefix(mark)?);
    let format = match (mark, year.len()) {
        (' ', 4) => "%d %b %Y",
        ('-', 4) if is_short_name => "%d-%b-%Y",
        ('-', 2) if is_short_name => "%d-%b-%y",
        _ => return None,
    };
    is_date(year, month, day).then_some(date_format(format) | spelt_time(rest)?)
}

/// `rest` is what follows the date.
fn iso_date(year: &str, rest: &str) -> Option<Forms> {
    let mut forms = Forms::ISO_DATE;
    forms.set(
        Forms::IS_DISTANT,
        !NANOSECOND_YEARS.contains(&year.parse().ok()?),
    );
    if rest.is_empty() {
        return Some(forms);
    }
    let time = Time::parse(rest.strip_prefix([' ', 'T'])?)?;
    forms |= Forms::HAS_TIME | time.precision();
    match time.rest {
        "" => Some(forms),
        zone if time.has_seconds && is_zone(zone) => Some(forms | Forms::HAS_ZONE),
        _ => None,
    }
}

/// The one of [`TIME_FORMATS`] that `rest` is written in.
fn spelt_time(rest: &str) -> Option<Forms> {
    if rest.is_empty() {
        return Some(time_format(""));
    }
    let time = Time::parse(rest.strip_prefix(' ')?)?;
    let has_am_or_pm = [" am", " pm"]
        .iter()
        .any(|half| half.eq_ignore_ascii_case(time.rest));
    let is_twelve_hour = has_am_or_pm && (1..=12).contains(&time.hour);
    let format = match (time.has_seconds, time.fraction.len(), time.rest) {
        (false, _, "") => " %H:%M",
        (true, 0, "") => " %H:%M:%S",
        (true, 1..=6, "") => " %H:%M:%S.%f",
        (false, _, _) if is_twelve_hour => " %I:%M %p",
        (true, 0, _) if is_twelve_hour => " %I:%M:%S %p",
        _ => return None,
    };
    Some(Forms::HAS_TIME | time_format(format))
}

struct Time<'a> {
    hour: u32,
    has_seconds: bool,
    fraction: &'a str,
    rest: &'a str,
}

impl<'a> Time<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let after_sixtieths = |text: &'a str| {
            let (digits, rest) = split_digits(text.strip_prefix(':')?);
            (digits.len() == 2 && digits < "60").then_some(rest)
        };
        let (hour, rest) = split_digits(text);
        let hour = small_number(hour).filter(|hour| *hour < 24)?;
        let rest = after_sixtieths(rest)?;
        let Some(rest) = after_sixtieths(rest) else {
            return Some(Self {
                hour,
                has_seconds: false,
                fraction: "",
                rest,
            });
        };
        let (fraction, rest) = match rest.strip_prefix('.').map(split_digits) {
            Some((fraction, _)) if !(1..=9).contains(&fraction.len()) => return None,
            Some(parts) => parts,
            None => ("", rest),
        };
        Some(Self {
            hour,
            has_seconds: true,
            fraction,
            rest,
        })
    }

    fn precision(&self) -> Forms {
        if self.fraction.trim_end_matches('0').len() > 6 {
            Forms::HAS_NANOSECONDS
        } else {
            Forms::empty()
        }
    }
}

fn is_zone(text: &str) -> bool {
    let Some(offset) = text.strip_prefix(['+', '-']) else {
        return text == "Z" || text == " UTC";
    };
    match split_digits(offset) {
        (digits, "") => digits.len() == 2 || digits.len() == 4,
        (hours, minutes) => {
            hours.len() == 2 && minutes.strip_prefix(':').and_then(small_number).is_some()
        }
    }
}

/// The month whose name, whole or in three letters, starts the text, and what follows the name.
fn month_name(text: &str) -> Option<(u32, &str)> {
    let (name, rest) = text.split_at(
        text.bytes()
            .take(10)
            .take_while(u8::is_ascii_alphabetic)
            .count(),
    );
    if !rest.starts_with([' ', '-']) {
        return None;
    }
    let is_named =
        |month: &&str| month.eq_ignore_ascii_case(name) || month[..3].eq_ignore_ascii_case(name);
    Some((MONTHS.iter().position(is_named)? as u32 + 1, rest))
}

fn small_number(digits: &str) -> Option<u32> {
    match *digits.as_bytes() {
        [ones @ b'0'..=b'9'] => Some(u32::from(ones - b'0')),
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
            Some(u32::from(tens - b'0') * 10 + u32::from(ones - b'0'))
        }
        _ => None,
    }
}

fn is_date(year: &str, month: u32, day: &str) -> bool {
    let (Ok(number), Some(day)) = (year.parse::<i32>(), small_number(day)) else {
        return false;
    };
    let year = if year.len() == 2 {
        2000 + number
    } else {
        number
    };
    year > 0 && chrono::NaiveDate::from_ymd_opt(year, month, day).is_some()
}

fn date_format(format: &str) -> Forms {
    DATE_FORMATS
        .iter()
        .position(|formats| formats[0] == format)
        .map(Forms::date_format)
        .unwrap_or_default()
}

fn time_format(format: &str) -> Forms {
    TIME_FORMATS
        .iter()
        .position(|known| *known == format)
        .map(Forms::time_format)
        .unwrap_or_default()
}
