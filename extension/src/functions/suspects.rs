//! Narrows rows down to suspects, among which plain SQL decides. An aggregate gives a filter of the
//! keys at fault, and `rowgate_is_suspect` looks each row's key up in it.

use super::counters::Counters;
use super::encode::Encoder;
use super::is_among::test_hashes;
use super::orphans::OrphanCount;
use super::parts::each;
use crate::Result;
use crate::ffi::{Aggregate, Column, Output, Scalar, Text, Type};
use crate::kernels::Budget;
use crate::kernels::suspects::{self, Collector};

/// `rowgate_is_suspect(filter, key)` is true for each key in the filter, for any with a NULL, and
/// for a few others. The key is given as it was to the aggregate.
///
/// It is registered as volatile, so that DuckDB does not move it past a join, which would store a
/// copy of the filter with each row.
pub static IS_SUSPECT: Scalar = Scalar {
    name: "rowgate_is_suspect",
    parameters: &[Type::Blob, Type::Any],
    returns: Type::Boolean,
    call: is_suspect,
};

fn is_suspect(columns: &[Column]) -> Result<Output> {
    let (filters, key) = columns.split_first().ok_or("an argument is missing")?;
    if filters.len == 0 {
        return Ok(Output::Flags(Vec::new()));
    }
    let bytes = filters.text(0).map(Text::bytes).unwrap_or_default();
    let (filter, _) = bytes.as_chunks();
    if !filter.len().is_power_of_two() {
        return Err("rowgate_is_suspect needs a filter".to_owned());
    }
    let is_empty = filter == [[0; 8]];
    if is_empty && !key.iter().any(Column::may_have_nulls) {
        return Ok(Output::Flags(vec![false; filters.len]));
    }
    let flags = test_hashes(key, filters.len, |hash| suspects::contains(filter, hash));
    Ok(Output::Flags(flags))
}

/// A filter of the keys that repeat.
pub struct RepeatFilter {
    encoder: Encoder,
    counters: Counters,
    capacity: usize,
}

impl Aggregate for RepeatFilter {
    const NAME: &'static str = "rowgate_repeat_filter";
    const RETURNS: Type = Type::Blob;

    fn new(budget: &'static Budget) -> Self {
        let capacity = suspects::capacity(budget);
        Self {
            encoder: Encoder::thinning(),
            counters: Counters::new(budget, capacity),
            capacity,
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let mut keys = self.encoder.keys(columns, columns.len());
        // A key with a NULL is suspect anyway.
        keys.partial = &[];
        self.counters.push(&keys)
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let capacity = parts.iter().map(|part| part.capacity).min().unwrap_or(0);
        let (counts, _) = Counters::finish(&mut each(parts, |part| &mut part.counters))?;
        Ok(if counts.repeated_keys <= capacity as u64 {
            suspects::of_hashes(&counts.examples)
        } else {
            suspects::everything()
        })
    }
}

/// A filter of the keys that have no parent. It takes what [`OrphanCount`] takes.
pub struct OrphanFilter {
    orphans: OrphanCount,
    capacity: usize,
}

impl Aggregate for OrphanFilter {
    const NAME: &'static str = "rowgate_orphan_filter";
    const RETURNS: Type = Type::Blob;

    fn new(budget: &'static Budget) -> Self {
        Self {
            orphans: OrphanCount::new(budget),
            capacity: suspects::capacity(budget),
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        self.orphans.update(columns)
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let collector = Collector::new(parts.first().map_or(0, |part| part.capacity));
        OrphanCount::count(&mut each(parts, |part| &mut part.orphans), &collector)?;
        Ok(collector.into_filter())
    }
}
