//! Finds the forms that one value has.

use super::forms::{Digits, Forms};
use super::{dates, numbers};

const MISSING_MARKERS: [&str; 5] = ["NA", "N/A", "#N/A", "NULL", r"\N"];

impl Forms {
    #[inline]
    pub fn of(text: &str) -> Self {
        classify(text).0
    }

    /// A JSON string is never a number or a boolean.
    pub fn of_json_string(text: &str) -> Self {
        if text.is_empty() {
            return Self::empty();
        }
        if is_uuid(text) {
            return Self::UUID;
        }
        let forms = Self::of(text);
        if forms.intersects(Self::MISSING | Self::TIME) {
            return forms;
        }
        if !forms.intersects(Self::ANY_DATE) {
            return Self::empty();
        }
        let lacks_seconds = text.bytes().filter(|byte| *byte == b':').count() == 1;
        let is_local_with_fraction =
            !forms.contains(Self::HAS_ZONE) && text.contains('T') && text.contains('.');
        let is_left_as_text =
            forms.contains(Self::ISO_DATE) && (lacks_seconds || is_local_with_fraction);
        if is_left_as_text {
            forms | Self::IS_TEXT_IN_JSON
        } else {
            forms
        }
    }
}

#[inline]
pub fn classify(text: &str) -> (Forms, Digits) {
    numbers::classify_plain(text).unwrap_or_else(|| classify_any(text))
}

fn classify_any(text: &str) -> (Forms, Digits) {
    let text = if text.starts_with(' ') || text.ends_with(' ') {
        text.trim_matches(' ')
    } else {
        text
    };
    let Some(first) = text.bytes().next() else {
        return (Forms::MISSING, Digits::default());
    };
    let forms = match first {
        b'0'..=b'9' | b'+' | b'-' | b'.' => match numbers::classify(text) {
            Some(number) => return number,
            None => dates::classify(text),
        },
        _ if text.len() <= "infinity".len() => classify_word(text),
        _ => dates::classify_month_first(text),
    };
    (forms, Digits::default())
}

fn classify_word(word: &str) -> Forms {
    let is_among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    match word {
        "T" => Forms::BOOLEAN | Forms::TRUE_OR_CODE,
        "F" | "NO" => Forms::BOOLEAN | Forms::FALSE_OR_CODE,
        _ if is_among(&["true", "false", "yes", "no", "t", "f"]) => Forms::BOOLEAN,
        _ if is_among(&MISSING_MARKERS) => Forms::MISSING,
        _ if is_among(&numbers::NON_FINITE) => Forms::NUMBER | Forms::FLOAT_ONLY,
        _ => Forms::empty(),
    }
}

fn is_uuid(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| match at {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}

/// Whether a cast to the type, which DuckDB guessed from other values, would change this one or fail.
pub fn is_changed_by_cast(text: &str, sql_type: &str) -> bool {
    let forms = Forms::of(text);
    match sql_type {
        "BIGINT" => !forms.contains(Forms::BIGINT),
        "HUGEINT" => !forms.contains(Forms::HUGEINT),
        "DOUBLE" => forms.contains(Forms::TOO_PRECISE),
        "DATE" => text.contains(':'),
        "TIMESTAMP" => forms.intersects(Forms::HAS_ZONE | Forms::HAS_NANOSECONDS),
        _ => forms.contains(Forms::HAS_NANOSECONDS),
    }
}
