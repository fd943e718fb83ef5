//! Counts any keys exactly, by splitting them into partitions that each fit the processor's cache.

use super::budget::Budget;
use super::counts::{Counts, EXAMPLES};
use super::frequent::Frequent;
use super::repeats::RepeatFinder;
use super::store::{PARTITIONS, Selection, Store};
use super::{Key, parallel};
use crate::Result;

/// Fewer keys than this fit the cache as they are.
pub const FEW: usize = 1 << 16;

pub struct Counter<K> {
    rows: u64,
    store: Store<K>,
    frequent: Frequent<K>,
    examples: usize,
}

impl<K: Key> Counter<K> {
    /// `examples` is how many repeated keys it must be able to name.
    pub fn new(budget: &'static Budget, examples: usize) -> Self {
        Self {
            rows: 0,
            store: Store::new(budget),
            frequent: Frequent::new(budget),
            examples,
        }
    }

    pub fn push(&mut self, keys: &[K]) -> Result<()> {
        self.rows += keys.len() as u64;
        self.store
            .push_partitioned(self.frequent.filter(keys), K::partition)
    }

    pub fn finish(parts: &mut [&mut Self]) -> Result<Counts> {
        let rows = parts.iter().map(|part| part.rows).sum();
        let Some(budget) = parts
            .first()
            .filter(|_| rows > 0)
            .map(|part| part.store.budget)
        else {
            return Ok(Counts::default());
        };
        let max_examples = parts[0].examples;
        let examples = commonest(parts.iter().flat_map(|part| part.frequent.held()));
        for part in parts.iter_mut() {
            for (key, rows) in std::mem::replace(&mut part.frequent, Frequent::new(budget)).held() {
                // Two rows are enough to show that a key repeats.
                part.store
                    .push_partitioned(&[key; 2][..rows.min(2) as usize], K::partition)?;
            }
        }
        let mut stores: Vec<_> = parts.iter_mut().map(|part| &mut part.store).collect();
        let partitions: Vec<_> = if stores.iter().map(|store| store.len()).sum::<usize>() < FEW {
            vec![None]
        } else {
            Store::partition_all(&mut stores, false, K::partition)?;
            (0..PARTITIONS).map(Some).collect()
        };
        let stores: Vec<_> = stores.iter().map(|store| &**store).collect();
        let finders = parallel::each(
            budget.threads,
            partitions.into_iter(),
            |finder: &mut RepeatFinder<K>, partition| {
                finder.add(
                    &Selection {
                        stores: &stores,
                        partition,
                    },
                    budget.working_bytes(),
                    max_examples,
                )
            },
        )?;
        Ok(finders.into_iter().fold(
            Counts {
                rows,
                examples,
                ..Counts::default()
            },
            |total, finder| total + finder.counts,
        ))
    }
}

/// The hashes of the few keys that have the most rows.
fn commonest<K: Key>(keys: impl Iterator<Item = (K, u64)>) -> Vec<u64> {
    const KEPT: usize = EXAMPLES / 8;
    let mut repeated: Vec<_> = keys.filter(|(_, rows)| *rows > 1).collect();
    if repeated.len() > KEPT {
        repeated.select_nth_unstable_by_key(KEPT, |(_, rows)| std::cmp::Reverse(*rows));
    }
    repeated
        .iter()
        .take(KEPT)
        .map(|(key, _)| key.hash())
        .collect()
}
