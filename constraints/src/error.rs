//! A user's mistake in a constraint.

use std::fmt;

use crate::lexer::display_name;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    /// The piece of the user's text that is at fault, for a report to underline.
    pub focus: Option<String>,
    /// What to say instead where values are private, if the message quotes one.
    pub redacted: Option<String>,
    /// The same for the help.
    pub redacted_help: Option<&'static str>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: None,
            focus: None,
            redacted: None,
            redacted_help: None,
        }
    }

    /// For a `name` that is not among the `known` ones, which are `things` such as columns.
    pub(crate) fn missing<'a, I: Iterator<Item = &'a str>>(
        message: String,
        things: &str,
        name: &str,
        known: impl Fn() -> I,
    ) -> Self {
        const SHOWN: usize = 12;
        let mut shown: Vec<String> = known().take(SHOWN).map(display_name).collect();
        shown.extend(known().nth(SHOWN).map(|_| "…".to_owned()));
        // In a file that has lost its header, the names are a row's values.
        Self::new(message)
            .at(name)
            .sensitive_help(
                "check the names of its columns",
                format!("its {things} are {}", shown.join(", ")),
            )
            .suggest(name, known())
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            redacted_help: None,
            ..self
        }
    }

    /// Sets a help that may quote a row's values, and what to say instead where those are private.
    pub fn sensitive_help(self, redacted: &'static str, help: impl Into<String>) -> Self {
        Self {
            redacted_help: Some(redacted),
            ..self.help(help)
        }
    }

    pub fn at(self, focus: impl Into<String>) -> Self {
        Self {
            focus: Some(focus.into()),
            ..self
        }
    }

    /// Replaces the help with the nearest of `known`, if one is near.
    pub fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(word, known) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None => self,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.help {
            Some(help) => write!(f, "{}; {help}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

/// The known word that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let slips = (word.chars().count() / 3).clamp(1, 3);
    known
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 4 * slips)
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= slips)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
