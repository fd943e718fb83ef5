//! A table that counts frequent keys in place, so that few distinct values, or one that is in most
//! rows, cost neither memory nor a lopsided partition.

use super::Key;
use super::budget::{Budget, Reservation};

/// The table starts small enough for the nearest caches, and grows while it is crowded and many
/// keys repeat.
const FIRST_SLOT_BITS: u32 = 14;
const LAST_SLOT_BITS: u32 = 19;
/// The table is tried for twice as many keys as it has slots, and skipped for this many times as
/// long if it caught few.
const REST: usize = 32;

pub struct Frequent<K> {
    budget: &'static Budget,
    slot_bits: u32,
    slots: Vec<(K, u64)>,
    /// What smaller tables held, and what was counted elsewhere.
    retired: Vec<(K, u64)>,
    reservations: Vec<Reservation>,
    passed_on: Vec<K>,
    trial: Trial,
    resting_for: usize,
}

#[derive(Default)]
struct Trial {
    keys: usize,
    /// Keys that the table had already.
    caught: usize,
    /// Keys that were not in the first slot that they may take.
    displaced: usize,
}

impl<K: Key> Frequent<K> {
    pub fn new(budget: &'static Budget) -> Self {
        Self {
            budget,
            slot_bits: FIRST_SLOT_BITS,
            slots: Vec::new(),
            retired: Vec::new(),
            reservations: Vec::new(),
            passed_on: Vec::new(),
            trial: Trial::default(),
            // A small input never pays for the table.
            resting_for: 1 << (FIRST_SLOT_BITS - 1),
        }
    }

    /// Takes in `keys`, and returns those that the caller must keep: each stands for one row.
    pub fn filter<'a>(&'a mut self, keys: &'a [K]) -> &'a [K] {
        if self.resting_for > 0 {
            self.resting_for = self.resting_for.saturating_sub(keys.len());
            return keys;
        }
        self.slots
            .resize((1 << self.slot_bits) + 1, (K::zeroed(), 0));
        self.passed_on.clear();
        let (slots, shift) = (self.slots.as_mut_slice(), 64 - self.slot_bits);
        let place = |key: K| (key.quick_hash() >> shift) as usize;
        if self.slot_bits > FIRST_SLOT_BITS {
            // With no branch between them, these reads fetch their slots side by side.
            std::hint::black_box(keys.iter().fold(0, |any, &key| any | slots[place(key)].1));
        }
        let (mut displaced, mut new) = (0, 0);
        for &key in keys {
            let Some([first, second]) = slots[place(key)..].first_chunk_mut() else {
                continue;
            };
            if first.0 == key {
                first.1 += 1;
                continue;
            }
            displaced += 1;
            if second.0 == key {
                second.1 += 1;
                continue;
            }
            new += 1;
            let slot = if first.1 <= second.1 { first } else { second };
            match slot.1 {
                0 => *slot = (key, 1),
                1 => self.passed_on.push(std::mem::replace(&mut slot.0, key)),
                _ => self.passed_on.push(key),
            }
        }
        self.trial.keys += keys.len();
        self.trial.caught += keys.len() - new;
        self.trial.displaced += displaced;
        if self.trial.keys >= 2 << self.slot_bits {
            self.judge_trial();
        }
        &self.passed_on
    }

    /// Takes in a key whose rows are counted already.
    pub fn hold(&mut self, key: K, rows: u64) {
        self.retired.push((key, rows));
    }

    fn judge_trial(&mut self) {
        let Trial {
            keys,
            caught,
            displaced,
        } = std::mem::take(&mut self.trial);
        let slot_bits = LAST_SLOT_BITS.min(self.slot_bits + 3);
        if slot_bits > self.slot_bits
            && caught > keys / 16
            && displaced > keys / 8
            && self.slots.iter().filter(|(_, rows)| *rows > 1).count() > self.slots.len() / 32
            && let Some(reservation) = self.budget.reserve(size_of::<(K, u64)>() << slot_bits)
        {
            self.retired.extend(
                std::mem::take(&mut self.slots)
                    .into_iter()
                    .filter(|(_, rows)| *rows > 0),
            );
            self.reservations.push(reservation);
            self.slot_bits = slot_bits;
        } else if caught < keys / 4 {
            self.resting_for = keys * REST;
        }
    }

    /// The keys that it holds, and the rows of each. A key may come more than once.
    pub fn held(&self) -> impl Iterator<Item = (K, u64)> {
        self.slots
            .iter()
            .chain(&self.retired)
            .copied()
            .filter(|(_, rows)| *rows > 0)
    }
}
