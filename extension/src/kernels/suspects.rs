//! A Bloom filter of the keys that may be at fault. It never leaves out one that is.

use std::sync::{Mutex, PoisonError};

use super::{Budget, Key};

/// With more keys at fault than this, a filter would save little.
const MAX_KEYS: usize = 1 << 20;

/// How many keys a filter may name.
pub fn capacity(budget: &Budget) -> usize {
    // A thread may hold twice that many hashes, in a vector that has just doubled.
    MAX_KEYS.min(budget.working_bytes() / (4 * size_of::<u64>()))
}

/// The filter that has every key.
pub fn everything() -> Vec<u64> {
    vec![u64::MAX]
}

/// A filter with a word for each hash, so that at most about one other key in 2,000 passes.
pub fn of_hashes(hashes: &[u64]) -> Vec<u64> {
    let mut words = vec![0; hashes.len().next_power_of_two()];
    for &hash in hashes {
        let (word, bits) = place(hash, words.len());
        words[word] |= bits;
    }
    words
}

/// `filter` has the words as bytes, and at least one.
#[inline]
pub fn contains(filter: &[[u8; 8]], hash: u64) -> bool {
    let (word, bits) = place(hash, filter.len());
    u64::from_ne_bytes(filter[word]) & bits == bits
}

/// One word, and three bits in it.
#[inline]
fn place(hash: u64, words: usize) -> (usize, u64) {
    let bits = 1 << (hash >> 58) | 1 << (hash >> 52 & 63) | 1 << (hash >> 46 & 63);
    ((hash >> 26) as usize & (words - 1), bits)
}

/// Collects the hashes of keys at fault from any thread.
pub struct Collector {
    capacity: usize,
    hashes: Mutex<Vec<u64>>,
}

impl Collector {
    /// With no capacity, it only counts.
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            hashes: Mutex::default(),
        }
    }

    /// What `count_faults` gives for the keys. Those that it counts are collected.
    pub fn count<K: Key>(&self, keys: &[K], count_faults: impl Fn(&[K]) -> u64) -> u64 {
        // Faults are rare, so most runs of this length need no second look.
        const RUN: usize = 256;
        const SHORT_RUN: usize = 16;
        if self.capacity == 0 {
            return count_faults(keys);
        }
        let has_faults = |keys: &&[K]| count_faults(keys) > 0;
        let mut total = 0;
        for run in keys.chunks(RUN) {
            let faults = count_faults(run);
            total += faults;
            if faults == 0 {
                continue;
            }
            let mut hashes = self.hashes.lock().unwrap_or_else(PoisonError::into_inner);
            if hashes.len() < self.capacity {
                let short_runs = run.chunks(SHORT_RUN).filter(has_faults);
                let at_fault = short_runs.flat_map(|run| run.chunks(1)).filter(has_faults);
                hashes.extend(at_fault.map(|key| key[0].hash()));
            }
        }
        total
    }

    pub fn into_filter(self) -> Vec<u64> {
        let hashes = self
            .hashes
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        if hashes.len() < self.capacity {
            of_hashes(&hashes)
        } else {
            everything()
        }
    }
}
