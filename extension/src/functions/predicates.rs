//! The native predicates.

use std::cell::RefCell;
use std::collections::HashMap;

use rowgate_constraints::pattern;

use super::repeated_texts::test_distinct;
use crate::Result;
use crate::ffi::{Column, Output, Scalar, Text, Type};
use crate::kernels::{Matcher, text};

pub static ALL: [Scalar; 5] = [
    super::is_among::IS_AMONG,
    predicate("rowgate_is_blank", |columns| {
        Ok(test_each(&columns[0], |value| {
            text::is_blank(value.bytes())
        }))
    }),
    predicate("rowgate_is_email", |columns| {
        Ok(test_distinct(&columns[0], |texts| {
            texts.iter().map(|value| text::is_email(value)).collect()
        }))
    }),
    predicate("rowgate_is_uuid", |columns| {
        Ok(test_each(&columns[0], |value| text::is_uuid(value.bytes())))
    }),
    Scalar {
        parameters: &[Type::Text, Type::Text],
        ..predicate("rowgate_matches", matches)
    },
];

const fn predicate(name: &'static str, call: fn(&[Column]) -> Result<Output>) -> Scalar {
    Scalar {
        name,
        parameters: &[Type::Text],
        returns: Type::Boolean,
        call,
    }
}

fn test_each(column: &Column, mut test: impl FnMut(Text) -> bool) -> Output {
    let mut flags = vec![false; column.len];
    column.for_each_text(|row, text| flags[row] = test(text));
    Output::Flags(flags)
}

thread_local! {
    /// Each thread compiles its own, so that none waits for another.
    static COMPILED: RefCell<HashMap<Vec<u8>, Matcher>> = RefCell::default();
}

const MAX_COMPILED: usize = 256;

fn matches(columns: &[Column]) -> Result<Output> {
    let Some(pattern) = columns[1].text(0) else {
        return if columns[1].len == 0 {
            Ok(Output::Flags(Vec::new()))
        } else {
            Err("the pattern is NULL".to_owned())
        };
    };
    let is_same =
        |other: Text| other.handle() == pattern.handle() || other.bytes() == pattern.bytes();
    if !columns[1].texts().all(|other| other.is_some_and(is_same)) {
        return Err("rowgate_matches needs a constant pattern".to_owned());
    }
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern.bytes()) {
            if compiled.len() >= MAX_COMPILED {
                compiled.clear();
            }
            let source = pattern::for_regex_crate(&pattern.to_owned())
                .ok_or("this pattern needs regexp_full_match")?;
            compiled.insert(pattern.bytes().to_vec(), Matcher::new(&source)?);
        }
        Ok(test_distinct(&columns[0], |texts| {
            compiled[pattern.bytes()].matches(texts)
        }))
    })
}
