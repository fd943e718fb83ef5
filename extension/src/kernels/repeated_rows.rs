//! Finds the very rows whose key repeats.

use super::store::{PARTITIONS, Selection, Store};
use super::{Budget, Fingerprint, parallel};
use crate::Result;

/// About one key in this many that does not repeat gets through the sieve.
const SLOTS_PER_KEY: usize = 32;
/// The sieve of fewer keys than this fits in the processor's cache without partitions.
const FEW: usize = 1 << 15;

/// A key's fingerprint, and then its row.
pub type KeyedRow = [u64; 3];

pub fn keyed_row([first, second]: Fingerprint, row: u64) -> KeyedRow {
    [first, second, row]
}

fn partition(row: KeyedRow) -> u8 {
    (row[0] >> 56) as u8
}

/// One thread's rows.
pub struct RepeatedRows {
    store: Store<KeyedRow>,
}

impl RepeatedRows {
    pub fn new(budget: &'static Budget) -> Self {
        Self {
            store: Store::new(budget),
        }
    }

    pub fn push(&mut self, rows: &[KeyedRow]) -> Result<()> {
        self.store.push_partitioned(rows, partition)
    }

    /// The rows whose key is in the parts more than once, in no set order.
    pub fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let mut stores: Vec<_> = parts.iter_mut().map(|part| &mut part.store).collect();
        let threads = stores.first().map_or(1, |store| store.budget.threads);
        let partitions: Vec<_> = if stores.iter().map(|store| store.len()).sum::<usize>() < FEW {
            vec![None]
        } else {
            Store::partition_all(&mut stores, false, partition)?;
            (0..PARTITIONS).map(Some).collect()
        };
        let stores: &[_] = &stores.into_iter().map(|store| &*store).collect::<Vec<_>>();
        let search =
            |finder: &mut Finder, partition| finder.search(&Selection { stores, partition });
        let finders = parallel::each(threads, partitions.into_iter(), search)?;
        Ok(finders
            .into_iter()
            .flat_map(|finder| finder.found)
            .collect())
    }
}

/// One thread's working memory and results.
#[derive(Default)]
struct Finder {
    /// Two bits for each slot: whether a key fell into it, and whether a second did.
    sieve: Vec<u64>,
    suspects: Vec<KeyedRow>,
    found: Vec<u64>,
}

impl Finder {
    fn search(&mut self, rows: &Selection<KeyedRow>) -> Result<()> {
        let Self {
            sieve,
            suspects,
            found,
        } = self;
        let slots = (rows.len().max(1) * SLOTS_PER_KEY).next_power_of_two();
        // The slot's word, and the lower of its bits there. The top byte is the partition.
        let place = |row: &KeyedRow| {
            let slot = (row[0] << 8 >> (64 - slots.ilog2())) as usize;
            (slot / 32, 1_u64 << (slot % 32 * 2))
        };
        sieve.clear();
        sieve.resize(slots / 32, 0);
        rows.for_each(|rows| {
            for (word, seen) in rows.iter().map(place) {
                sieve[word] |= seen | (sieve[word] & seen) << 1;
            }
        })?;
        let shares_slot = |row: &&KeyedRow| {
            let (word, seen) = place(row);
            sieve[word] & seen << 1 != 0
        };
        suspects.clear();
        rows.for_each(|rows| suspects.extend(rows.iter().filter(shares_slot)))?;

        suspects.sort_unstable();
        let keys = suspects.chunk_by(|left, right| left[..2] == right[..2]);
        found.extend(
            keys.filter(|rows| rows.len() > 1)
                .flatten()
                .map(|row| row[2]),
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With 1 MB, most blocks are on disk.
    #[test]
    fn only_equal_keys_repeat_whatever_part_they_are_in() {
        let folder = tempfile::tempdir().unwrap();
        for (rows, bytes) in [(100, usize::MAX), (300_000, usize::MAX), (300_000, 1 << 20)] {
            let budget = Budget::shared(bytes, 2, Some(folder.path().into()));
            let (mut left, mut right) = (RepeatedRows::new(budget), RepeatedRows::new(budget));
            let key = |row: u64| [row.wrapping_mul(0x9e37_79b9_7f4a_7c15), 0];
            let distinct: Vec<_> = (0..rows).map(|row| keyed_row(key(row), row)).collect();
            left.push(&distinct).unwrap();
            let near_miss = keyed_row([key(8)[0], 1], rows + 2);
            right
                .push(&[
                    keyed_row(key(7), rows),
                    keyed_row(key(7), rows + 1),
                    near_miss,
                ])
                .unwrap();
            let mut found = RepeatedRows::finish(&mut [&mut left, &mut right]).unwrap();
            found.sort_unstable();
            assert_eq!(found, [7, rows, rows + 1]);
        }
    }
}
