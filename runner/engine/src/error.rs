//! What an engine said when it refused a statement.

use rowgate_constraints::problem::Problem;
use rowgate_constraints::{Privacy, Sensitive};

pub type SqlResult<T> = Result<T, SqlError>;

/// What callers branch on. Only the engine that raised an error reads its message.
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
    /// An error with rowgate's own message, which must quote no value from a row.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Other, message)
    }

    /// Like [`Self::new`], for a kind other than [`ErrorKind::Other`].
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            text: Sensitive::harmless(message),
            offset: None,
        }
    }

    /// An error with the engine's message. One of kind [`ErrorKind::Other`] may quote a value from
    /// a row, so its redacted form is only the `title`. The other kinds are about the SQL itself.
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

    /// The error without masking, for a statement that reads no rows.
    pub fn into_public(self) -> Problem {
        Problem::from(self).revealed(&Privacy::Nothing)
    }
}

impl From<SqlError> for Problem {
    fn from(error: SqlError) -> Self {
        Self::sensitive(error.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_may_quote_a_row_is_redacted() {
        let error = |kind| SqlError::of_engine(kind, "title", "message".to_owned()).prefixed("a: ");
        assert_eq!(error(ErrorKind::Other).text.redacted(), "a: title");
        assert_eq!(error(ErrorKind::Binding).text.redacted(), "a: message");
        assert_eq!(error(ErrorKind::Binding).kind, ErrorKind::Binding);
        assert_eq!(error(ErrorKind::Other).into_public().message, "a: message");
    }
}
