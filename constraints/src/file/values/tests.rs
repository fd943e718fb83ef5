use super::*;
use crate::Spelling;

/// The tally of values that `|` sets apart.
fn tally(values: &str) -> Tally {
    let mut tally = Tally::new(false);
    values.split('|').for_each(|value| tally.add(value));
    tally
}

#[test]
fn the_type_holds_every_value() {
    for (values, sql_type) in [
        ("1|-20| 3 |NA", "BIGINT"),
        ("9223372036854775807|-9223372036854775808", "BIGINT"),
        ("1|9223372036854775808", "HUGEINT"),
        (
            "1|2.6|1e3|nan|-inf|.5|0.30000000000000004|0.10000000000000001",
            "DOUBLE",
        ),
        ("9007199254740993|0.5", "DECIMAL(38,1)"),
        ("99999999999999.99", "DECIMAL(38,2)"),
        ("9007199254740993|1e3", "VARCHAR"),
        ("7|007", "VARCHAR"),
        ("+4612|+4613", "VARCHAR"),
        ("+4|-2", "BIGINT"),
        ("12E345", "VARCHAR"),
        ("1.234,5|1 234|7", "DOUBLE"),
        ("True|no|\\N", "BOOLEAN"),
        ("T|F", "BOOLEAN"),
        ("NO", "VARCHAR"),
        ("2026-1-31|2024/02/29", "DATE"),
        ("2026-02-30", "VARCHAR"),
        ("1.2.10", "VARCHAR"),
        ("2026-01-31|2026-01-31T10:00", "TIMESTAMP"),
        ("2026-01-31 10:00:00+01:00", "TIMESTAMP WITH TIME ZONE"),
        ("2026-01-31 10:00:00.1234567", "TIMESTAMP_NS"),
        ("9999-12-31 23:59:59.9999999", "VARCHAR"),
        ("1/31/2026 1:05 PM", "TIMESTAMP"),
        ("Feb 3, 2026|March 13, 2026", "DATE"),
        ("9:30|23:59:59.5", "TIME"),
        ("é|-|+|.|1é|1-é|1 é|Mäy 13, 2026", "VARCHAR"),
    ] {
        assert_eq!(tally(values).column_type().sql_type, sql_type, "{values}");
    }
}

#[test]
fn one_value_can_tell_the_spelling_of_all() {
    let spelling = |values| tally(values).column_type().spelling;
    assert_eq!(
        spelling("1,234"),
        Err(Ambiguity::ThousandsOrFraction("1,234".to_owned()))
    );
    assert_eq!(spelling("1,234|1,5"), Ok(Spelling::DecimalComma));
    assert_eq!(spelling("1,234|1.5|some"), Ok(Spelling::Thousands));
    assert_eq!(
        spelling("1.5|1,5"),
        Err(Ambiguity::MixedSpellings(
            "1.5".to_owned(),
            "1,5".to_owned()
        ))
    );
    assert!(matches!(
        spelling("01/02/2026"),
        Err(Ambiguity::DayOrMonth(..))
    ));
    assert_eq!(
        spelling("01/02/2026|01/13/2026"),
        Ok(Spelling::Formats(vec!["%m/%d/%Y".to_owned()]))
    );
}

#[test]
fn a_later_value_is_admitted_only_if_it_leaves_the_type_alone() {
    let admits = |first: &str, later: &str| {
        Tally::decode(&tally(first).encode())
            .unwrap()
            .admits(Forms::of(later))
    };
    assert!(admits("1", "-7") && admits("1.5", "7") && admits("13/01/2026", "01/02/2026"));
    for (first, later) in [
        ("1", "2.6"),
        ("1", "NA"),
        ("1", "007"),
        ("2026-01-01", "2026-01-01 10:00"),
        ("1.5", "1,5"),
    ] {
        assert!(!admits(first, later), "{later} after {first}");
    }
}
