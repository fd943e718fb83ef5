//! Constraints on how often keys repeat. Keys are equal exactly when `GROUP BY` says so.

use super::definition::{Definition, Example, Family, Traits};
use crate::Ratio;
use crate::criterion::{Counted, Criterion};
use crate::grammar::Param;

const REPEATS: &str = "('x'), ('x'), ('y'), ('y'), ('y'), ('z')";

pub const UNIQUE: Definition = Definition {
    name: "unique",
    family: Family::Key,
    traits: Traits::NONE,
    params: &[Param::Column("column")],
    summary: "Holds when no value repeats. **Every** row of a repeated value violates. NULL equals NULL; for SQL's \
              UNIQUE meaning, add `where column IS NOT NULL`.",
    example: Example::new("unique(code)", "code", REPEATS, Some(5)),
    criterion: |cx| {
        Ok(Criterion::Keys {
            key: cx.key()?,
            counted: Counted::Repeated,
        })
    },
    complaint: |_, reading| reading.share("contain duplicate values"),
};

pub const COMPOSITE_UNIQUE: Definition = Definition {
    name: "composite_unique",
    params: &[Param::Columns],
    summary: "As `unique`, for a key of several columns.",
    example: Example::new(
        "composite_unique('year, month')",
        "year, month",
        "(2026, 1), (2026, 2), (2026, 1)",
        Some(2),
    ),
    ..UNIQUE
};

pub const PRIMARY_KEY: Definition = Definition {
    name: "primary_key",
    family: Family::Key,
    traits: Traits {
        refuses_null_keys: true,
        ..Traits::NONE
    },
    params: &[Param::Columns],
    summary: "Holds when no key repeats and no part of a key is NULL. A row with either fault violates once.",
    example: Example::new("primary_key(id)", "id", "(1), (1), (2), (NULL)", Some(3)),
    criterion: |cx| {
        Ok(Criterion::Keys {
            key: cx.key()?,
            counted: Counted::RepeatedOrNull,
        })
    },
    complaint: |_, reading| match reading.noted {
        0 => reading.share("contain duplicate values"),
        nulls if Some(nulls) == reading.violations => reading.share("contain NULL values"),
        nulls => reading.share(&format!("contain duplicate values or NULL ({nulls})")),
    },
};

pub const DUPLICATE_PERCENT: Definition = Definition {
    name: "duplicate_percent",
    family: Family::Set,
    traits: Traits::NONE,
    params: &[Param::Columns, Param::MaxPercent],
    summary: "Holds when (rows − distinct keys) / rows is at most the percentage. The violations are rows − distinct keys.",
    example: Example::new("duplicate_percent(code, 5)", "code", REPEATS, Some(3)),
    criterion: |cx| {
        Ok(Criterion::Keys {
            key: cx.key()?,
            counted: Counted::Surplus,
        })
    },
    complaint: |args, reading| {
        reading.share(&format!(
            "contain duplicate values beyond the first; the limit is {}",
            args.tolerance.unwrap_or(Ratio::ZERO)
        ))
    },
};

pub const UNIQUENESS: Definition = Definition {
    name: "uniqueness",
    params: &[Param::Columns, Param::MinRatio],
    summary: "Holds when distinct keys / rows is at least the ratio. The violations are rows − distinct keys.",
    example: Example::new("uniqueness(code, 0.995)", "code", REPEATS, Some(3)),
    ..DUPLICATE_PERCENT
};
