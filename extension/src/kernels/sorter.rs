//! A sample sort: records are split into ranges, and the ranges are sorted side by side and visited in order.

use super::budget::Budget;
use super::counter::FEW;
use super::parallel;
use super::store::{PARTITIONS, Selection, Store};
use crate::Result;

const SAMPLE_EVERY: usize = 1021;

pub type Record<const N: usize> = [u64; N];

pub struct Sorter<const N: usize> {
    store: Store<Record<N>>,
    sample: Vec<Record<N>>,
    until_sample: usize,
}

impl<const N: usize> Sorter<N> {
    pub fn new(budget: &'static Budget) -> Self {
        Self { store: Store::new(budget), sample: Vec::new(), until_sample: 0 }
    }

    pub fn push(&mut self, records: &[Record<N>]) -> Result<()> {
        self.sample.extend(records.iter().skip(self.until_sample).step_by(SAMPLE_EVERY));
        self.until_sample = (self.until_sample + SAMPLE_EVERY - records.len() % SAMPLE_EVERY) % SAMPLE_EVERY;
        self.store.push(records)
    }

    /// Visits the distinct records in order, and returns how many more there were that repeat one.
    pub fn visit(parts: &mut [&mut Self], mut visit: impl FnMut(&[Record<N>])) -> Result<u64> {
        let Some(budget) = parts.first().map(|part| part.store.budget) else { return Ok(0) };
        let total: usize = parts.iter().map(|part| part.store.len()).sum();
        let partitions: Vec<_> = if total < FEW {
            vec![None]
        } else {
            let splitters = splitters(parts.iter().flat_map(|part| &part.sample).copied().collect());
            let mut stores: Vec<_> = parts.iter_mut().map(|part| &mut part.store).collect();
            Store::partition_all(&mut stores, true, |record| range_of(&record, &splitters))?;
            (0..PARTITIONS).map(Some).collect()
        };
        let stores: Vec<_> = parts.iter().map(|part| &part.store).collect();
        let range_bytes = (total / PARTITIONS * size_of::<Record<N>>()).max(1);
        let mut ranges = vec![Vec::new(); budget.threads * (budget.working_bytes() / range_bytes / 2).clamp(1, 4)];
        let mut distinct = 0;
        for wave in partitions.chunks(ranges.len()) {
            parallel::each(budget.threads, wave.iter().zip(&mut ranges), |(): &mut (), (&partition, range)| {
                sort_into(range, &Selection { stores: &stores, partition })
            })?;
            for range in &ranges[..wave.len()] {
                distinct += range.len();
                visit(range);
            }
        }
        Ok((total - distinct) as u64)
    }
}

/// The least record of each range.
fn splitters<const N: usize>(mut sample: Vec<Record<N>>) -> [Record<N>; PARTITIONS] {
    sample.sort_unstable();
    std::array::from_fn(|range| sample[range * sample.len() / PARTITIONS])
}

#[inline]
fn range_of<const N: usize>(record: &Record<N>, splitters: &[Record<N>; PARTITIONS]) -> u8 {
    (0..8)
        .rev()
        .fold(0_u8, |range, bit| range | u8::from(!is_less(record, &splitters[usize::from(range | 1 << bit)])) << bit)
}

/// The order of arrays, with no branch for the processor to guess.
#[inline]
fn is_less<const N: usize>(left: &Record<N>, right: &Record<N>) -> bool {
    left.iter().zip(right).rev().fold(false, |less, (left, right)| (left < right) | ((left == right) & less))
}

fn sort_into<const N: usize>(range: &mut Vec<Record<N>>, records: &Selection<Record<N>>) -> Result<()> {
    let tidy = |range: &mut Vec<Record<N>>| {
        range.sort_unstable_by(
            |left, right| if is_less(left, right) { std::cmp::Ordering::Less } else { left.cmp(right) },
        );
        range.dedup();
    };
    range.clear();
    // Only a record that is repeated very often makes a range far larger than the others.
    let mut limit = (records.stores.iter().map(|store| store.len()).sum::<usize>() / PARTITIONS * 4).max(FEW);
    records.for_each(|records| {
        range.extend_from_slice(records);
        if range.len() > limit {
            tidy(range);
            limit = limit.max(range.len() * 2);
        }
    })?;
    tidy(range);
    Ok(())
}
