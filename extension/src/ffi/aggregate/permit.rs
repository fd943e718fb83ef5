//! Keeps the native aggregates away from the callers in DuckDB 1.x that they cannot serve safely.
//!
//! The C API promises an aggregate one state for each row. Before 2.0, a call with `OVER` or
//! `ORDER BY` may get an array of one state instead, and nothing tells the two arrays apart. On
//! those releases an aggregate therefore reads its states only if its last argument is the permit:
//! a random number that is added to planned calls that have neither clause.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use rowgate_constraints::brackets;
use rowgate_constraints::lexer::{Lexicon, Token};

use crate::Result;
use crate::ffi::{Column, Values};

static PERMIT: LazyLock<i32> = LazyLock::new(|| (RandomState::new().hash_one(0) >> 33) as i32);

/// Takes the permit off the end of a batch's columns, and says whether it was there.
pub fn take(columns: &mut Vec<Column>) -> bool {
    let last = columns.pop().filter(|last| last.is_valid(0));
    matches!(last, Some(Column { values: Values::I32([first, ..]), .. }) if *first == *PERMIT)
}

/// `sql` with the permit in each call of one of `aggregates` that has neither `OVER` nor
/// `ORDER BY`.
pub fn add_to(sql: &str, aggregates: &[&str]) -> Result<String> {
    let tokens = Lexicon::default()
        .code(sql)
        .map_err(|error| format!("cannot read the plan: {}", error.message))?;
    let mut argument_ends = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if token
            .name()
            .is_some_and(|name| aggregates.contains(&name.as_str()))
        {
            argument_ends.extend(end_of_plain_arguments(&tokens[index + 1..]));
        }
    }
    argument_ends.sort_unstable();
    let mut permitted = sql.to_owned();
    for end in argument_ends.into_iter().rev() {
        permitted.insert_str(end, &format!(", {}", *PERMIT));
    }
    Ok(permitted)
}

/// The offset of a call's closing parenthesis, given the tokens after the function's name. A rule's
/// own SQL is part of the plan, so the call may be a user's.
fn end_of_plain_arguments(tokens: &[Token]) -> Option<usize> {
    let call = brackets::group(tokens)?;
    let rest = match call.rest {
        [keyword, filter @ ..] if keyword.is("FILTER") => brackets::group(filter)?.rest,
        rest => rest,
    };
    let is_ordered = call
        .inside
        .windows(2)
        .any(|pair| pair[0].is("ORDER") && pair[1].is("BY"));
    let has_clause = rest
        .first()
        .is_some_and(|token| token.is_any(&["OVER", "WITHIN"]));
    if is_ordered || has_clause {
        return None;
    }
    Some(call.close.span.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_without_over_or_order_by_get_the_permit() {
        for expected in [
            "SELECT agg(f(a, ')'), PERMIT), system.main.\"agg\"(b, PERMIT) FILTER (WHERE (c)) FROM t ORDER BY 1",
            "SELECT agg((SELECT agg(a, PERMIT) FROM t), PERMIT)",
            "SELECT agg(a) OVER (), agg(a) FILTER (b) /* */ over w, agg(a ORDER BY b), agg(a) WITHIN GROUP (ORDER BY b)",
            "SELECT agg, 'agg(a)', other(a) -- agg(a)",
        ] {
            let permitted = add_to(&expected.replace(", PERMIT", ""), &["agg"]).unwrap();
            assert_eq!(permitted, expected.replace("PERMIT", &PERMIT.to_string()));
        }
    }
}
