//! The parts of a comment, and the words that directives use.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rowgate_constraints::lexer::Token;

use crate::{Stage, regex};

pub const STAGES: [(&str, Stage); 4] = [
    ("constraint", Stage::Constraint),
    ("audit", Stage::Audit),
    ("warning", Stage::Warning),
    ("quarantine", Stage::Quarantine),
];
/// The words that start a descriptive line below a check.
pub const NOTES: [&str; 5] = ["description", "tags", "owner", "assignee", "meta"];

/// A comment's parts: an `@`, a word, a colon and the rest. Each may be missing.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"^(@*)\s*([\w-]*)\s*(:?)\s*(.*?)\s*$"));
/// A check's directive that is not at the start of a `--` comment.
pub static STRAY: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)@\s*(?:constraint|audit|warning|quarantine)\s*:?\s*\w+\s*\("));

/// A `--` comment, split as if it were `@word: value`.
pub struct Comment<'a> {
    pub has_at: bool,
    pub word: String,
    pub has_colon: bool,
    pub value: &'a str,
    pub is_indented: bool,
    /// Everything after the dashes.
    pub text: &'a str,
    pub span: Range<usize>,
}

impl<'a> Comment<'a> {
    pub fn of(token: &Token<'a>) -> Self {
        let padded = token.text.trim_start_matches('-').trim_end();
        let text = padded.trim_start();
        let parts = COMMENT.captures(text);
        let part = |index| {
            parts
                .as_ref()
                .and_then(|parts| parts.get(index))
                .map_or("", |part| part.as_str())
        };
        let end = token.span.start + token.text.trim_end().len();
        Self {
            has_at: !part(1).is_empty(),
            word: part(2).to_lowercase().replace('-', "_"),
            has_colon: !part(3).is_empty(),
            value: part(4),
            is_indented: padded.len() - text.len() > 1 || padded.starts_with('\t'),
            text,
            span: end - text.len()..end,
        }
    }

    pub fn value_span(&self) -> Range<usize> {
        self.span.end - self.value.len()..self.span.end
    }

    pub fn stage(&self) -> Option<Stage> {
        STAGES
            .iter()
            .find(|(name, _)| self.has_at && *name == self.word)
            .map(|(_, stage)| *stage)
    }

    /// Whether it has the form of a descriptive line, or of the continuation of one.
    pub fn may_describe(&self) -> bool {
        !self.has_at && (self.is_indented || self.has_colon && NOTES.contains(&self.word.as_str()))
    }
}
