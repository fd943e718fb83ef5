//! Dense integer keys: one bit for "seen" and one for "seen again".

use std::ops::RangeInclusive;

use super::Counts;
use super::budget::Budget;
use super::buffer::Buffer;

/// The 64-bit words that hold a range of keys. Working in words keeps every sum far from overflow.
pub type Words = RangeInclusive<i64>;

pub fn words_of(keys: &[i64]) -> Option<Words> {
    let (least, most) = keys.iter().fold((i64::MAX, i64::MIN), |(least, most), &key| (least.min(key), most.max(key)));
    (!keys.is_empty()).then_some(least >> 6..=most >> 6)
}

pub fn spanning(ranges: impl IntoIterator<Item = Words>) -> Option<Words> {
    ranges.into_iter().reduce(|a, b| *a.start().min(b.start())..=*a.end().max(b.end()))
}

pub fn length(words: &Words) -> u64 {
    words.end().abs_diff(*words.start()) + 1
}

/// The most words that a bitmap is worth for this many rows. Early rows get more room than they need, because shuffled
/// ids span their whole range from the start.
pub fn worthwhile_words(rows: u64) -> u64 {
    (rows * 16).min(1 << 22).max(rows / 2)
}

pub struct Bitmap {
    first_word: i64,
    seen: Buffer,
    again: Buffer,
    has_repeats: bool,
    /// Whether the last keys were such a mix of new and repeated that a branch on it would be guessed wrongly.
    is_mixed: bool,
}

impl Bitmap {
    pub fn new(words: &Words, budget: &'static Budget) -> Option<Self> {
        let plane = || Buffer::zeroed(usize::try_from(length(words)).ok()?.checked_mul(8)?, budget);
        Some(Self { first_word: *words.start(), seen: plane()?, again: plane()?, has_repeats: false, is_mixed: false })
    }

    pub fn words(&self) -> Words {
        self.first_word..=self.first_word + self.seen.items::<u64>().len() as i64 - 1
    }

    /// Adds keys up to the first that is out of range, and returns the rest.
    pub fn insert<'a>(&mut self, keys: &'a [i64]) -> &'a [i64] {
        if self.insert_run(keys) {
            return &[];
        }
        let (done, repeats) =
            if self.is_mixed { self.insert_each::<true>(keys) } else { self.insert_each::<false>(keys) };
        self.has_repeats |= repeats > 0;
        self.is_mixed = repeats > done / 16 && repeats < done - done / 16;
        &keys[done..]
    }

    fn insert_each<const MIXED: bool>(&mut self, keys: &[i64]) -> (usize, usize) {
        let (first_word, seen) = (self.first_word, self.seen.items_mut::<u64>());
        let again = &mut self.again.items_mut::<u64>()[..seen.len()];
        let mut repeats = 0;
        for (done, &key) in keys.iter().enumerate() {
            let (at, bit) = (((key >> 6) - first_word) as usize, 1 << (key & 63));
            let Some(word) = seen.get_mut(at) else { return (done, repeats) };
            let repeat = *word & bit;
            if MIXED {
                repeats += usize::from(repeat != 0);
                again[at] |= repeat;
                *word |= bit;
            } else if repeat == 0 {
                *word |= bit;
            } else {
                repeats += 1;
                if again[at] & bit == 0 {
                    again[at] |= bit;
                }
            }
        }
        (keys.len(), repeats)
    }

    /// Sets a word at a time, if the keys count up by one.
    fn insert_run(&mut self, keys: &[i64]) -> bool {
        let (Some(&first), Some(&last)) = (keys.first(), keys.last()) else { return true };
        let words = self.words();
        let is_run = last.checked_sub(first) == Some(keys.len() as i64 - 1)
            && words.contains(&(first >> 6))
            && words.contains(&(last >> 6))
            && keys.iter().zip(&keys[1..]).fold(0, |odd, (key, next)| odd | (next.wrapping_sub(*key) ^ 1)) == 0;
        if is_run {
            for word in first >> 6..=last >> 6 {
                let from = if word == first >> 6 { first & 63 } else { 0 };
                let to = if word == last >> 6 { last & 63 } else { 63 };
                self.add_word((word - self.first_word) as usize, (u64::MAX << from) & (u64::MAX >> (63 - to)), 0);
            }
        }
        is_run
    }

    #[inline]
    fn add_word(&mut self, at: usize, seen: u64, again: u64) {
        let own = &mut self.seen.items_mut::<u64>()[at];
        let again = again | (*own & seen);
        *own |= seen;
        if again != 0 {
            self.again.items_mut::<u64>()[at] |= again;
            self.has_repeats = true;
        }
    }

    /// Each word that holds a key: its number, and its two planes. An unused second plane is never paged in.
    fn filled(&self) -> impl Iterator<Item = (i64, u64, u64)> {
        let (seen, again) = (self.seen.items::<u64>(), self.again.items::<u64>());
        let filled = seen.iter().enumerate().filter(|(_, word)| **word != 0);
        filled.map(move |(at, &word)| (self.first_word + at as i64, word, if self.has_repeats { again[at] } else { 0 }))
    }

    /// The words from the first key to the last.
    pub fn filled_words(&self) -> Option<Words> {
        let seen = self.seen.items::<u64>();
        let (first, last) = (seen.iter().position(|word| *word != 0)?, seen.iter().rposition(|word| *word != 0)?);
        Some(self.first_word + first as i64..=self.first_word + last as i64)
    }

    /// Adds all keys of `other`, which must be in range.
    pub fn absorb(&mut self, other: &Self) {
        other.filled().for_each(|(word, seen, again)| self.add_word((word - self.first_word) as usize, seen, again));
    }

    pub fn counts(&self, rows: u64) -> Counts {
        let count = |(distinct, repeated), (_, seen, again): (i64, u64, u64)| {
            (distinct + u64::from(seen.count_ones()), repeated + u64::from(again.count_ones()))
        };
        let (distinct, repeated_keys) = self.filled().fold((0, 0), count);
        Counts { rows, distinct, repeated_keys }
    }

    /// Every key in order, twice if it was repeated.
    pub fn keys(&self) -> impl Iterator<Item = i64> {
        self.filled().flat_map(|(word, seen, again)| {
            (0..64).flat_map(move |bit| {
                std::iter::repeat_n(word << 6 | bit, ((seen >> bit & 1) + (again >> bit & 1)) as usize)
            })
        })
    }

    pub fn count_missing(&self, keys: impl Iterator<Item = i64>) -> u64 {
        let seen = self.seen.items::<u64>();
        let word = |key: i64| seen.get(((key >> 6) - self.first_word) as usize).copied().unwrap_or(0);
        keys.map(|key| !(word(key) >> (key & 63)) & 1).sum()
    }
}
