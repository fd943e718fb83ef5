//! `rowgate_key_counts`: rows, distinct keys, rows in repeated keys and repeated keys, in one pass.

use super::encode::{Encoder, integer_at};
use crate::Result;
use crate::ffi::{Aggregate, Column, Type};
use crate::kernels::{Budget, Counter, Counts, Fingerprint, IntegerCounter};

/// With `GROUPED`, the first column says how many of the others are the key. The rest are its group.
pub struct KeyCounts<const GROUPED: bool> {
    encoder: Encoder,
    integers: IntegerCounter,
    fingerprints: Counter<Fingerprint>,
    partial: Counter<Fingerprint>,
    nulls: u64,
}

impl<const GROUPED: bool> Aggregate for KeyCounts<GROUPED> {
    const NAME: &'static str = if GROUPED { "rowgate_grouped_key_counts" } else { "rowgate_key_counts" };
    const RETURNS: Type = Type::Counts(&[
        "row_count",
        "distinct_keys",
        "repeated_rows",
        "repeated_keys",
        "null_rows",
        "null_keys",
        "null_repeated_rows",
    ]);

    fn new(budget: &'static Budget) -> Self {
        let (integers, fingerprints, partial) =
            (IntegerCounter::new(budget), Counter::new(budget), Counter::new(budget));
        Self { encoder: Encoder::default(), integers, fingerprints, partial, nulls: 0 }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let (key_parts, columns) = match columns {
            [parts, rest @ ..] if GROUPED => (integer_at(parts, 0).unwrap_or(0) as usize, rest),
            _ => (columns.len(), columns),
        };
        if !(1..=columns.len()).contains(&key_parts) {
            return Err(format!("{} needs a key", Self::NAME));
        }
        let keys = self.encoder.keys(columns, key_parts);
        self.nulls += keys.nulls;
        self.integers.push(keys.integers)?;
        self.fingerprints.push(keys.fingerprints)?;
        self.partial.push(keys.partial)
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let nulls: u64 = parts.iter().map(|part| part.nulls).sum();
        let with_null = Counts { rows: nulls, distinct: nulls.min(1), repeated_keys: u64::from(nulls > 1) }
            + Counter::finish(&mut each(parts, |part| &mut part.partial))?;
        let all = with_null
            + IntegerCounter::finish(&mut each(parts, |part| &mut part.integers))?
            + Counter::finish(&mut each(parts, |part| &mut part.fingerprints))?;
        let null_counts = [with_null.rows, with_null.distinct, with_null.repeated_rows()];
        Ok([all.rows, all.distinct, all.repeated_rows(), all.repeated_keys].into_iter().chain(null_counts).collect())
    }
}

/// One field of every part.
pub fn each<'a, P, F>(parts: &'a mut [&mut P], field: impl Fn(&'a mut P) -> &'a mut F) -> Vec<&'a mut F> {
    parts.iter_mut().map(|part| field(part)).collect()
}
