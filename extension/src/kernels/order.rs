//! Gaps and overlaps, found in one walk over sorted records. A record is its group's words and then
//! its values.

use super::budget::Budget;
use super::first_violations::FirstViolations;
use super::radix::Record;
use super::sorter::{Sorter, Walk};
use crate::Result;

/// Keeps the order of signed values.
fn unsigned(value: i64) -> u64 {
    (value ^ i64::MIN) as u64
}

fn signed(value: u64) -> i64 {
    value as i64 ^ i64::MIN
}

#[inline]
fn record<const N: usize>(group: &[u64], values: &[u64]) -> Record<N> {
    let in_group = N - values.len();
    std::array::from_fn(|at| {
        if at < in_group {
            group[at]
        } else {
            values[at - in_group]
        }
    })
}

#[inline]
fn same(group: &[u64], other: &[u64]) -> bool {
    group
        .iter()
        .zip(other)
        .fold(true, |same, (word, other)| same & (word == other))
}

/// Counts the distinct values that are not `step` above the one before them in their group.
/// `N` is one more than the words of a group.
pub struct Gaps<const N: usize> {
    sorter: Sorter<N>,
    batch: Vec<Record<N>>,
    step: u64,
}

impl<const N: usize> Gaps<N> {
    pub fn new(budget: &'static Budget) -> Self {
        Self {
            sorter: Sorter::new(budget),
            batch: Vec::new(),
            step: 0,
        }
    }

    pub fn push<const G: usize>(
        &mut self,
        step: u64,
        rows: impl Iterator<Item = ([u64; G], i64)>,
    ) -> Result<()> {
        self.step = step;
        self.batch.clear();
        self.batch
            .extend(rows.map(|(group, value)| record(&group, &[unsigned(value)])));
        self.sorter.push(&self.batch, Self::walk(step))
    }

    pub fn finish(parts: &mut [&mut Self]) -> Result<u64> {
        let walk = Self::walk(Self::step(parts));
        Ok(Sorter::finish(&mut Self::sorters(parts), walk)?.violations)
    }

    /// Adds each value that follows a gap, from the value before it.
    pub fn locate(parts: &mut [&mut Self], first: &mut FirstViolations) -> Result<()> {
        let walk = Self::walk(Self::step(parts));
        let add = |record: Record<N>, before: Record<N>| {
            first.add(signed(record[N - 1]), signed(before[N - 1]))
        };
        Sorter::each_violation(&mut Self::sorters(parts), walk, add)
    }

    fn step(parts: &[&mut Self]) -> u64 {
        parts.iter().map(|part| part.step).max().unwrap_or_default()
    }

    fn sorters<'a>(parts: &'a mut [&mut Self]) -> Vec<&'a mut Sorter<N>> {
        parts.iter_mut().map(|part| &mut part.sorter).collect()
    }

    /// Keeps the last record.
    fn walk(step: u64) -> impl Walk<N> {
        move |kept: &mut Option<Record<N>>, records: &[Record<N>]| {
            let is_gap = |before: &Record<N>, record: &Record<N>| {
                let rise = record[N - 1].wrapping_sub(before[N - 1]);
                u64::from(same(&before[..N - 1], &record[..N - 1]) & (rise != step) & (rise != 0))
            };
            let Some(first) = records.first() else {
                return 0;
            };
            let at_seam = std::mem::replace(kept, records.last().copied())
                .map_or(0, |before| is_gap(&before, first));
            at_seam
                + records
                    .iter()
                    .zip(&records[1..])
                    .map(|(before, record)| is_gap(before, record))
                    .sum::<u64>()
        }
    }
}

/// Counts the intervals that are reversed, or start before an earlier one of their group has ended.
/// `N` is two more than the words of a group.
pub struct Overlaps<const N: usize> {
    sorter: Sorter<N>,
    batch: Vec<Record<N>>,
    reversed: u64,
    first_reversed: FirstViolations,
}

impl<const N: usize> Overlaps<N> {
    pub fn new(budget: &'static Budget) -> Self {
        Self {
            sorter: Sorter::new(budget),
            batch: Vec::new(),
            reversed: 0,
            first_reversed: FirstViolations::default(),
        }
    }

    /// Each row is a group, a start, and an end unless the interval is open.
    pub fn push<const G: usize>(
        &mut self,
        rows: impl Iterator<Item = ([u64; G], (i64, Option<i64>))>,
    ) -> Result<()> {
        self.batch.clear();
        for (group, (start, end)) in rows {
            // An interval is kept by its last point, which leaves the highest value free to mean
            // "open".
            match end {
                Some(end) if end == start => {}
                Some(end) if end < start => {
                    self.reversed += 1;
                    self.first_reversed.add(start, start);
                }
                _ => self.batch.push(record(
                    &group,
                    &[
                        unsigned(start),
                        end.map_or(u64::MAX, |end| unsigned(end) - 1),
                    ],
                )),
            }
        }
        self.sorter.push(&self.batch, Self::walk)
    }

    pub fn finish(parts: &mut [&mut Self]) -> Result<u64> {
        let reversed = parts.iter().map(|part| part.reversed).sum::<u64>();
        let walked = Sorter::finish(&mut Self::sorters(parts), Self::walk)?;
        Ok(reversed + walked.violations + walked.copies)
    }

    /// Adds the start of each interval that violates. It may miss one that is repeated very often.
    pub fn locate(parts: &mut [&mut Self], first: &mut FirstViolations) -> Result<()> {
        for part in parts.iter() {
            first.merge(&part.first_reversed);
        }
        let add = |record: Record<N>, _| first.add(signed(record[N - 2]), signed(record[N - 2]));
        Sorter::each_violation(&mut Self::sorters(parts), Self::walk, add)
    }

    fn sorters<'a>(parts: &'a mut [&mut Self]) -> Vec<&'a mut Sorter<N>> {
        parts.iter_mut().map(|part| &mut part.sorter).collect()
    }

    /// Keeps the last group, with the furthest point that any of its intervals has reached.
    fn walk(kept: &mut Option<Record<N>>, records: &[Record<N>]) -> u64 {
        let mut records = records.iter();
        let Some(mut furthest) = kept.or_else(|| records.next().copied()) else {
            return 0;
        };
        let mut violations = 0;
        for record in records {
            let is_same_group = same(&furthest[..N - 2], &record[..N - 2]);
            violations += u64::from(is_same_group & (record[N - 2] <= furthest[N - 1]));
            let reached = if is_same_group { furthest[N - 1] } else { 0 };
            furthest = *record;
            furthest[N - 1] = reached.max(record[N - 1]);
        }
        *kept = Some(furthest);
        violations
    }
}
