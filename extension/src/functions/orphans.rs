//! `rowgate_orphans`: over the rows of a child and its parent together, counts the child's rows
//! that have no parent.

use super::encode::Encoder;
use super::parts::each;
use crate::Result;
use crate::ffi::{Aggregate, Column, Type, Values};
use crate::kernels::suspects::Collector;
use crate::kernels::{Budget, Fingerprint, Orphans};

/// The first column is true for the parent's rows. The others are the key, which is left out if any
/// part is NULL.
pub struct OrphanCount {
    encoder: Encoder,
    integers: Orphans<i64>,
    fingerprints: Orphans<Fingerprint>,
}

impl OrphanCount {
    pub fn count(parts: &mut [&mut Self], collector: &Collector) -> Result<u64> {
        let integers = Orphans::finish(&mut each(parts, |part| &mut part.integers), collector)?;
        let others = Orphans::finish(&mut each(parts, |part| &mut part.fingerprints), collector)?;
        Ok(integers + others)
    }
}

impl Aggregate for OrphanCount {
    const NAME: &'static str = "rowgate_orphans";
    const RETURNS: Type = Type::Count;

    fn new(budget: &'static Budget) -> Self {
        Self {
            encoder: Encoder::default(),
            integers: Orphans::new(budget),
            fingerprints: Orphans::new(budget),
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let [
            Column {
                values: Values::U8(sides),
                ..
            },
            key @ ..,
        ] = columns
        else {
            return Err(format!("{} needs a flag and a key", Self::NAME));
        };
        let is_one_side = sides.iter().fold(0, |odd, side| odd | (side ^ sides[0])) == 0;
        let runs: Vec<&[u8]> = if is_one_side {
            vec![sides]
        } else {
            sides.chunk_by(|side, next| side == next).collect()
        };
        let mut start = 0;
        for run in runs {
            let key: Vec<_> = key
                .iter()
                .map(|column| column.slice(start..start + run.len()))
                .collect();
            let keys = self.encoder.keys(&key, key.len());
            if run[0] == 0 {
                self.integers.push_children(keys.integers)?;
                self.fingerprints.push_children(keys.fingerprints)?;
            } else {
                self.integers.push_parents(keys.integers)?;
                self.fingerprints.push_parents(keys.fingerprints)?;
            }
            start += run.len();
        }
        Ok(())
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        Ok(vec![Self::count(parts, &Collector::new(0))?])
    }
}
