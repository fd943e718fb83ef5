//! The type that dbt gives a seed's column: the first of these that every value fits.

use chrono::{NaiveDate, NaiveDateTime};

/// With `fast: false`, dbt takes these off both ends of a number.
pub const NUMBER_MARKS: &str = "%$ƒ¥₡₱£€¢₪₩₭₮₦฿₤₫؋៛﷼";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SeedType {
    Integer,
    /// dbt has only INTEGER, and fails on a larger number. These three go on.
    BigInt,
    HugeInt,
    Digits,
    Double,
    Date,
    SpacedTimestamp,
    IsoTimestamp,
    Boolean,
    Text,
}

use SeedType::{
    BigInt, Boolean, Date, Digits, Double, HugeInt, Integer, IsoTimestamp, SpacedTimestamp, Text,
};

impl SeedType {
    pub fn sql(self) -> &'static str {
        match self {
            Integer => "INTEGER",
            BigInt => "BIGINT",
            HugeInt => "HUGEINT",
            Double => "DOUBLE",
            Date => "DATE",
            SpacedTimestamp | IsoTimestamp => "TIMESTAMP",
            Boolean => "BOOLEAN",
            Digits | Text => "VARCHAR",
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Integer | BigInt | HugeInt | Double)
    }

    /// The type that holds the values of both.
    pub fn and(self, other: Self) -> Self {
        let rank = |own: Self| {
            [Integer, BigInt, HugeInt, Digits, Double]
                .iter()
                .position(|number| *number == own)
        };
        match rank(self).zip(rank(other)) {
            Some((own, others)) if others > own => other,
            Some(_) => self,
            None if self == other => self,
            None => Text,
        }
    }

    /// The narrowest type for one value, or `None` for a null. `is_fast` is dbt's setting, under which
    /// DuckDB reads the file. It knows fewer spellings than dbt itself does.
    pub fn of(value: &str, is_fast: bool) -> Option<Self> {
        let value = value.trim();
        let is_null = ["", "null", "NULL", "Null"].contains(&value)
            || !is_fast && value.eq_ignore_ascii_case("null");
        if is_null {
            return None;
        }
        let number = if is_fast {
            number(value)
        } else {
            number(&without_marks(value))
        };
        let is_boolean =
            || value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false");
        Some(
            number
                .or_else(|| time(value))
                .unwrap_or_else(|| if is_boolean() { Boolean } else { Text }),
        )
    }
}

fn without_marks(value: &str) -> String {
    let (sign, rest) = value.split_at(usize::from(value.starts_with('-')));
    sign.to_owned()
        + rest
            .trim_matches(|ch| NUMBER_MARKS.contains(ch))
            .trim()
            .replace(',', "")
            .as_str()
}

/// `1.0`, `.0` and `1e3` are whole numbers to dbt.
fn number(value: &str) -> Option<SeedType> {
    if value.parse::<i32>().is_ok() {
        return Some(Integer);
    }
    let is_inner = |at: usize| {
        value[..at].ends_with(|ch: char| ch.is_ascii_digit())
            && value[at + 1..].starts_with(|ch: char| ch.is_ascii_digit())
    };
    if !value.match_indices('_').all(|(at, _)| is_inner(at)) {
        return None;
    }
    let value = value.replace('_', "");
    let float: f64 = value.parse().ok()?;
    if !float.is_finite() || value.contains(['e', 'E']) {
        return Some(if float.abs() < 1e9 && float.fract() == 0.0 {
            Integer
        } else {
            Double
        });
    }
    let (whole, fraction) = value.split_once('.').unwrap_or((&value, ""));
    if fraction.bytes().any(|digit| digit != b'0') {
        return Some(Double);
    }
    Some(match whole.parse::<i128>() {
        Ok(number) if i32::try_from(number).is_ok() => Integer,
        Ok(number) if i64::try_from(number).is_ok() => BigInt,
        Ok(_) => HugeInt,
        Err(_) if float == 0.0 => Integer,
        Err(_) => Digits,
    })
}

fn time(value: &str) -> Option<SeedType> {
    let starts_with_year = value
        .as_bytes()
        .get(..5)
        .is_some_and(|start| start[..4].iter().all(u8::is_ascii_digit) && start[4] == b'-');
    if !starts_with_year || value.starts_with("0000") {
        return None;
    }
    if value.parse::<NaiveDate>().is_ok() {
        return Some(Date);
    }
    let is_timestamp =
        |text: &str, format: &str| NaiveDateTime::parse_from_str(text, format).is_ok();
    if value.as_bytes().get(10) != Some(&b'T') {
        return (value.contains(' ') && is_timestamp(value, "%F %T")).then_some(SpacedTimestamp);
    }
    let formats = ["%FT%T%.f", "%FT%T%.f%#z", "%FT%R"];
    formats
        .iter()
        .any(|format| is_timestamp(value, format))
        .then_some(IsoTimestamp)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(values: &[&str], is_fast: bool) -> &'static str {
        let types = values
            .iter()
            .filter_map(|value| SeedType::of(value, is_fast));
        types.reduce(SeedType::and).unwrap_or(Integer).sql()
    }

    #[test]
    fn a_column_has_the_first_type_that_all_its_values_fit() {
        for (values, sql_type) in [
            (&["1", ".0", "2.00", "1e3", "1_000", "null"][..], "INTEGER"),
            (&["1", "9007199254740993"], "BIGINT"),
            (&["1", "0.5"], "DOUBLE"),
            (&["2026-1-5", "2026-12-31"], "DATE"),
            (&["2026-02-30"], "VARCHAR"),
            (&["2026-01-05 10:00:00"], "TIMESTAMP"),
            (&["2026-01-05 10:00:00.5"], "VARCHAR"),
            (&["2026-01-05T10:00:00.5Z"], "TIMESTAMP"),
            (&["2026-01-05", "2026-01-05 10:00:00"], "VARCHAR"),
            (&["TRUE", "false"], "BOOLEAN"),
            (&["true", "1"], "VARCHAR"),
            (&["$1,000"], "VARCHAR"),
        ] {
            assert_eq!(column(values, true), sql_type, "{values:?}");
        }
        assert_eq!(column(&["$1,000", "-€2", "5%", "nULL"], false), "INTEGER");
    }
}
