//! What the catalogue and the planner ask of an engine's SQL.

use crate::lexer::Lexicon;
use crate::{Class, Result, Value};

/// The forms of text that have a constraint of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Empty, or only spaces.
    Blank,
    Email,
    Uuid,
}

/// Only the planner asks this, to pick its strategy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EngineKind {
    DuckDb,
    Spark,
}

pub trait Dialect: Sync {
    fn lexicon(&self) -> Lexicon;
    /// In a select list, gives a row for each of a list's elements.
    fn unnest(&self, list: &str) -> String;
    fn identifier(&self, name: &str) -> String;
    fn string(&self, text: &str) -> String;
    fn text_type(&self) -> &'static str;
    /// A type that holds the product of two 64-bit integers.
    fn wide_integer_type(&self) -> &'static str;
    /// The type of a timestamp that has a time zone.
    fn instant_type(&self) -> &'static str;
    /// An instant as UTC's clocks show it, or the instant at which they show a timestamp that has
    /// no zone.
    fn at_utc(&self, timestamp: &str) -> String;
    /// What goes before a function's name, so that no user's function can stand in for the
    /// engine's.
    fn function_prefix(&self) -> &'static str;
    /// The engine's own binary operator, such as `+` or `||`.
    fn operator(&self, left: &str, symbol: &str, right: &str) -> String;
    /// A column of whichever table in the nearest `FROM` has it, and an error if none has. `None`
    /// if that cannot be said.
    fn column_of_any_table(&self, name: &str) -> Option<String>;
    /// How many elements the value has, if it is a list or a map.
    fn element_count(&self, value: &Value) -> Option<String>;
    fn list_length(&self, list: &str) -> String;
    fn field(&self, of_struct: &str, name: &str) -> String;
    /// The list of what `value` is for each element, which it calls `item`.
    fn map_list(&self, list: &str, item: &str, value: &str) -> String;
    /// Whether the `condition` is true of some element, which it calls `item`.
    fn any_element(&self, list: &str, item: &str, condition: &str) -> String;
    /// One list of the elements of those lists that are not NULL.
    fn flatten(&self, lists: &str) -> String;
    /// Whether a column's type is the one that a user has written, in any of its spellings.
    fn is_same_type(&self, actual: &str, written: &str) -> String;
    /// The aggregate for an exact, interpolated quantile.
    fn quantile(&self, value: &str, fraction: f64) -> String;
    /// The kernel for the sample standard deviation of floats, if the engine has the kernels.
    fn native_deviation(&self, value: &str) -> Option<String>;
    /// The aggregate that sums floats best, and the share of their magnitudes that it may round
    /// away.
    fn float_sum(&self) -> (&'static str, f64);
    /// The texts, NULLs included, as one text that is a JSON array.
    fn json_array(&self, texts: &[String]) -> String;
    /// A list of those of the `texts` that are not NULL, in order.
    fn text_list(&self, texts: &[String]) -> String;
    /// The value in a form that a window can partition by, and that no collation makes equal to
    /// another.
    fn exact_form(&self, value: &Value) -> String;
    /// An expression that stops the query with a message.
    fn raise(&self, message: &str) -> String;
    /// The head of a CTE that is computed once, however often it is read.
    fn computed_once(&self, name: &str) -> String;
    /// A whole CTE that is computed once, for a query that a `LIMIT` may cut short.
    fn computed_first(&self, name: &str, query: &str) -> String;
    fn has_shape(&self, text: &str, shape: Shape) -> String;
    /// Whether the text has `shortest` to `longest` characters.
    fn has_length(&self, text: &str, shortest: u64, longest: u64) -> String;
    /// `%` and `_` are the only special characters.
    fn like(&self, text: &str, pattern: &str) -> String;
    /// Whether the whole text matches, by RE2's meaning.
    fn matches(&self, text: &str, pattern: &str) -> Result<String>;
    /// The value as the text that DuckDB would write for it.
    fn text_form(&self, value: &Value) -> Result<Value>;
    /// Text as a value of the type, by DuckDB's rules, or NULL.
    fn read_text(&self, text: &str, sql_type: &str) -> String;
    /// Text in one of some `strptime` formats as a timestamp, or NULL.
    fn read_timestamp(&self, text: &str, formats: &[String]) -> String;
    /// A number in a type whose sum does not overflow.
    fn summand(&self, value: &Value) -> String;
    /// A DOUBLE that never falls as the value rises, by which a cluster shares out the values that
    /// it must order. `None` if the engine orders them in one place.
    fn position(&self, value: &Value) -> Result<Option<String>>;
    /// Whether a value that is not NULL fails to convert.
    fn fails_cast(&self, value: &Value, sql_type: &str) -> Result<String>;
    /// A call of a user's macro.
    fn call_macro(&self, name: &str, arguments: &[String]) -> Result<String>;
    /// The collation that compares text by its bytes.
    fn binary_collation(&self) -> &'static str;
    fn engine(&self) -> EngineKind;
}

impl Value {
    /// The value cast to text, as the engine writes it.
    pub fn text(&self, dialect: &dyn Dialect) -> Self {
        if self.class == Class::Text {
            self.clone()
        } else {
            self.cast(dialect.text_type())
        }
    }
}
