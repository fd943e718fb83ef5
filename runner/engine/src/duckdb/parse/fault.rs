//! Why a query cannot be a model.

use rowgate_constraints::SyntaxError;

/// DuckDB's own limit on the nesting of expressions.
pub const MAX_NESTING: usize = 1000;

#[derive(Debug, Clone)]
pub enum Fault {
    Syntax(SyntaxError),
    NotOneSelect,
    Writes,
    TooDeep,
}

impl From<Fault> for SyntaxError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Syntax(error) => error,
            Fault::NotOneSelect => {
                Self::new("a model is one query, such as a SELECT; rowgate writes the table itself")
            }
            Fault::Writes => {
                Self::new("a model only reads; this one writes where no check guards it")
            }
            Fault::TooDeep => Self::new(format!(
                "this query nests deeper than the limit of {MAX_NESTING}"
            )),
        }
    }
}
