//! Counts integer keys in a bitmap while they are dense, as runs while they are sorted, and
//! otherwise in partitions.

use super::bitmap::{self, Bitmap, Words};
use super::budget::Budget;
use super::runs::Runs;
use super::{Counter, Counts, parallel};
use crate::Result;

/// Keys are buffered until there are enough to tell how dense they are. Their density is tested
/// again each time that their number doubles.
const FIRST_LOOK: usize = 1 << 12;
const LAST_LOOK: usize = 1 << 18;
const BATCH: usize = 2048;

enum Keys {
    Waiting(Vec<i64>),
    Dense(Bitmap),
    Sorted(Box<Runs>),
    /// Hash-partitioned, in the `counter` field.
    Scattered,
}

pub struct IntegerCounter {
    budget: &'static Budget,
    rows: u64,
    keys: Keys,
    counter: Counter<i64>,
    examples: usize,
}

impl IntegerCounter {
    /// `examples` is how many repeated keys it must be able to name.
    pub fn new(budget: &'static Budget, examples: usize) -> Self {
        Self {
            budget,
            rows: 0,
            keys: Keys::Waiting(Vec::new()),
            counter: Counter::new(budget, examples),
            examples,
        }
    }

    pub fn push(&mut self, keys: &[i64]) -> Result<()> {
        self.rows += keys.len() as u64;
        self.add(keys)
    }

    fn add(&mut self, keys: &[i64]) -> Result<()> {
        match &mut self.keys {
            Keys::Scattered => self.counter.push(keys),
            Keys::Sorted(runs) => {
                let is_in_order = runs.push(keys)?;
                if is_in_order {
                    Ok(())
                } else {
                    self.scatter()?.push(keys)
                }
            }
            Keys::Dense(bitmap) => match bitmap.insert(keys) {
                [] => Ok(()),
                outside => self.widen_for(outside),
            },
            Keys::Waiting(waiting) => {
                let looked_at = waiting.len().max(FIRST_LOOK - 1).ilog2();
                waiting.extend_from_slice(keys);
                if waiting.len().max(1).ilog2() > looked_at {
                    self.look()
                } else {
                    Ok(())
                }
            }
        }
    }

    fn look(&mut self) -> Result<()> {
        let Keys::Waiting(waiting) = &self.keys else {
            return Ok(());
        };
        let Some(words) = bitmap::words_of(waiting) else {
            return Ok(());
        };
        // Keys that come in order already show how far apart they are.
        let is_spread = bitmap::length(&words) > self.rows / 2 && waiting.is_sorted();
        if !is_spread && let Some(mut bitmap) = self.bitmap_for(&words) {
            bitmap.insert(waiting);
            self.keys = Keys::Dense(bitmap);
        } else if is_spread
            || waiting.len() >= LAST_LOOK
            || bitmap::length(&words) > bitmap::worthwhile_words(LAST_LOOK as u64)
        {
            self.make_sparse()?;
        }
        Ok(())
    }

    /// A bitmap for `words`, if they are dense enough. It has room to spare on each side where the
    /// keys have outgrown the last one, so that it is seldom copied.
    fn bitmap_for(&self, words: &Words) -> Option<Bitmap> {
        let length = bitmap::length(words);
        let spare = bitmap::worthwhile_words(self.rows).checked_sub(length)?;
        let room = |outgrown: bool| {
            64 + if outgrown {
                spare.clamp(
                    length / 4,
                    if length < 1 << 19 {
                        (length * 16).min(1 << 19)
                    } else {
                        length
                    },
                )
            } else {
                length / 64
            } as i64
        };
        let old = if let Keys::Dense(old) = &self.keys {
            old.words()
        } else {
            words.clone()
        };
        let (below, above) = (
            room(words.start() < old.start()),
            room(words.end() > old.end()),
        );
        Bitmap::new(&(words.start() - below..=words.end() + above), self.budget)
    }

    fn widen_for(&mut self, keys: &[i64]) -> Result<()> {
        if let Keys::Dense(old) = &self.keys
            && let Some(words) =
                bitmap::spanning(old.filled_words().into_iter().chain(bitmap::words_of(keys)))
            && let Some(mut wider) = self.bitmap_for(&words)
        {
            wider.copy_from(old);
            wider.insert(keys);
            self.keys = Keys::Dense(wider);
            return Ok(());
        }
        self.make_sparse()?;
        self.add(keys)
    }

    /// Gives up on a bitmap.
    fn make_sparse(&mut self) -> Result<()> {
        match std::mem::replace(
            &mut self.keys,
            Keys::Sorted(Box::new(Runs::new(self.budget, self.examples))),
        ) {
            Keys::Waiting(waiting) => waiting.chunks(BATCH).try_for_each(|keys| self.add(keys))?,
            Keys::Dense(bitmap) => {
                let mut keys = bitmap.keys().peekable();
                while keys.peek().is_some() {
                    self.add(&keys.by_ref().take(BATCH).collect::<Vec<_>>())?;
                }
            }
            sparse => self.keys = sparse,
        }
        Ok(())
    }

    /// Gives up on the order of sparse keys.
    fn scatter(&mut self) -> Result<&mut Counter<i64>> {
        if let Keys::Sorted(mut runs) = std::mem::replace(&mut self.keys, Keys::Scattered) {
            runs.keys.drain(|keys| self.counter.push(keys))?;
        }
        Ok(&mut self.counter)
    }

    pub fn finish(parts: &mut [&mut Self]) -> Result<Counts> {
        let rows = parts.iter().map(|part| part.rows).sum();
        let counts = match Self::count_dense(parts, rows) {
            Some(counts) => counts,
            None if rows == 0 => Counts::default(),
            None => Self::count_sparse(parts, rows)?,
        };
        // A bitmap hands over no more than two rows of a key, so any later total is too low.
        Ok(Counts { rows, ..counts })
    }

    fn count_sparse(parts: &mut [&mut Self], rows: u64) -> Result<Counts> {
        let threads = if rows < LAST_LOOK as u64 {
            1
        } else {
            parts[0].budget.threads
        };
        parallel::each(threads, parts.iter_mut(), |(): &mut (), part| {
            part.make_sparse()
        })?;
        let runs = parts.iter().map(|part| {
            if let Keys::Sorted(runs) = &part.keys {
                Some(&**runs)
            } else {
                None
            }
        });
        if let Some(counts) = runs
            .collect::<Option<Vec<_>>>()
            .and_then(|runs| Runs::count_together(&runs))
        {
            return Ok(counts);
        }
        parallel::each(threads, parts.iter_mut(), |(): &mut (), part| {
            part.scatter().map(drop)
        })?;
        Counter::finish(
            &mut parts
                .iter_mut()
                .map(|part| &mut part.counter)
                .collect::<Vec<_>>(),
        )
    }

    /// `None` unless the keys of all parts are dense together.
    fn count_dense(parts: &[&mut Self], rows: u64) -> Option<Counts> {
        let words_of = |part: &&mut Self| match &part.keys {
            Keys::Waiting(waiting) => Some(bitmap::words_of(waiting)),
            Keys::Dense(bitmap) => Some(bitmap.filled_words()),
            Keys::Sorted(_) | Keys::Scattered => None,
        };
        let words = bitmap::spanning(
            parts
                .iter()
                .map(words_of)
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten(),
        )?;
        if bitmap::length(&words) > bitmap::worthwhile_words(rows) {
            return None;
        }
        let (mut late, mut bitmaps) = (None, Vec::new());
        for part in parts {
            match &part.keys {
                Keys::Dense(bitmap) => bitmaps.push(bitmap),
                Keys::Waiting(waiting) if !waiting.is_empty() => {
                    late = late.or_else(|| Bitmap::new(&words, part.budget));
                    late.as_mut()?.insert(waiting);
                }
                _ => {}
            }
        }
        bitmaps.extend(&late);
        Some(Bitmap::count_together(&bitmaps, words, parts[0].examples))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use super::*;

    const ROWS: i64 = 300_000;

    /// Counts the keys, asserts that the counts are right, and returns the forms that the counter
    /// kept them in.
    fn path_of(key: fn(i64) -> i64) -> Vec<&'static str> {
        let keys: Vec<i64> = (0..ROWS).map(key).collect();
        let mut counter = IntegerCounter::new(Budget::shared(usize::MAX, 1, None), ROWS as usize);
        let mut path = Vec::new();
        for batch in keys.chunks(BATCH) {
            counter.push(batch).unwrap();
            path.push(match counter.keys {
                Keys::Waiting(_) => continue,
                Keys::Dense(_) => "dense",
                Keys::Sorted(_) => "sorted",
                Keys::Scattered => "scattered",
            });
        }
        path.dedup();

        let mut rows_of = HashMap::<i64, u64>::new();
        for key in keys {
            *rows_of.entry(key).or_default() += 1;
        }
        let counts = IntegerCounter::finish(&mut [&mut counter]).unwrap();
        let repeated = rows_of.values().filter(|rows| **rows > 1).count();
        assert_eq!(counts.distinct, rows_of.len() as u64);
        assert_eq!(counts.repeated_keys, repeated as u64);
        let repeated = rows_of.iter().filter(|(_, rows)| **rows > 1);
        assert!(
            HashSet::<u64>::from_iter(counts.examples)
                == repeated
                    .map(|(key, _)| crate::kernels::Key::hash(*key))
                    .collect()
        );
        path
    }

    fn random(row: i64) -> i64 {
        crate::kernels::Key::hash(row) as i64
    }

    #[test]
    fn each_kind_of_input_takes_its_own_path() {
        assert_eq!(path_of(|row| row / 3), ["dense"]);
        assert_eq!(path_of(|row| row / 3 * 100_000), ["sorted"]);
        assert_eq!(path_of(|row| random(row % 200_000)), ["scattered"]);
    }

    #[test]
    fn a_switch_of_path_keeps_the_earlier_keys() {
        assert_eq!(
            path_of(|row| if row < 100_000 { row / 2 } else { row << 30 }),
            ["dense", "sorted"]
        );
        assert_eq!(
            path_of(|row| if row < 100_000 { row / 2 } else { random(row) }),
            ["dense", "scattered"]
        );
        assert_eq!(
            path_of(|row| row % 200_000 * 100_000),
            ["sorted", "scattered"]
        );
    }
}
