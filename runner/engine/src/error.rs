//! What an engine said when it refused a statement.

use rowgate_constraints::problem::Problem;
use rowgate_constraints::{Privacy, Sensitive};

pub type SqlResult<T> = Result<T, SqlError>;

/// What callers tell errors apart by. Only the engine that raised an error reads its words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    /// A column, a function or a cast does not fit.
    Binding,
    /// An aggregate or a window stands inside an aggregate.
    NestedAggregate,
    /// A table, a schema or a function is not there.
    Missing,
    Interrupted,
    Other,
}

#[derive(Debug, Clone)]
pub struct SqlError {
    pub kind: ErrorKind,
    pub text: Sensitive,
    /// The byte in the user's query that the engine pointed at.
    pub offset: Option<usize>,
}

impl SqlError {
    /// For rowgate's own words, which must quote no value from a row.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Other, message)
    }

    /// As [`Self::new`].
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            text: Sensitive::harmless(message),
            offset: None,
        }
    }

    /// For an engine's own words. Unless they are about the SQL itself, only the `title` is sure to quote no value.
    pub fn of_engine(kind: ErrorKind, title: &str, message: String) -> Self {
        match kind {
            ErrorKind::Other => Self {
                kind,
                text: Sensitive::new(title, message),
                offset: None,
            },
            _ => Self::of_kind(kind, message),
        }
    }

    pub fn prefixed(self, words: &str) -> Self {
        Self {
            text: self.text.prefixed(words),
            ..self
        }
    }

    /// The whole error of a statement that reads no rows.
    pub fn into_public(self) -> Problem {
        Problem::from(self).revealed(&Privacy::Nothing)
    }
}

impl From<SqlError> for Problem {
    fn from(error: SqlError) -> Self {
        Self::sensitive(error.text)
    }
}
