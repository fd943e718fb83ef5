//! What the guards need to know about an expression.

use std::ops::Range;

#[derive(Debug, Default)]
pub struct Facts {
    /// The unqualified names, among those that were asked about, that stand where a column would.
    pub bare_names: Vec<BareName>,
    pub orderings: Vec<Ordering>,
}

#[derive(Debug)]
pub struct BareName {
    pub name: String,
    /// Its bytes in the expression.
    pub span: Range<usize>,
    pub scope: Scope,
}

/// Where the engine first looks for a column of that name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    /// In the row that is judged.
    Row,
    /// In a subquery's only table, which this SQL names.
    Table(String),
    /// In a subquery's tables.
    Tables,
}

/// A comparison of which side is greater. Each side lists the columns whose values reach it with
/// their own type.
#[derive(Debug)]
pub struct Ordering {
    pub left: Vec<String>,
    pub right: Vec<String>,
}

/// Whether the function returns text for text, and may be meant for numbers or dates too. `lower`
/// is not one: its caller clearly means text.
pub fn passes_text_on(function: &str) -> bool {
    const FUNCTIONS: [&str; 16] = [
        "any_value",
        "coalesce",
        "first",
        "greatest",
        "if",
        "ifnull",
        "least",
        "ltrim",
        "max",
        "min",
        "nullif",
        "nvl",
        "regexp_replace",
        "replace",
        "rtrim",
        "trim",
    ];
    FUNCTIONS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(function))
}

/// Whether the function picks among its arguments by their order.
pub fn orders_arguments(function: &str) -> bool {
    function.eq_ignore_ascii_case("greatest") || function.eq_ignore_ascii_case("least")
}
