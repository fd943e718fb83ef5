//! Whose values the tag `pii` keeps out of every output.

use rowgate_constraints::Rule;
use rowgate_constraints::lexer::Lexicon;

use super::{Declared, settings};

pub const PII: &str = "pii";

/// A tag such as `pii, finance` was meant as two.
pub fn has_pii(tags: &[String]) -> bool {
    tags.iter().flat_map(|tag| settings::tags(tag)).any(|word| word.eq_ignore_ascii_case(PII))
}

/// What is private in one relation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Privacy {
    #[default]
    Nothing,
    /// In lower case. Even with none, the engine's errors are private.
    Columns(Vec<String>),
    Everything,
}

impl Privacy {
    /// For a relation with these tags, and with these columns tagged on their own.
    pub fn new(tags: &[String], columns: &[String]) -> Self {
        match columns {
            _ if has_pii(tags) => Self::Everything,
            [] => Self::Nothing,
            _ => Self::Columns(columns.to_vec()),
        }
    }

    /// Adds the columns that the tagged ones among the checks name.
    pub fn with_checks<'a>(self, checks: impl IntoIterator<Item = &'a Declared>, lexicon: Lexicon) -> Self {
        checks.into_iter().filter(|check| has_pii(&check.notes.tags)).fold(self, |privacy, Declared { rule, .. }| {
            let mut columns = match privacy {
                Self::Everything => return privacy,
                Self::Columns(columns) => columns,
                Self::Nothing => Vec::new(),
            };
            let names = rule.named_columns(lexicon).into_iter().chain(macro_arguments(rule).cloned());
            columns.extend(names.map(|name| name.to_lowercase()));
            Self::Columns(columns)
        })
    }

    pub fn hides(&self, column: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Columns(columns) => columns.contains(&column.to_lowercase()),
            Self::Everything => true,
        }
    }

    /// Whether the rule's macro is given a private column.
    pub fn is_passed_to(&self, rule: &Rule) -> bool {
        macro_arguments(rule).any(|argument| self.hides(argument))
    }
}

/// A table macro gets its columns as text.
fn macro_arguments(rule: &Rule) -> impl Iterator<Item = &String> {
    rule.args.values.iter().filter(|_| rule.definition.is_custom()).map(|value| &value.text)
}
