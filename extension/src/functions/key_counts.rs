//! `rowgate_key_counts`: rows, distinct keys, rows in repeated keys and repeated keys, in one pass.

use super::counters::Counters;
use super::encode::{Encoder, integer_at};
use super::parts::each;
use crate::Result;
use crate::ffi::{Aggregate, Column, Type};
use crate::kernels::{Budget, EXAMPLES};

pub const COUNTS: &[&str] = &[
    "row_count",
    "distinct_keys",
    "repeated_rows",
    "repeated_keys",
    "null_rows",
    "null_keys",
    "null_repeated_rows",
];

/// The first column says how many of the others are the key. The rest are its group.
pub fn key_and_group<'c, 'a>(columns: &'c [Column<'a>]) -> Option<(usize, &'c [Column<'a>])> {
    let (parts, rest) = columns.split_first()?;
    let key_parts = usize::try_from(integer_at(parts, 0)?).ok()?;
    (1..=rest.len())
        .contains(&key_parts)
        .then_some((key_parts, rest))
}

/// With `GROUPED`, the columns are as [`key_and_group`] reads them.
pub struct KeyCounts<const GROUPED: bool> {
    encoder: Encoder,
    counters: Counters,
}

impl<const GROUPED: bool> Aggregate for KeyCounts<GROUPED> {
    const NAME: &'static str = if GROUPED {
        "rowgate_grouped_key_counts"
    } else {
        "rowgate_key_counts"
    };
    const RETURNS: Type = Type::CountsAndHashes(COUNTS);

    fn new(budget: &'static Budget) -> Self {
        Self {
            encoder: Encoder::thinning(),
            counters: Counters::new(budget, EXAMPLES),
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let key = if GROUPED {
            key_and_group(columns)
        } else {
            Some((columns.len(), columns))
        };
        let (key_parts, columns) = key.ok_or_else(|| format!("{} needs a key", Self::NAME))?;
        self.counters.push(&self.encoder.keys(columns, key_parts))
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let (whole, with_null) = Counters::finish(&mut each(parts, |part| &mut part.counters))?;
        let null_counts = [
            with_null.rows,
            with_null.distinct,
            with_null.repeated_rows(),
        ];
        let mut all = whole + with_null;
        all.examples.truncate(2 * EXAMPLES);
        Ok([
            &[
                all.rows,
                all.distinct,
                all.repeated_rows(),
                all.repeated_keys,
            ][..],
            &null_counts,
            &all.examples,
        ]
        .concat())
    }
}
