//! Finds the very rows whose key repeats. It keeps every key with its row and cannot spill, so it is
//! only for inputs that are known to be small.

use super::Fingerprint;

/// About one key in this many that does not repeat gets through the sieve.
const SLOTS_PER_KEY: usize = 32;

/// One thread's keys, each with its row, in batches so that none is ever moved.
#[derive(Default)]
pub struct RepeatedRows {
    batches: Vec<Vec<(Fingerprint, u64)>>,
}

impl RepeatedRows {
    pub fn push(&mut self, batch: Vec<(Fingerprint, u64)>) {
        self.batches.push(batch);
    }

    /// The rows whose key is in the parts more than once, in no set order.
    pub fn finish(parts: &[&Self]) -> Vec<u64> {
        let batches = || parts.iter().flat_map(|part| &part.batches);
        let mut sieve = Sieve::new(batches().map(Vec::len).sum());
        batches().flatten().for_each(|(key, _)| sieve.add(*key));
        let mut candidates = Vec::new();
        for batch in batches() {
            candidates.extend(batch.iter().filter(|(key, _)| sieve.is_shared(*key)));
        }
        candidates.sort_unstable_by_key(|(key, _): &(Fingerprint, u64)| *key);
        let runs = candidates.chunk_by(|left, right| left.0 == right.0);
        let repeated = runs.filter(|run| run.len() > 1).flatten();
        repeated.map(|(_, row)| *row).collect()
    }
}

/// Two bits for each slot: whether a key fell into it, and whether a second did.
struct Sieve {
    words: Vec<u64>,
    slot_bits: u32,
}

impl Sieve {
    fn new(keys: usize) -> Self {
        let slots = (keys.max(1) * SLOTS_PER_KEY).next_power_of_two();
        Self {
            words: vec![0; slots / 32],
            slot_bits: slots.ilog2(),
        }
    }

    /// The slot's word, and the lower of its bits there.
    #[inline]
    fn place(&self, key: Fingerprint) -> (usize, u64) {
        let slot = (key[0] >> (64 - self.slot_bits)) as usize;
        (slot / 32, 1 << (slot % 32 * 2))
    }

    #[inline]
    fn add(&mut self, key: Fingerprint) {
        let (word, seen) = self.place(key);
        let word = &mut self.words[word];
        *word |= seen | (*word & seen) << 1;
    }

    #[inline]
    fn is_shared(&self, key: Fingerprint) -> bool {
        let (word, seen) = self.place(key);
        self.words[word] & seen << 1 != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_keys_repeat_whatever_slot_and_part_they_are_in() {
        let (mut left, mut right) = (RepeatedRows::default(), RepeatedRows::default());
        assert!(RepeatedRows::finish(&[&left]).is_empty());
        left.push(vec![([7, 1], 0), ([7, 2], 1), ([u64::MAX, 0], 2)]);
        right.push(vec![([u64::MAX, 0], 3), ([8, 1], 4)]);
        right.push(vec![([7, 1], 5), ([7, 1], 6)]);
        let mut rows = RepeatedRows::finish(&[&left, &right]);
        rows.sort_unstable();
        assert_eq!(rows, [0, 2, 3, 5, 6]);
    }
}
