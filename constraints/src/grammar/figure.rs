//! What `no_anomaly` follows from run to run.

use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    RowCount,
    NullPercent,
    Mean,
    Sum,
    DistinctCount,
    Uniqueness,
}

const FIGURES: [(&str, Figure); 6] = [
    ("row_count", Figure::RowCount),
    ("null_percent", Figure::NullPercent),
    ("mean", Figure::Mean),
    ("sum", Figure::Sum),
    ("distinct_count", Figure::DistinctCount),
    ("uniqueness", Figure::Uniqueness),
];

impl Figure {
    /// Reads `row_count` or a call such as `mean(price)`, and gives the text of its column too.
    pub(super) fn parse(text: &str) -> Result<(Self, Option<&str>)> {
        let call = text.strip_suffix(')').and_then(|call| call.split_once('('));
        let (name, column) = call.unwrap_or((text, ""));
        let (name, column) = (name.trim(), column.trim());
        let Some((_, figure)) = FIGURES
            .into_iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
        else {
            let names = FIGURES.map(|(known, _)| known);
            return Err(Error::new(format!("there is no figure called `{name}`"))
                .at(name)
                .help(format!("use one of {}", names.join(", ")))
                .suggest(name, names));
        };
        match (figure, column) {
            (Self::RowCount, "") => Ok((figure, None)),
            (Self::RowCount, _) => Err(Error::new("`row_count` takes no column").at(column)),
            (_, "") => Err(Error::new(format!("`{name}` needs a column"))
                .at(name)
                .help(format!("write `{name}(column)`"))),
            _ => Ok((figure, Some(column))),
        }
    }

    /// Whether it is made of the rows' values, and is not only a count of them.
    pub fn adds_up_values(self) -> bool {
        matches!(self, Self::Mean | Self::Sum)
    }

    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::RowCount => "row count",
            Self::NullPercent => "percentage of NULLs",
            Self::Mean => "mean",
            Self::Sum => "sum",
            Self::DistinctCount => "count of distinct values",
            Self::Uniqueness => "uniqueness",
        }
    }
}
