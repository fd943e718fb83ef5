//! A small table that counts frequent keys in place, so that few distinct values, or one that is in most rows, cost
//! neither memory nor a lopsided partition.

use super::Key;

const SLOT_BITS: u32 = 14;
/// The table is tried for this many keys at a time, and skipped for the longer stretch if it caught few of them.
const TRIAL: usize = 1 << 15;
const REST: usize = 1 << 20;

pub struct Frequent<K> {
    slots: Vec<(K, u64)>,
    passed_on: Vec<K>,
    tried: usize,
    caught: usize,
    resting_for: usize,
}

impl<K: Key> Frequent<K> {
    pub fn new() -> Self {
        // A small input never pays for the table.
        Self { slots: Vec::new(), passed_on: Vec::new(), tried: 0, caught: 0, resting_for: TRIAL / 4 }
    }

    /// Takes in `keys`, and returns those that the caller must keep: each stands for one row.
    pub fn filter<'a>(&'a mut self, keys: &'a [K]) -> &'a [K] {
        if self.resting_for > 0 {
            self.resting_for = self.resting_for.saturating_sub(keys.len());
            return keys;
        }
        self.slots.resize((1 << SLOT_BITS) + 1, (K::zeroed(), 0));
        self.passed_on.clear();
        let slots = &mut self.slots[..(1 << SLOT_BITS) + 1];
        for &key in keys {
            let at = (key.quick_hash() >> (64 - SLOT_BITS)) as usize;
            let [first, second] = &mut slots[at..at + 2] else { continue };
            if first.0 == key {
                first.1 += 1;
            } else if second.0 == key {
                second.1 += 1;
            } else {
                let slot = if first.1 <= second.1 { first } else { second };
                match slot.1 {
                    0 => *slot = (key, 1),
                    1 => self.passed_on.push(std::mem::replace(&mut slot.0, key)),
                    _ => self.passed_on.push(key),
                }
            }
        }
        self.tried += keys.len();
        self.caught += keys.len() - self.passed_on.len();
        if self.tried >= TRIAL {
            self.resting_for = if self.caught < self.tried / 4 { REST } else { 0 };
            (self.tried, self.caught) = (0, 0);
        }
        &self.passed_on
    }

    /// The keys that it holds, and the rows of each. A key may come more than once.
    pub fn held(&self) -> impl Iterator<Item = (K, u64)> {
        self.slots.iter().copied().filter(|(_, rows)| *rows > 0)
    }

    pub fn clear(&mut self) {
        self.slots.clear();
    }
}
