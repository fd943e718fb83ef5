//! Dense integer keys: one bit for "seen" and one for "seen again".

use std::ops::RangeInclusive;

use super::budget::Budget;
use super::buffer::Buffer;
use super::simd::vectorised;
use super::{Counts, Key};

/// The 64-bit words that hold a range of keys. Working in words keeps every sum far from overflow.
pub type Words = RangeInclusive<i64>;

pub fn words_of(keys: &[i64]) -> Option<Words> {
    let (least, most) = keys
        .iter()
        .fold((i64::MAX, i64::MIN), |(least, most), &key| {
            (least.min(key), most.max(key))
        });
    (!keys.is_empty()).then_some(least >> 6..=most >> 6)
}

pub fn spanning(ranges: impl IntoIterator<Item = Words>) -> Option<Words> {
    ranges
        .into_iter()
        .reduce(|a, b| *a.start().min(b.start())..=*a.end().max(b.end()))
}

pub fn length(words: &Words) -> u64 {
    words.end().abs_diff(*words.start()) + 1
}

/// The most words that a bitmap is worth for this many rows. Early rows get more room than they
/// need, because shuffled ids span their whole range from the start.
pub fn worthwhile_words(rows: u64) -> u64 {
    (rows * 16).min(1 << 22).max(rows / 2)
}

pub struct Bitmap {
    first_word: i64,
    seen: Buffer,
    again: Buffer,
    has_repeats: bool,
    recent: Repeats,
}

/// How much of the last batch was repeats, which picks the loop for the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeats {
    /// Few keys or most keys repeat, so the processor predicts a branch on it well.
    Predictable,
    Mixed,
    All,
}

impl Bitmap {
    pub fn new(words: &Words, budget: &'static Budget) -> Option<Self> {
        let plane = || Buffer::zeroed(usize::try_from(length(words)).ok()?.checked_mul(8)?, budget);
        Some(Self {
            first_word: *words.start(),
            seen: plane()?,
            again: plane()?,
            has_repeats: false,
            recent: Repeats::Predictable,
        })
    }

    pub fn words(&self) -> Words {
        self.first_word..=self.first_word + self.seen.items::<u64>().len() as i64 - 1
    }

    /// Adds keys up to the first that is out of range, and returns the rest.
    pub fn insert<'a>(&mut self, keys: &'a [i64]) -> &'a [i64] {
        vectorised(
            #[inline(always)]
            || self.insert_batch(keys),
        )
    }

    #[inline(always)]
    fn insert_batch<'a>(&mut self, keys: &'a [i64]) -> &'a [i64] {
        if self.insert_run(keys)
            || self.recent == Repeats::All && self.count_in(&self.again, keys) == keys.len() as u64
        {
            return &[];
        }
        let (done, repeats) = if self.recent == Repeats::Mixed {
            self.insert_each::<true>(keys)
        } else {
            self.insert_each::<false>(keys)
        };
        self.has_repeats |= repeats > 0;
        self.recent = match repeats {
            _ if repeats == done && self.has_repeats => Repeats::All,
            _ if repeats > done / 16 && repeats < done - done / 16 => Repeats::Mixed,
            _ => Repeats::Predictable,
        };
        &keys[done..]
    }

    #[inline(always)]
    fn insert_each<const MIXED: bool>(&mut self, keys: &[i64]) -> (usize, usize) {
        let (first_word, seen) = (self.first_word, self.seen.items_mut::<u64>());
        let again = &mut self.again.items_mut::<u64>()[..seen.len()];
        let mut repeats = 0;
        for (done, &key) in keys.iter().enumerate() {
            let (at, bit) = (((key >> 6) - first_word) as usize, 1 << (key & 63));
            let Some(word) = seen.get_mut(at) else {
                return (done, repeats);
            };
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

    /// Takes a short cut if the keys are all equal, or count up by one.
    #[inline(always)]
    fn insert_run(&mut self, keys: &[i64]) -> bool {
        let (Some(&first), Some(&last)) = (keys.first(), keys.last()) else {
            return true;
        };
        if first == last
            && keys.len() > 2
            && keys.iter().fold(0, |odd, key| odd | (key ^ first)) == 0
        {
            return self.insert(&[first, first]).is_empty();
        }
        let words = self.words();
        let is_run = last.checked_sub(first) == Some(keys.len() as i64 - 1)
            && words.contains(&(first >> 6))
            && words.contains(&(last >> 6))
            && keys
                .iter()
                .zip(&keys[1..])
                .fold(0, |odd, (key, next)| odd | (next.wrapping_sub(*key) ^ 1))
                == 0;
        if is_run {
            let range = ((first >> 6) - self.first_word) as usize
                ..=((last >> 6) - self.first_word) as usize;
            let (seen, again) = (
                &mut self.seen.items_mut::<u64>()[range.clone()],
                &mut self.again.items_mut::<u64>()[range],
            );
            let end = seen.len() - 1;
            for (at, word) in seen.iter_mut().enumerate() {
                let (from, to) = (
                    if at == 0 { first & 63 } else { 0 },
                    if at == end { last & 63 } else { 63 },
                );
                let bits = (u64::MAX << from) & (u64::MAX >> (63 - to));
                if *word & bits != 0 {
                    again[at] |= *word & bits;
                    self.has_repeats = true;
                }
                *word |= bits;
            }
        }
        is_run
    }

    /// Each word that holds a key: its number, and its two planes. An unused second plane is never
    /// paged in.
    fn filled(&self) -> impl Iterator<Item = (i64, u64, u64)> {
        let (seen, again) = (self.seen.items::<u64>(), self.again.items::<u64>());
        let filled = seen.iter().enumerate().filter(|(_, word)| **word != 0);
        filled.map(move |(at, &word)| {
            (
                self.first_word + at as i64,
                word,
                if self.has_repeats { again[at] } else { 0 },
            )
        })
    }

    /// The words from the first key to the last.
    pub fn filled_words(&self) -> Option<Words> {
        let seen = self.seen.items::<u64>();
        let (first, last) = (
            seen.iter().position(|word| *word != 0)?,
            seen.iter().rposition(|word| *word != 0)?,
        );
        Some(self.first_word + first as i64..=self.first_word + last as i64)
    }

    /// The part of each plane that lies in `words`, and where in `words` it starts. An unused
    /// second plane is left out.
    fn planes_in(&self, words: &Words) -> Option<(usize, &[u64], &[u64])> {
        let (start, end) = (
            self.first_word.max(*words.start()),
            *self.words().end().min(words.end()),
        );
        let own = (start <= end)
            .then(|| (start - self.first_word) as usize..=(end - self.first_word) as usize)?;
        let again = if self.has_repeats {
            &self.again.items()[own.clone()]
        } else {
            &[]
        };
        Some((
            (start - words.start()) as usize,
            &self.seen.items()[own],
            again,
        ))
    }

    /// Takes over the keys of a narrower bitmap, while this one is still empty.
    pub fn copy_from(&mut self, other: &Self) {
        if let Some((at, seen, again)) = other.planes_in(&self.words()) {
            self.seen.items_mut()[at..][..seen.len()].copy_from_slice(seen);
            self.again.items_mut()[at..][..again.len()].copy_from_slice(again);
            self.has_repeats = other.has_repeats;
        }
    }

    /// Counts the keys that the bitmaps hold between them in `words`, a cache-sized stripe at a
    /// time.
    pub fn count_together(bitmaps: &[&Self], words: Words, examples: usize) -> Counts {
        const STRIPE: usize = 1024;
        let (mut counts, last) = (Counts::default(), *words.end());
        let (mut passed, mut stride) = (0_u64, 1);
        let ones = |plane: &[u64]| {
            vectorised(|| {
                plane
                    .iter()
                    .map(|word| u64::from(word.count_ones()))
                    .sum::<u64>()
            })
        };
        for start in words.step_by(STRIPE) {
            let stripe = start..=last.min(start + STRIPE as i64 - 1);
            let planes = || {
                bitmaps
                    .iter()
                    .filter_map(|bitmap| bitmap.planes_in(&stripe))
            };
            let mut filled = planes()
                .map(|(_, seen, again)| (ones(seen), again))
                .filter(|(keys, _)| *keys > 0);
            // Sorted keys leave most stripes to one thread, and so need no merging.
            if let (keys, []) = filled.next().unwrap_or_default()
                && filled.next().is_none()
            {
                counts.distinct += keys;
                continue;
            }
            let [mut all_seen, mut all_again] = [[0_u64; STRIPE]; 2];
            for (at, seen, again) in planes() {
                for ((all_seen, all_again), seen) in all_seen[at..]
                    .iter_mut()
                    .zip(&mut all_again[at..])
                    .zip(seen)
                {
                    *all_again |= *all_seen & seen;
                    *all_seen |= seen;
                }
                all_again[at..]
                    .iter_mut()
                    .zip(again)
                    .for_each(|(all_again, again)| *all_again |= again);
            }
            counts.distinct += ones(&all_seen);
            counts.repeated_keys += ones(&all_again);
            // The stride doubles whenever there are enough, so that the examples come from the
            // whole range.
            for (word, &again) in stripe.zip(&all_again).filter(|(_, again)| **again != 0) {
                let keys = (0..64)
                    .filter(|bit| again >> bit & 1 == 1)
                    .map(|bit| (word << 6 | bit).hash());
                let wanted = if stride == 1 {
                    64
                } else {
                    usize::from(passed & (stride - 1) == 0)
                };
                counts.examples.extend(keys.take(wanted));
                passed += 1;
                if counts.examples.len() >= 2 * examples {
                    counts.examples = counts.examples.iter().copied().step_by(2).collect();
                    stride *= 2;
                }
            }
        }
        counts
    }

    /// Every key in order, twice if it was repeated.
    pub fn keys(&self) -> impl Iterator<Item = i64> {
        self.filled().flat_map(|(word, seen, again)| {
            (0..64).flat_map(move |bit| {
                std::iter::repeat_n(
                    word << 6 | bit,
                    ((seen >> bit & 1) + (again >> bit & 1)) as usize,
                )
            })
        })
    }

    pub fn count_missing(&self, keys: &[i64]) -> u64 {
        keys.len() as u64
            - vectorised(
                #[inline(always)]
                || self.count_in(&self.seen, keys),
            )
    }

    #[inline(always)]
    fn count_in(&self, plane: &Buffer, keys: &[i64]) -> u64 {
        let (words, first_word) = (plane.items::<u64>(), self.first_word);
        keys.iter()
            .map(|key| {
                words
                    .get(((key >> 6) - first_word) as usize)
                    .map_or(0, |word| word >> (key & 63) & 1)
            })
            .sum()
    }
}
