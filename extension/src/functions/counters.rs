//! A counter for each form that the encoder gives keys.

use super::encode::Keys;
use super::parts::each;
use crate::Result;
use crate::kernels::{Budget, Counter, Counts, Fingerprint, IntegerCounter};

pub struct Counters {
    integers: IntegerCounter,
    fingerprints: Counter<Fingerprint>,
    partial: Counter<Fingerprint>,
    nulls: u64,
    omitted: u64,
}

impl Counters {
    /// `examples` is how many repeated keys they must be able to name.
    pub fn new(budget: &'static Budget, examples: usize) -> Self {
        let fingerprints = Counter::new(budget, examples);
        let partial = Counter::new(budget, examples);
        Self {
            integers: IntegerCounter::new(budget, examples),
            fingerprints,
            partial,
            nulls: 0,
            omitted: 0,
        }
    }

    pub fn push(&mut self, keys: &Keys) -> Result<()> {
        self.nulls += keys.nulls;
        self.omitted += keys.omitted;
        self.integers.push(keys.integers)?;
        self.fingerprints.push(keys.fingerprints)?;
        self.partial.push(keys.partial)
    }

    /// The counts of the keys that are whole, and of those with a NULL.
    pub fn finish(parts: &mut [&mut Self]) -> Result<(Counts, Counts)> {
        let nulls: u64 = parts.iter().map(|part| part.nulls).sum();
        let null_key = Counts {
            rows: nulls,
            distinct: nulls.min(1),
            repeated_keys: u64::from(nulls > 1),
            examples: Vec::new(),
        };
        let omitted = Counts {
            rows: parts.iter().map(|part| part.omitted).sum(),
            ..Counts::default()
        };
        let whole = IntegerCounter::finish(&mut each(parts, |part| &mut part.integers))?
            + Counter::finish(&mut each(parts, |part| &mut part.fingerprints))?;
        Ok((
            whole + omitted,
            null_key + Counter::finish(&mut each(parts, |part| &mut part.partial))?,
        ))
    }
}
