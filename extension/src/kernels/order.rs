//! Gaps and overlaps, found in one walk over sorted records. A record is its group's words and then its values.

use super::budget::Budget;
use super::sorter::{Record, Sorter};
use crate::Result;

/// Keeps the order of signed values.
fn unsigned(value: i64) -> u64 {
    (value ^ i64::MIN) as u64
}

fn record<const N: usize>(group: &[u64], values: &[u64]) -> Record<N> {
    let in_group = N - values.len();
    std::array::from_fn(|at| if at < in_group { group[at] } else { values[at - in_group] })
}

/// `N` is one more than the words of a group.
pub struct Gaps<const N: usize> {
    sorter: Sorter<N>,
    batch: Vec<Record<N>>,
}

impl<const N: usize> Gaps<N> {
    pub fn new(budget: &'static Budget) -> Self {
        Self { sorter: Sorter::new(budget), batch: Vec::new() }
    }

    pub fn push<'a>(&mut self, rows: impl Iterator<Item = (&'a [u64], i64)>) -> Result<()> {
        self.batch.clear();
        self.batch.extend(rows.map(|(group, value)| record(group, &[unsigned(value)])));
        self.sorter.push(&self.batch)
    }

    /// How many distinct values are not `step` above the one before them in their group.
    pub fn finish(parts: &mut [&mut Self], step: u64) -> Result<u64> {
        let (mut gaps, mut before) = (0, None::<Record<N>>);
        Sorter::visit(&mut parts.iter_mut().map(|part| &mut part.sorter).collect::<Vec<_>>(), |records| {
            let is_gap = |before: &Record<N>, record: &Record<N>| {
                before[..N - 1] == record[..N - 1] && record[N - 1].wrapping_sub(before[N - 1]) != step
            };
            gaps += u64::from(before.zip(records.first()).is_some_and(|(before, first)| is_gap(&before, first)));
            gaps += records.windows(2).filter(|pair| is_gap(&pair[0], &pair[1])).count() as u64;
            before = records.last().copied().or(before);
        })?;
        Ok(gaps)
    }
}

/// `N` is two more than the words of a group.
pub struct Overlaps<const N: usize> {
    sorter: Sorter<N>,
    batch: Vec<Record<N>>,
    reversed: u64,
}

impl<const N: usize> Overlaps<N> {
    pub fn new(budget: &'static Budget) -> Self {
        Self { sorter: Sorter::new(budget), batch: Vec::new(), reversed: 0 }
    }

    /// Each row is a group, a start, and an end unless the interval is open.
    pub fn push<'a>(&mut self, rows: impl Iterator<Item = (&'a [u64], i64, Option<i64>)>) -> Result<()> {
        self.batch.clear();
        for (group, start, end) in rows {
            // An interval is kept by its last point, which leaves the highest value free to mean "open".
            match end {
                Some(end) if end <= start => self.reversed += u64::from(end < start),
                _ => self.batch.push(record(group, &[unsigned(start), end.map_or(u64::MAX, |end| unsigned(end) - 1)])),
            }
        }
        self.sorter.push(&self.batch)
    }

    /// How many intervals are reversed, or start before an earlier one of their group has ended.
    pub fn finish(parts: &mut [&mut Self]) -> Result<u64> {
        let mut violations = parts.iter().map(|part| part.reversed).sum::<u64>();
        let mut furthest = None::<Record<N>>;
        let repeats =
            Sorter::visit(&mut parts.iter_mut().map(|part| &mut part.sorter).collect::<Vec<_>>(), |records| {
                for record in records {
                    match &mut furthest {
                        Some(furthest) if furthest[..N - 2] == record[..N - 2] => {
                            violations += u64::from(record[N - 2] <= furthest[N - 1]);
                            furthest[N - 1] = furthest[N - 1].max(record[N - 1]);
                        }
                        _ => furthest = Some(*record),
                    }
                }
            })?;
        Ok(violations + repeats)
    }
}
