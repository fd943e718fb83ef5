//! Which columns a rule names, and which it may read.

use super::Rule;
use crate::analysis;
use crate::grammar::Param;
use crate::lexer::Lexicon;

impl Rule {
    /// The names whose values a failure shows: the groups, the arguments, those in the expression
    /// and those of `keep`, but not those in `where`. Some may be no column's, such as a label or a
    /// keyword.
    pub fn named_columns(&self, lexicon: Lexicon) -> Vec<String> {
        let mut names = self.judged_columns(lexicon);
        names.extend(self.keep.iter().flat_map(|keep| keep.by.clone()));
        names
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
        names.extend(self.args.parent_columns.iter().cloned());
        Some(names)
    }
}
