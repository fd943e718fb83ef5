//! Recognises numbers, in standard spelling and with thousands marks or a decimal comma.

use super::forms::{Digits, Forms};

pub const NON_FINITE: [&str; 3] = ["nan", "inf", "infinity"];

/// A DOUBLE keeps every number of this many significant digits.
const EXACT_DIGITS: usize = 15;
/// A program that prints a DOUBLE uses up to this many.
const PRINTED_DIGITS: usize = 17;
/// With more whole digits than this, a sixteenth digit may be a cent, and not a float's noise.
const SMALL_WHOLE_DIGITS: usize = 11;
pub const MAX_DECIMAL_DIGITS: usize = 38;

/// As [`classify`], but `None` unless the text is a few digits with at most a point among them, as most numbers are.
#[inline(always)]
pub fn classify_plain(text: &str) -> Option<(Forms, Digits)> {
    if text.len() > EXACT_DIGITS {
        return None;
    }
    let (whole, rest) = split_digits(text);
    if whole.is_empty() || whole.len() > 1 && whole.starts_with('0') {
        return None;
    }
    match rest.strip_prefix('.').map(split_digits) {
        None if rest.is_empty() => Some(integer(text, whole)),
        Some((fraction, "")) => Some(with_point(whole, fraction)),
        _ => None,
    }
}

/// `None` if the text is no number in any spelling. Zeros in front, as in `007`, make it an identifier.
pub fn classify(text: &str) -> Option<(Forms, Digits)> {
    let (sign, unsigned) = match text.as_bytes()[0] {
        b'+' => (Forms::HAS_PLUS, &text[1..]),
        b'-' => (Forms::HAS_MINUS, &text[1..]),
        _ => (Forms::empty(), text),
    };
    let (whole, rest) = split_digits(unsigned);
    if whole.len() > 1 && whole.starts_with('0') {
        return None;
    }
    let (forms, digits) = match rest.bytes().next() {
        None if whole.is_empty() => return None,
        None => integer(text, whole),
        Some(b'.' | b'e' | b'E') => standard(text, whole, rest).or_else(|| with_marks(unsigned))?,
        Some(b',' | b' ' | 0x80..) => with_marks(unsigned)?,
        Some(_)
            if NON_FINITE
                .iter()
                .any(|word| word.eq_ignore_ascii_case(unsigned)) =>
        {
            (Forms::NUMBER | Forms::FLOAT_ONLY, Digits::default())
        }
        Some(_) => return None,
    };
    Some((forms | sign, digits))
}

#[inline(always)]
fn integer(text: &str, digits: &str) -> (Forms, Digits) {
    let mut forms = Forms::ANY_NUMBER | precision(digits, "");
    forms.set(
        Forms::BIGINT,
        digits.len() <= 18 || text.parse::<i64>().is_ok(),
    );
    forms.set(Forms::HUGEINT, digits.len() <= MAX_DECIMAL_DIGITS);
    (
        forms,
        Digits {
            whole: digits.len(),
            fraction: 0,
        },
    )
}

/// A number with a decimal point or an exponent, either of which starts `rest`.
fn standard(text: &str, whole: &str, rest: &str) -> Option<(Forms, Digits)> {
    let (fraction, exponent) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    if !exponent.is_empty() {
        // An identifier such as `12E345` would become infinite.
        let is_float =
            exponent.len() <= "e-999".len() && text.parse::<f64>().is_ok_and(f64::is_finite);
        return is_float.then_some((Forms::NUMBER | Forms::FLOAT_ONLY, Digits::default()));
    }
    Some(with_point(whole, fraction))
}

#[inline(always)]
fn with_point(whole: &str, fraction: &str) -> (Forms, Digits) {
    let mut forms = Forms::NUMBER | Forms::HAS_POINT | precision(whole, fraction);
    forms.set(Forms::THOUSANDS, !whole.is_empty() && !fraction.is_empty());
    forms.set(
        Forms::DECIMAL_COMMA,
        is_first_group(whole) && fraction.len() == 3,
    );
    let digits = Digits {
        whole: whole.len(),
        fraction: fraction.len(),
    };
    (forms, digits)
}

/// A number that only a spelling other than the standard one reads.
fn with_marks(unsigned: &str) -> Option<(Forms, Digits)> {
    if unsigned.bytes().any(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let english = grouped(unsigned, &[','], '.');
    let continental = grouped(unsigned, &['.', ' ', '\u{a0}', '\u{202f}'], ',');
    let mut forms = Forms::empty();
    forms.set(Forms::THOUSANDS, english.is_some());
    forms.set(Forms::DECIMAL_COMMA, continental.is_some());
    forms.set(Forms::HAS_COMMA, unsigned.contains(','));
    let (whole, fraction) = continental.or(english)?;
    Some((
        forms | precision(&whole, fraction),
        Digits {
            whole: whole.len(),
            fraction: fraction.len(),
        },
    ))
}

/// The digits before and after the decimal mark, if the marks stand where they may.
fn grouped<'a>(
    unsigned: &'a str,
    thousands_marks: &[char],
    decimal_mark: char,
) -> Option<(String, &'a str)> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = match unsigned.split_once(decimal_mark) {
        Some((_, fraction)) if !is_digits(fraction) => return None,
        Some(parts) => parts,
        None => (unsigned, ""),
    };
    let mut groups = whole.split(thousands_marks);
    let first = groups.next().filter(|first| is_digits(first))?;
    let is_grouped =
        is_first_group(first) && groups.all(|group| group.len() == 3 && is_digits(group));
    (first == whole || is_grouped).then(|| (whole.replace(thousands_marks, ""), fraction))
}

fn is_first_group(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

#[inline(always)]
fn precision(whole: &str, fraction: &str) -> Forms {
    if whole.len() + fraction.len() <= EXACT_DIGITS
        || fits_double(whole, fraction.trim_end_matches('0'))
    {
        Forms::empty()
    } else {
        Forms::TOO_PRECISE
    }
}

/// Whether the nearest DOUBLE is printed with these digits.
fn fits_double(whole: &str, fraction: &str) -> bool {
    if fraction.is_empty() {
        return whole
            .parse::<u128>()
            .is_ok_and(|number| number as f64 as u128 == number);
    }
    let significant = match whole {
        "" | "0" => fraction.trim_start_matches('0').len(),
        _ => whole.len() + fraction.len(),
    };
    if significant <= PRINTED_DIGITS && whole.len() <= SMALL_WHOLE_DIGITS {
        return true;
    }
    let written = format!("{whole}.{fraction}");
    written
        .parse::<f64>()
        .is_ok_and(|number| format!("{number:.*}", fraction.len()) == written)
}

/// The digits that the text starts with, and the rest.
#[inline(always)]
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(
        text.bytes()
            .position(|byte| !byte.is_ascii_digit())
            .unwrap_or(text.len()),
    )
}
