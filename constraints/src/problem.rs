//! Something that could not be evaluated, and where its cause is.

use std::ops::Range;

use serde::Serialize;

use crate::{Privacy, Sensitive};

pub type Result<T> = std::result::Result<T, Problem>;

/// A stretch of one line in a user's file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    /// The whole line.
    #[serde(skip)]
    pub text: String,
    /// Bytes of `text`.
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Place {
    /// The part of this place that spells `focus`, if any does. An argument is preferred to the
    /// name before it.
    pub fn narrowed(&self, focus: &str) -> Self {
        let within = &self.text[self.span.clone()];
        let is_word = |at: &usize| {
            let neighbours = [
                within[..*at].chars().next_back(),
                within[at + focus.len()..].chars().next(),
            ];
            !neighbours
                .into_iter()
                .flatten()
                .any(|ch| ch.is_alphanumeric() || ch == '_')
        };
        let found: Vec<usize> = within
            .match_indices(focus)
            .map(|(at, _)| at)
            .filter(is_word)
            .collect();
        match found.iter().find(|at| **at > 0).or(found.first()) {
            Some(at) if !focus.is_empty() => Self {
                span: self.span.start + at..self.span.start + at + focus.len(),
                ..self.clone()
            },
            _ => self.clone(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// A word that a program can act on, such as `locked`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<&'static str>,
    #[serde(flatten)]
    pub place: Option<Box<Place>>,
    #[serde(skip)]
    pub secrecy: Option<Box<Secrecy>>,
    /// Both forms of a help that may quote a value, until the problem is [`Self::revealed`].
    #[serde(skip)]
    pub sensitive_help: Option<Box<Sensitive>>,
}

/// The two forms of a message that may quote a value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secrecy {
    text: Sensitive,
    /// Whether the message is already what its relation's privacy allows.
    is_revealed: bool,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: None,
            cause: None,
            place: None,
            secrecy: None,
            sensitive_help: None,
        }
    }

    /// Its message is the redacted text until it is [`Self::revealed`].
    pub fn sensitive(text: Sensitive) -> Self {
        let problem = Self::new(text.redacted());
        Self {
            secrecy: Some(Box::new(Secrecy {
                text,
                is_revealed: false,
            })),
            ..problem
        }
    }

    /// Shows as much as the privacy allows. The first call decides, since it is the nearest to the
    /// rows.
    pub fn revealed(mut self, privacy: &Privacy) -> Self {
        if let Some(secrecy) = self.secrecy.as_mut().filter(|secrecy| !secrecy.is_revealed) {
            self.message = secrecy.text.shown(privacy);
            secrecy.is_revealed = true;
        }
        if let Some(help) = self.sensitive_help.take() {
            self.help = Some(help.shown(privacy));
        }
        self
    }

    /// What history and notifications may hold of the message.
    pub fn shareable(&self) -> &str {
        match &self.secrecy {
            Some(secrecy) => secrecy.text.redacted(),
            // After a colon or a quote, a message may cite a user's file, which may hold a secret.
            None => self
                .message
                .split([':', '\'', '"'])
                .next()
                .unwrap_or_default()
                .trim_end(),
        }
    }

    /// Puts words that hold no value before the message.
    pub fn prefixed(mut self, words: &str) -> Self {
        self.message.insert_str(0, words);
        if let Some(secrecy) = &mut self.secrecy {
            secrecy.text = secrecy.text.clone().prefixed(words);
        }
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            sensitive_help: None,
            ..self
        }
    }

    /// Replaces the help with the nearest of `known`, if one is near.
    pub fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match crate::closest(word, known) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None => self,
        }
    }

    /// Sets the place, unless a more exact one is known.
    pub fn at(self, place: impl Into<Option<Place>>) -> Self {
        Self {
            place: self.place.or(place.into().map(Box::new)),
            ..self
        }
    }

    /// A mistake in the constraint that is written at `place`.
    pub fn in_rule(error: crate::Error, place: Option<&Place>) -> Self {
        let place = place.map(|place| place.narrowed(error.focus.as_deref().unwrap_or_default()));
        Self::from(error).at(place)
    }

    pub fn of_panic(panic: &dyn std::any::Any) -> Self {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Self::new(format!(
            "a bug in rowgate: {}",
            cause.unwrap_or("unknown cause")
        ))
        .help("nothing unchecked was published; please report this")
    }

    pub fn io(action: &str, path: &std::path::Path, error: &std::io::Error) -> Self {
        Self::new(format!("cannot {action} {}: {error}", path.display()))
    }
}

impl From<crate::Error> for Problem {
    fn from(error: crate::Error) -> Self {
        let problem = match error.redacted {
            Some(redacted) => Self::sensitive(Sensitive::new(redacted, error.message)),
            None => Self::new(error.message),
        };
        match (error.redacted_help, error.help) {
            (Some(redacted), Some(whole)) => Self {
                sensitive_help: Some(Box::new(Sensitive::new(redacted, whole))),
                ..problem.help(redacted)
            },
            (_, help) => Self { help, ..problem },
        }
    }
}

/// Every problem that was found, so that a user can mend them all at once.
#[derive(Debug, Default)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    pub fn push(&mut self, problem: Problem) {
        // A template is read once for each of its forms, and may show a mistake in both.
        if !self.0.iter().rev().take(256).any(|known| *known == problem) {
            self.0.push(problem);
        }
    }

    /// The value, or `None` with its problem noted.
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(problem) => {
                self.push(problem);
                None
            }
        }
    }

    /// `value`, unless there are problems.
    pub fn or<T>(self, value: T) -> std::result::Result<T, Self> {
        if self.0.is_empty() {
            Ok(value)
        } else {
            Err(self)
        }
    }
}

impl<P: Into<Problem>> From<P> for Problems {
    fn from(problem: P) -> Self {
        Self(vec![problem.into()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Column, Relation, Storage};

    /// The problem of a missing column, in a file whose first row was taken for its header.
    fn missing(column: &str) -> Problem {
        let columns = ["Ada Lovelace", "london"]
            .map(|name| Column::new(name.to_owned(), "VARCHAR".to_owned(), false));
        let relation = Relation {
            name: "people.csv".to_owned(),
            alias: "people".to_owned(),
            from: String::new(),
            columns: columns.into(),
            storage: Storage::Streamed,
        };
        relation.column(column).unwrap_err().into()
    }

    #[test]
    fn a_relations_columns_are_listed_where_nothing_is_private() {
        let problem = missing("email").revealed(&Privacy::Nothing);
        assert_eq!(problem.message, "people.csv has no column `email`");
        assert_eq!(
            problem.help.unwrap(),
            "its columns are \"Ada Lovelace\", london"
        );
    }

    #[test]
    fn a_relations_columns_are_not_listed_under_any_privacy() {
        assert!(!format!("{:?}", missing("email")).contains("Lovelace"));
        for privacy in [Privacy::Columns(Vec::new()), Privacy::Everything] {
            let problem = missing("email")
                .revealed(&privacy)
                .revealed(&Privacy::Nothing);
            assert_eq!(problem.message, "people.csv has no column `email`");
            assert_eq!(
                problem.help.unwrap(),
                "check the names of its columns (the details are hidden, because of the tag pii)"
            );
        }
    }
}
