//! Counts the repeats in one partition.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::store::Selection;
use super::{Counts, Key};
use crate::Result;

/// One thread's working memory and running total.
pub struct RepeatFinder<K> {
    /// Bits for "a key with this hash was seen" and "seen again". Only keys on the second need an
    /// exact look.
    sieve: Vec<[u64; 2]>,
    suspects: Vec<K>,
    table: HashTable<(K, bool)>,
    /// Set when the last partition was mostly repeats, which no sieve can thin out.
    skip_sieve: bool,
    pub counts: Counts,
}

impl<K> Default for RepeatFinder<K> {
    fn default() -> Self {
        Self {
            sieve: Vec::new(),
            suspects: Vec::new(),
            table: HashTable::new(),
            skip_sieve: false,
            counts: Counts::default(),
        }
    }
}

/// How often to read `keys` keys, taking a share of them each time, for their hash table to fit in
/// `bytes`.
pub fn passes<K>(keys: usize, bytes: usize) -> u64 {
    (keys * 3 * size_of::<(K, bool)>())
        .div_ceil(bytes)
        .next_power_of_two() as u64
}

#[inline]
pub fn is_in_pass<K: Key>(key: K, pass: u64, passes: u64) -> bool {
    (key.hash() >> 12) & (passes - 1) == pass
}

impl<K: Key> RepeatFinder<K> {
    pub fn add(
        &mut self,
        keys: &Selection<K>,
        working_bytes: usize,
        max_examples: usize,
    ) -> Result<()> {
        let len = keys.len();
        let sieve_bits = (len * 12)
            .min(working_bytes * 2)
            .next_power_of_two()
            .max(64)
            .ilog2();
        let place = |key: K| {
            let index = key.hash() << 8 >> (64 - sieve_bits);
            ((index >> 6) as usize, index & 63)
        };
        self.sieve.clear();
        self.sieve.resize(
            1 << (sieve_bits - 6),
            [u64::from(self.skip_sieve).wrapping_neg(); 2],
        );
        let Self {
            sieve,
            suspects,
            table,
            counts: Counts { examples, .. },
            ..
        } = self;
        if !self.skip_sieve {
            keys.for_each(|keys| {
                for &key in keys {
                    let (at, bit) = place(key);
                    let [seen, again] = &mut sieve[at];
                    *again |= *seen & (1 << bit);
                    *seen |= 1 << bit;
                }
            })?;
        }
        let suspected = sieve
            .iter()
            .map(|[_, again]| again.count_ones() as usize)
            .sum::<usize>();
        let passes = passes::<K>(
            if suspected > len / 8 || len > sieve.len() * 16 {
                len
            } else {
                len / 4
            },
            working_bytes,
        );
        let (mut surplus, mut repeated_keys) = (0, 0);
        for pass in 0..passes {
            table.clear();
            keys.for_each(|keys| {
                suspects.resize(suspects.len().max(keys.len() + 1), K::zeroed());
                let mut found = 0;
                for &key in keys {
                    let (at, bit) = place(key);
                    suspects[found] = key;
                    found += (sieve[at][1] >> bit & 1) as usize;
                }
                for &key in suspects[..found]
                    .iter()
                    .filter(|key| is_in_pass(**key, pass, passes))
                {
                    match table.entry(
                        key.table_hash(),
                        |held| held.0 == key,
                        |held| held.0.table_hash(),
                    ) {
                        Entry::Vacant(slot) => drop(slot.insert((key, false))),
                        Entry::Occupied(slot) => {
                            surplus += 1;
                            let is_second = !std::mem::replace(&mut slot.into_mut().1, true);
                            repeated_keys += u64::from(is_second);
                            if examples.len() < max_examples && is_second {
                                examples.push(key.hash());
                            }
                        }
                    }
                }
            })?;
        }
        self.skip_sieve = surplus + repeated_keys > len as u64 * 2 / 3;
        self.counts.distinct += len as u64 - surplus;
        self.counts.repeated_keys += repeated_keys;
        Ok(())
    }
}
