//! What a constraint takes.

use std::ops::RangeInclusive;

use crate::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Param {
    Column(&'static str),
    Columns,
    /// A name for messages that need not be a column.
    Label,
    Operator,
    Value(&'static str),
    Values,
    Count(&'static str),
    MaxPercent,
    MinRatio,
    /// A percentage that is no share of rows, and so may pass 100.
    MaxChange,
    Age,
    Table,
    ParentColumn,
    ParentColumns,
    /// Names, each with a type if it likes.
    ExpectedColumns,
    Percentile,
    /// By how much two sums may differ. It is optional.
    Margin,
    Metric,
    /// It is optional.
    Deviations,
    LikePattern,
    Regex,
    Expression(&'static str),
    Type,
    /// Whatever a custom macro takes.
    Rest,
}

impl Param {
    fn is_optional(self) -> bool {
        matches!(self, Self::Margin | Self::Deviations)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Column(name) | Self::Value(name) | Self::Count(name) | Self::Expression(name) => {
                name
            }
            Self::Columns => "columns",
            Self::Label => "label",
            Self::Operator => "operator",
            Self::Values => "values",
            Self::MaxPercent | Self::MaxChange => "max_percent",
            Self::MinRatio => "min_ratio",
            Self::Age => "max_age",
            Self::Table => "table",
            Self::ParentColumn => "table_column",
            Self::ParentColumns => "table_columns",
            Self::ExpectedColumns => "name [type], …",
            Self::Percentile => "percent",
            Self::Margin => "[tolerance]",
            Self::Metric => "metric",
            Self::Deviations => "[deviations]",
            Self::LikePattern | Self::Regex => "pattern",
            Self::Type => "type",
            Self::Rest => "…",
        }
    }
}

/// What a constraint takes, and what to say when a call gives it something else.
pub struct Signature {
    pub params: &'static [Param],
    /// How many arguments a custom macro takes.
    pub arity: Option<RangeInclusive<usize>>,
    pub usage: Option<String>,
    /// Replaces the usage when there are too many arguments.
    pub help_for_surplus: Option<&'static str>,
}

impl Signature {
    /// How many of the `remaining` arguments belong to the parameter at `index`. A list takes all
    /// that the later parameters do not need.
    pub(super) fn items_taken(&self, index: usize, remaining: usize) -> usize {
        let spare = remaining.saturating_sub(self.params.len() - index - 1);
        match self.params[index] {
            Param::Rest => spare,
            Param::Columns if !self.params.contains(&Param::ParentColumns) => spare.max(1),
            Param::Values | Param::ExpectedColumns => spare.max(1),
            param if param.is_optional() => remaining.min(1),
            _ => 1,
        }
    }

    /// How many arguments a call has, if none is a list.
    pub(super) fn usual_count(&self) -> RangeInclusive<usize> {
        let required = self.params.iter().filter(|param| !param.is_optional());
        required.count()..=self.params.len()
    }

    pub(super) fn wrong_count(
        &self,
        name: &str,
        takes: RangeInclusive<usize>,
        given: usize,
    ) -> Error {
        let takes = match takes.into_inner() {
            (1, 1) => "1 argument".to_owned(),
            (least, usize::MAX) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        self.misused(name, &format!("takes {takes}, not {given}"))
    }

    pub fn misused(&self, name: &str, complaint: &str) -> Error {
        Error {
            help: self.usage.clone(),
            ..Error::new(format!("`{name}` {complaint}")).at(name)
        }
    }
}
