//! The one seam between the planner and an engine's SQL.

mod duckdb;

pub use duckdb::DuckDb;

use crate::lexer::Lexicon;
use crate::source::Format;
use crate::{Result, Value};

/// The forms of text that have a constraint of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Empty, or only spaces.
    Blank,
    Email,
    Uuid,
}

pub trait Dialect: Sync {
    fn lexicon(&self) -> Lexicon;
    fn identifier(&self, name: &str) -> String;
    fn string(&self, text: &str) -> String;
    fn text_type(&self) -> &'static str;
    /// A type that holds the product of two 64-bit integers.
    fn wide_integer_type(&self) -> &'static str;
    /// An expression that stops the query with a message.
    fn raise(&self, message: &str) -> String;
    fn read_file(&self, path: &str, format: Format, options: &str) -> String;
    /// The head of a common table expression that is computed once, however often it is read.
    fn computed_once(&self, name: &str) -> String;
    fn has_shape(&self, text: &str, shape: Shape) -> String;
    /// `%` and `_` are the only special characters.
    fn like(&self, text: &str, pattern: &str) -> String;
    /// Whether the whole text matches, by RE2's meaning.
    fn matches(&self, text: &str, pattern: &str) -> Result<String>;
    /// Whether a value that is not NULL fails to convert.
    fn fails_cast(&self, value: &Value, sql_type: &str) -> Result<String>;
    /// A call of a user's macro.
    fn call_macro(&self, name: &str, arguments: &[String]) -> Result<String>;
    /// The last argument of each native aggregate, or `None` if the engine has no native kernels.
    fn kernel_limits(&self) -> Option<&'static str>;
}
