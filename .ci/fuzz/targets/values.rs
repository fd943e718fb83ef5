//! Telling numbers, dates and booleans from text. Each line is one value of a column.

#![no_main]

use rowgate_constraints::file::{Forms, Tally, is_changed_by_cast};

fn tally<'a>(values: impl Iterator<Item = &'a &'a str>, may_have_decimal_commas: bool) -> Tally {
    let mut tally = Tally::new(may_have_decimal_commas);
    values.for_each(|value| tally.add(value));
    tally
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let values: Vec<&str> = text.lines().collect();
    let commas = text.len() % 2 == 0;
    let whole = tally(values.iter(), commas);
    let sql_type = whole.column_type().sql_type;

    // Threads survey the parts of a file in any order.
    let (first, second) = values.split_at(values.len() / 2);
    let mut merged = tally(second.iter().rev(), commas);
    merged.merge(&tally(first.iter(), commas));
    assert_eq!(merged.column_type().sql_type, sql_type);

    assert!(Tally::decode(&whole.encode()).is_some());
    for value in values {
        is_changed_by_cast(value, &sql_type);
        merged.admits(Forms::of(value));
    }
});
