//! What `no_anomaly` follows from run to run.

use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    RowCount,
    NullPercent,
    Mean,
    Sum,
    DistinctCount,
    Uniqueness,
}

const METRICS: [(&str, Metric); 6] = [
    ("row_count", Metric::RowCount),
    ("null_percent", Metric::NullPercent),
    ("mean", Metric::Mean),
    ("sum", Metric::Sum),
    ("distinct_count", Metric::DistinctCount),
    ("uniqueness", Metric::Uniqueness),
];

impl Metric {
    /// Reads `row_count` or a call such as `mean(price)`, and gives the text of its column too.
    pub(super) fn parse(text: &str) -> Result<(Self, Option<&str>)> {
        let call = text.strip_suffix(')').and_then(|call| call.split_once('('));
        let (name, column) = call.unwrap_or((text, ""));
        let (name, column) = (name.trim(), column.trim());
        let Some((_, metric)) = METRICS
            .into_iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
        else {
            let names = METRICS.map(|(known, _)| known);
            return Err(Error::new(format!("there is no metric called `{name}`"))
                .at(name)
                .help(format!("use one of {}", names.join(", ")))
                .suggest(name, names));
        };
        match (metric, column) {
            (Self::RowCount, "") => Ok((metric, None)),
            (Self::RowCount, _) => Err(Error::new("`row_count` takes no column").at(column)),
            (_, "") => Err(Error::new(format!("`{name}` needs a column"))
                .at(name)
                .help(format!("write `{name}(column)`"))),
            _ => Ok((metric, Some(column))),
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
