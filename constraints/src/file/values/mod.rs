//! Decides a column's type, and how its numbers or dates are spelt, from the text of its values.

mod classify;
mod dates;
mod forms;
mod numbers;
mod tally;

pub use classify::is_changed_by_cast;
pub use forms::Forms;
pub use tally::{Ambiguity, Tally};

#[cfg(test)]
mod tests;
