//! Decides a column's type, and how its numbers or dates are spelt, from the text of its values.

mod dates;
mod forms;
mod numbers;
mod tally;

pub use forms::Forms;
pub use tally::{Ambiguity, Tally};

/// The digits that the text starts with, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(
        text.bytes()
            .position(|byte| !byte.is_ascii_digit())
            .unwrap_or(text.len()),
    )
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

#[cfg(test)]
mod tests;
