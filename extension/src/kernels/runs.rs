//! Counts keys that come in order by comparing neighbours. The keys are kept too, in case later
//! ones break the order.

use super::budget::Budget;
use super::packed::Packed;
use super::simd::vectorised;
use super::{Counts, Key};
use crate::Result;

pub struct Runs {
    pub keys: Packed,
    /// The first and last key of each batch, which other batches may hold too, and the rows of
    /// each.
    ends: Vec<[(i64, usize); 2]>,
    /// The counts of the keys strictly between each batch's first and last.
    inner: Counts,
    /// Examples are the lowest hashes, so that they come from the whole range.
    highest_example: u64,
    examples: usize,
}

impl Runs {
    pub fn new(budget: &'static Budget, examples: usize) -> Self {
        Self {
            keys: Packed::new(budget),
            ends: Vec::new(),
            inner: Counts::default(),
            highest_example: u64::MAX,
            examples,
        }
    }

    /// Takes the keys, unless they are out of order.
    pub fn push(&mut self, keys: &[i64]) -> Result<bool> {
        let (Some(&first), Some(&last)) = (keys.first(), keys.last()) else {
            return Ok(true);
        };
        let has_repeats = any_pair(keys, |key, next| key >= next);
        if has_repeats && any_pair(keys, |key, next| key > next) {
            return Ok(false);
        }
        let start = keys.iter().take_while(|key| **key == first).count();
        let end = keys.len()
            - keys[start..]
                .iter()
                .rev()
                .take_while(|key| **key == last)
                .count();
        self.ends.push([(first, start), (last, keys.len() - end)]);
        if has_repeats {
            self.count_repeats(&keys[start..end]);
        } else {
            self.inner.distinct += (end - start) as u64;
        }
        self.keys.push(keys).map(|()| true)
    }

    fn count_repeats(&mut self, keys: &[i64]) {
        let (mut surplus, mut follows_repeat) = (0, false);
        for (&key, &next) in keys.iter().zip(keys.iter().skip(1)) {
            let is_second = (key == next) & !follows_repeat;
            follows_repeat = key == next;
            surplus += u64::from(follows_repeat);
            self.inner.repeated_keys += u64::from(is_second);
            if is_second & (key.hash() <= self.highest_example) {
                self.inner.examples.push(key.hash());
            }
        }
        self.inner.distinct += keys.len() as u64 - surplus;
        if self.inner.examples.len() > 2 * self.examples {
            self.highest_example = *self.inner.examples.select_nth_unstable(self.examples).1;
            self.inner.examples.truncate(self.examples);
        }
    }

    /// Every count except that of the rows, or `None` if some batches overlap by more than an end.
    pub fn count_together(parts: &[&Self]) -> Option<Counts> {
        let mut ends: Vec<_> = parts.iter().flat_map(|part| &part.ends).copied().collect();
        ends.sort_unstable_by_key(|[first, last]| (first.0, last.0));
        let ends =
            Some(ends.as_flattened()).filter(|ends| ends.is_sorted_by_key(|(key, _)| key))?;
        let of_end = |same: &[(i64, usize)]| {
            let is_repeated = same.iter().map(|(_, rows)| rows).sum::<usize>() > 1;
            let examples = is_repeated.then(|| same[0].0.hash()).into_iter().collect();
            Counts {
                rows: 0,
                distinct: 1,
                repeated_keys: is_repeated.into(),
                examples,
            }
        };
        let inner = parts.iter().map(|part| part.inner.clone());
        inner
            .chain(ends.chunk_by(|end, next| end.0 == next.0).map(of_end))
            .reduce(|all, more| all + more)
    }
}

/// This has no early exit, so that the compiler can compare many pairs at once.
fn any_pair(keys: &[i64], holds: impl Fn(i64, i64) -> bool) -> bool {
    vectorised(
        #[inline(always)]
        || {
            keys.iter()
                .zip(&keys[1..])
                .fold(0, |any, (&key, &next)| any | -i64::from(holds(key, next)))
                != 0
        },
    )
}
