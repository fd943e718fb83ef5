//! Which columns a rule names, and which it may read.

use super::Rule;
use crate::grammar::Param;
use crate::lexer::Lexicon;
use crate::{Relation, analysis};

impl Rule {
    /// The names whose values a failure shows: the groups, the arguments, those in the expression
    /// and those of `keep`, but not those in `where`. Some may be no column's, such as a label or a
    /// keyword.
    pub fn named_columns(&self, lexicon: Lexicon) -> Vec<String> {
        let mut names = self.judged_columns(lexicon);
        names.extend(self.keep.iter().flat_map(|keep| keep.by.clone()));
        self.with_those_in_operands(names, lexicon)
    }

    /// As [`Self::named_columns`], for the rule's other table.
    pub fn named_parent_columns(&self, lexicon: Lexicon) -> Vec<String> {
        self.with_those_in_operands(self.args.parent_columns.clone(), lexicon)
    }

    fn with_those_in_operands(&self, names: Vec<String>, lexicon: Lexicon) -> Vec<String> {
        let operands = names
            .iter()
            .filter(|name| self.args.operands.contains(name));
        let inner = operands.flat_map(|operand| analysis::names(operand, lexicon));
        names.iter().cloned().chain(inner).collect()
    }

    /// The columns that the rule expects, and the relation lacks. Fields are left out.
    pub fn missing_columns(&self, relation: &Relation) -> Vec<&str> {
        let expected = self.args.expected_columns.iter();
        expected
            .map(|column| column.name.as_str())
            .filter(|name| !name.contains('.') && relation.find(name).is_none())
            .collect()
    }

    /// As [`Self::named_columns`], without those of `keep`, on which no verdict rests.
    pub(crate) fn judged_columns(&self, lexicon: Lexicon) -> Vec<String> {
        let mut names = [&self.per[..], &self.args.columns].concat();
        names.extend(self.args.label.clone());
        if let Some(expression) = &self.args.expression {
            names.extend(analysis::names(expression, lexicon));
        }
        names
    }

    /// Every name that the rule may read as a column of its own relation, in the case in which it
    /// was written, and some that are no column's. `None` if it may read any column.
    pub fn column_names(&self, lexicon: Lexicon) -> Option<Vec<String>> {
        let is_table_macro = self.definition.params == [Param::Rest];
        if is_table_macro
            || self
                .expressions()
                .any(|sql| analysis::reads_unnamed_columns(sql, lexicon))
        {
            return None;
        }
        let mut names = self.named_columns(lexicon);
        if let Some(filter) = &self.filter {
            names.extend(analysis::names(filter, lexicon));
        }
        // The table that a reference names may be the relation itself.
        names.extend(self.named_parent_columns(lexicon));
        let expected = self.args.expected_columns.iter();
        names.extend(expected.map(|column| column.name.clone()));
        names.extend(
            self.versions
                .iter()
                .map(|versions| versions.valid_to.clone()),
        );
        Some(names)
    }
}
