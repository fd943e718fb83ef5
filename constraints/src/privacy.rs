//! Which of a relation's values must stay out of every output.

use crate::lexer::Lexicon;
use crate::{Rule, analysis};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Privacy {
    #[default]
    Nothing,
    /// The private columns' names, in lower case. Even if the list is empty, the engine's errors
    /// are hidden.
    Columns(Vec<String>),
    Everything,
}

impl Privacy {
    /// Also hides the columns that these rules name.
    pub fn with_rules<'a>(
        self,
        rules: impl IntoIterator<Item = &'a Rule>,
        lexicon: Lexicon,
    ) -> Self {
        rules
            .into_iter()
            .fold(self, |privacy, rule| privacy.with_rule(rule, lexicon))
    }

    fn with_rule(self, rule: &Rule, lexicon: Lexicon) -> Self {
        let mut columns = match self {
            Self::Everything => return self,
            Self::Columns(columns) => columns,
            Self::Nothing => Vec::new(),
        };
        let names = rule
            .named_columns(lexicon)
            .into_iter()
            .chain(macro_arguments(rule).cloned());
        columns.extend(names.map(|name| name.to_lowercase()));
        Self::Columns(columns)
    }

    pub fn hides(&self, column: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Columns(columns) => {
                // A field or an expression is as private as any column in it.
                let mut names = analysis::names(column, Lexicon::default());
                names.push(column.to_owned());
                names
                    .iter()
                    .any(|name| columns.contains(&name.to_lowercase()))
            }
            Self::Everything => true,
        }
    }

    /// Whether the rule's macro is given a private column.
    pub fn is_passed_to(&self, rule: &Rule) -> bool {
        macro_arguments(rule).any(|argument| self.hides(argument))
    }
}

/// A table macro gets its columns' names as text.
fn macro_arguments(rule: &Rule) -> impl Iterator<Item = &String> {
    let values = if rule.definition.is_custom() {
        &rule.args.values[..]
    } else {
        &[]
    };
    values.iter().map(|value| &value.text)
}
