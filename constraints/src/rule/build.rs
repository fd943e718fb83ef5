//! Rules that a program puts together. Each gets the text that a user would have written for it.

use super::parsed::Rule;
use crate::catalogue::{self, Definition};
use crate::grammar::{Args, fragment};
use crate::lexer::Lexicon;
use crate::{Ratio, Result, display_name};

impl Rule {
    pub fn primary_key(columns: Vec<String>) -> Self {
        Self::of_key(&catalogue::PRIMARY_KEY, columns)
    }

    /// `unique` for one column, and `composite_unique` for several.
    pub fn unique(columns: Vec<String>) -> Self {
        let definition = if columns.len() == 1 {
            &catalogue::UNIQUE
        } else {
            &catalogue::COMPOSITE_UNIQUE
        };
        Self::of_key(definition, columns)
    }

    /// Holds if the query returns no row. Each row's first column is a message.
    pub fn of_query(name: String, query: String) -> Self {
        let args = Args {
            query: Some(query),
            text: name.clone(),
            ..Args::default()
        };
        Self::new(name, &catalogue::QUERY, args)
    }

    /// `coverage` is the share of rows that must comply. `None` if that is above 100%.
    pub fn with_coverage(mut self, coverage: Ratio) -> Option<Self> {
        self.tolerance = coverage.complement()?;
        if !self.tolerance.is_zero() {
            self.text += &format!(" coverage {coverage}");
        }
        Some(self)
    }

    pub fn with_filter(mut self, condition: &str, lexicon: Lexicon) -> Result<Self> {
        self.filter = Some(fragment::checked(condition.trim(), lexicon)?);
        self.text += &format!(" where {}", condition.trim());
        Ok(self)
    }

    fn of_key(definition: &'static Definition, columns: Vec<String>) -> Self {
        let names: Vec<String> = columns.iter().map(|name| display_name(name)).collect();
        let text = format!("{}({})", definition.name, names.join(", "));
        Self::new(
            text,
            definition,
            Args {
                columns,
                ..Args::default()
            },
        )
    }
}
