//! `@quarantine`: which models and rules may have it, its limit, and its table's name.

use std::fmt;

use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_constraints::{Ratio, TableName};

use crate::{Declared, Stage};

/// How many of a batch's rows may be set aside before the model fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Share(Ratio),
    Rows(u64),
}

impl Default for Limit {
    fn default() -> Self {
        Self::Share(Ratio {
            parts: 10,
            whole: 100,
        })
    }
}

impl Limit {
    /// Reads `2%` or `500`.
    pub fn parse(text: &str) -> Result<Self> {
        let limit = if text.ends_with('%') {
            Ratio::from_percent(text)
                .filter(|share| share.parts <= share.whole)
                .map(Self::Share)
        } else {
            text.parse().ok().map(Self::Rows)
        };
        limit.ok_or_else(|| {
            Problem::new(format!(
                "`{text}` is neither a share of the batch nor a count of rows"
            ))
            .help("write a percentage up to 100%, such as `2%`, or a whole number")
        })
    }

    pub fn allows(self, set_aside: u64, batch_rows: u64) -> bool {
        match self {
            Self::Rows(most) => set_aside <= most,
            Self::Share(Ratio { parts, whole }) => {
                u128::from(set_aside) * u128::from(whole)
                    <= u128::from(parts) * u128::from(batch_rows)
            }
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Share(share) => share.fmt(f),
            Self::Rows(rows) => rows.fmt(f),
        }
    }
}

/// Where the rows go that a model's table sets aside.
pub fn table_of(table: &TableName) -> TableName {
    let mut name = table.clone();
    if let Some(last) = name.parts.last_mut() {
        last.push_str("__quarantine");
    }
    name
}

pub(crate) fn refuse_misuse(checks: &[Declared], is_view: bool, problems: &mut Problems) {
    for check in checks {
        let problem = match check.stage {
            Stage::Quarantine if is_view => {
                Problem::new("a view holds no rows, so it can set none aside")
                    .help("make the model a table, or write `@constraint`")
            }
            Stage::Quarantine if !check.rule.names_rows() => Problem::new(
                "this constraint judges rows together, so it cannot say which to set aside",
            )
            .help("write `@constraint`; `@quarantine` takes row constraints and keys"),
            Stage::Constraint | Stage::Audit | Stage::Warning if check.rule.keep.is_some() => {
                Problem::new(
                    "`keep` does nothing here: every copy of a repeated key is a violation",
                )
                .help("write `@quarantine` to keep one row and set the others aside")
            }
            _ => continue,
        };
        problems.push(problem.at(check.place.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_allows_exactly_as_many_as_it_says() {
        let allows = |limit: &str, set_aside| Limit::parse(limit).unwrap().allows(set_aside, 1000);
        assert_eq!([allows("0.5%", 5), allows("0.5%", 6)], [true, false]);
        assert_eq!([allows("7", 7), allows("7", 8)], [true, false]);
    }

    #[test]
    fn a_fraction_is_no_limit() {
        for text in ["0.1", "101%", "-1", "many", ""] {
            assert!(Limit::parse(text).is_err(), "{text}");
        }
    }
}
