//! What a rule names in place of a column: a struct's field, a list's elements or an expression.

use crate::{Column, Relation};

/// Stands for one of a list's elements, in a condition on each of them.
pub(crate) const ELEMENT: &str = "__element";

/// One rule's operands, from [`crate::Rule::operands`].
#[derive(Debug, Default)]
pub struct Operands {
    /// Those of the judged relation. For a list's elements, this has the whole list.
    pub(crate) columns: Vec<Column>,
    /// Under the same names, what those are for one [`ELEMENT`].
    pub(crate) elements: Vec<Column>,
    /// SQL for the list that the elements are in.
    pub(crate) list: Option<String>,
    /// The rule's other table, if that has operands. It has them as further columns.
    pub(crate) parent: Option<Relation>,
}

impl Operands {
    /// For a rule that names only columns.
    pub const NONE: &'static Self = &Self {
        columns: Vec::new(),
        elements: Vec::new(),
        list: None,
        parent: None,
    };

    pub(crate) fn find(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }
}
