//! `rowgate_profile_counts`: a key's rows, NULLs and distinct values in one pass, exactly where
//! that matters.

use rowgate_constraints::profile::{COULD_BE_KEY, EXACT_ROWS};

use super::counters::Counters;
use super::encode::Encoder;
use crate::Result;
use crate::ffi::{Aggregate, Column, Type};
use crate::kernels::Budget;
use crate::kernels::EXAMPLES;
use crate::kernels::sketch::Sketch;

/// How often to decide whether the exact count can stop.
const ROWS_BETWEEN_LOOKS: u64 = 1 << 16;

/// Keeps a sketch of the keys. It also counts them exactly, until they turn out to be both many and
/// repeated.
pub struct ProfileCounts<const ONLY_SKETCH: bool> {
    encoder: Encoder,
    rows: u64,
    nulls: u64,
    /// Of the keys with no NULL in them.
    whole: Sketch,
    partial: Sketch,
    has_null_key: bool,
    exact: Option<Counters>,
}

fn deserves_exact_count(rows: u64, nulls: u64, whole: &Sketch) -> bool {
    rows <= EXACT_ROWS || whole.estimate() as f64 >= COULD_BE_KEY * (rows - nulls) as f64
}

impl<const ONLY_SKETCH: bool> Aggregate for ProfileCounts<ONLY_SKETCH> {
    const NAME: &'static str = if ONLY_SKETCH {
        "rowgate_sketch_counts"
    } else {
        "rowgate_profile_counts"
    };
    const RETURNS: Type = Type::Counts(&[
        "row_count",
        "null_rows",
        "whole_keys",
        "null_keys",
        "is_estimate",
    ]);
    const FIXED_HEAP_BYTES: usize = 2 * Sketch::BYTES;

    fn new(budget: &'static Budget) -> Self {
        let exact = (!ONLY_SKETCH).then(|| Counters::new(budget, EXAMPLES));
        let (whole, partial) = Default::default();
        Self {
            encoder: Encoder::thinning(),
            rows: 0,
            nulls: 0,
            whole,
            partial,
            has_null_key: false,
            exact,
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let keys = self.encoder.keys(columns, columns.len());
        let before = self.rows;
        self.rows += columns[0].len as u64;
        self.nulls += keys.nulls + keys.partial.len() as u64;
        self.has_null_key |= keys.nulls > 0;
        self.whole.push(keys.integers);
        self.whole.push(keys.fingerprints);
        self.partial.push(keys.partial);
        let Some(exact) = &mut self.exact else {
            return Ok(());
        };
        exact.push(&keys)?;
        if before / ROWS_BETWEEN_LOOKS < self.rows / ROWS_BETWEEN_LOOKS
            && !deserves_exact_count(self.rows, self.nulls, &self.whole)
        {
            self.exact = None;
        }
        Ok(())
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let rows = parts.iter().map(|part| part.rows).sum();
        let nulls = parts.iter().map(|part| part.nulls).sum();
        let null_key = u64::from(parts.iter().any(|part| part.has_null_key));
        let whole = parts
            .iter()
            .fold(Sketch::default(), |all, part| all.merged(&part.whole));
        let partial = parts
            .iter()
            .fold(Sketch::default(), |all, part| all.merged(&part.partial));
        let exact: Option<Vec<&mut Counters>> =
            parts.iter_mut().map(|part| part.exact.as_mut()).collect();
        let Some(mut exact) = exact.filter(|_| deserves_exact_count(rows, nulls, &whole)) else {
            let whole = whole.estimate().min(rows - nulls);
            let partial = partial.estimate().min(nulls);
            return Ok(vec![rows, nulls, whole, partial + null_key, 1]);
        };
        let (whole, with_null) = Counters::finish(&mut exact)?;
        Ok(vec![rows, nulls, whole.distinct, with_null.distinct, 0])
    }
}
