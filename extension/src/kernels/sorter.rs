//! Walks over records in their order. A sample sort splits them into ranges, which are sorted side
//! by side.

use super::budget::Budget;
use super::counter::FEW;
use super::parallel;
use super::radix::{Radix, Record, is_less};
use super::store::{PARTITIONS, Selection, Store};
use crate::Result;

const SAMPLE_EVERY: usize = 1021;

/// Counts the violations among sorted records. It gets what it kept of the records before them, and
/// updates that.
pub trait Walk<const N: usize>: Fn(&mut Option<Record<N>>, &[Record<N>]) -> u64 {}

impl<const N: usize, F: Fn(&mut Option<Record<N>>, &[Record<N>]) -> u64> Walk<N> for F {}

/// A batch that came in order, and what a walk over it alone found.
#[derive(Clone, Copy)]
struct Run<const N: usize> {
    first: Record<N>,
    last: Record<N>,
    kept: Option<Record<N>>,
    violations: u64,
}

pub struct Sorter<const N: usize> {
    store: Store<Record<N>>,
    sample: Vec<Record<N>>,
    until_sample: usize,
    /// Every batch, for as long as each has come in order.
    runs: Option<Vec<Run<N>>>,
}

pub struct Walked {
    pub violations: u64,
    /// Records that the walk did not see, because each was a copy of one that it did.
    pub copies: u64,
}

impl<const N: usize> Sorter<N> {
    pub fn new(budget: &'static Budget) -> Self {
        Self {
            store: Store::new(budget),
            sample: Vec::new(),
            until_sample: 0,
            runs: Some(Vec::new()),
        }
    }

    pub fn push(&mut self, records: &[Record<N>], walk: impl Walk<N>) -> Result<()> {
        let (Some(&first), Some(&last)) = (records.first(), records.last()) else {
            return Ok(());
        };
        self.runs = self
            .runs
            .take()
            .filter(|_| records.is_sorted_by(|record, next| !is_less(next, record)));
        if let Some(runs) = &mut self.runs {
            let mut kept = None;
            let violations = walk(&mut kept, records);
            runs.push(Run {
                first,
                last,
                kept,
                violations,
            });
        }
        self.sample
            .extend(records.iter().skip(self.until_sample).step_by(SAMPLE_EVERY));
        self.until_sample =
            (self.until_sample + SAMPLE_EVERY - records.len() % SAMPLE_EVERY) % SAMPLE_EVERY;
        self.store.push(records)
    }

    pub fn finish(parts: &mut [&mut Self], walk: impl Walk<N>) -> Result<Walked> {
        if let Some(violations) = joined_runs(parts, &walk) {
            return Ok(Walked {
                violations,
                copies: 0,
            });
        }
        let (mut kept, mut violations) = (None, 0);
        let copies = Self::in_order(parts, |records| violations += walk(&mut kept, records))?;
        Ok(Walked { violations, copies })
    }

    /// Gives `visit` each record that violates, with what the walk had kept before it.
    pub fn each_violation(
        parts: &mut [&mut Self],
        walk: impl Walk<N>,
        mut visit: impl FnMut(Record<N>, Record<N>),
    ) -> Result<()> {
        let mut kept = None;
        Self::in_order(parts, |records| {
            for record in records {
                let before = kept;
                if let (1.., Some(before)) = (walk(&mut kept, &[*record]), before) {
                    visit(*record, before);
                }
            }
        })?;
        Ok(())
    }

    /// Gives `visit` all records in their order, a range at a time. Returns [`Walked::copies`].
    fn in_order(parts: &mut [&mut Self], mut visit: impl FnMut(&[Record<N>])) -> Result<u64> {
        let Some(budget) = parts.first().map(|part| part.store.budget) else {
            return Ok(0);
        };
        let total: usize = parts.iter().map(|part| part.store.len()).sum();
        let partitions = if total < FEW {
            vec![None]
        } else {
            split(parts)?
        };
        let stores: Vec<_> = parts.iter().map(|part| &part.store).collect();
        let range_bytes = (total / PARTITIONS * size_of::<Record<N>>()).max(1);
        let at_once = budget.threads * (budget.working_bytes() / range_bytes / 4).clamp(1, 4);
        let (mut ranges, mut seen) = (vec![(Vec::new(), Radix::default()); at_once], 0);
        for wave in partitions.chunks(at_once) {
            parallel::each(
                budget.threads,
                wave.iter().zip(&mut ranges),
                |(): &mut (), (&partition, (range, radix))| {
                    sort_into(
                        range,
                        &Selection {
                            stores: &stores,
                            partition,
                        },
                        radix,
                        (total / PARTITIONS * 4).max(FEW),
                    )
                },
            )?;
            for (range, _) in &ranges[..wave.len()] {
                seen += range.len();
                visit(range);
            }
        }
        Ok((total - seen) as u64)
    }
}

/// The violations, if the batches came in order and join with none at their seams. Then nothing has
/// to be sorted.
fn joined_runs<const N: usize>(parts: &[&mut Sorter<N>], walk: &impl Walk<N>) -> Option<u64> {
    let mut runs = parts
        .iter()
        .map(|part| part.runs.as_deref())
        .collect::<Option<Vec<_>>>()?
        .concat();
    runs.sort_unstable_by_key(|run| (run.first, run.last));
    let joins = |run: &Run<N>, next: &Run<N>| {
        run.last <= next.first && walk(&mut run.kept.clone(), &[next.first]) == 0
    };
    runs.is_sorted_by(joins)
        .then(|| runs.iter().map(|run| run.violations).sum())
}

/// Groups the records into ranges of about equal size.
fn split<const N: usize>(parts: &mut [&mut Sorter<N>]) -> Result<Vec<Option<usize>>> {
    let mut sample: Vec<Record<N>> = parts
        .iter()
        .flat_map(|part| &part.sample)
        .copied()
        .collect();
    sample.sort_unstable();
    let mut stores: Vec<_> = parts.iter_mut().map(|part| &mut part.store).collect();
    if let Some(range_of) = lookup(&sample.iter().map(|record| record[0]).collect::<Vec<_>>()) {
        Store::partition_all(&mut stores, true, |record| range_of(record[0]))?;
    } else {
        let starts: [Record<N>; PARTITIONS] =
            std::array::from_fn(|range| sample[range * sample.len() / PARTITIONS]);
        Store::partition_all(&mut stores, true, |record| range_of(&record, &starts))?;
    }
    Ok((0..PARTITIONS).map(Some).collect())
}

/// Finds a word's range in a table of equal slices, which is several times faster than a search.
/// `None` if the sorted sample crowds into too few slices.
fn lookup(sample: &[u64]) -> Option<impl Fn(u64) -> u8 + use<>> {
    const SLICE_BITS: u32 = 14;
    // Outliers go to the first and last slices, and do not stretch the others.
    let (least, most) = (
        sample[sample.len() / 512],
        sample[sample.len() - 1 - sample.len() / 512],
    );
    let shift = ((most - least).checked_ilog2()? + 1).saturating_sub(SLICE_BITS);
    let slice =
        move |word: u64| (word.saturating_sub(least) >> shift).min((1 << SLICE_BITS) - 1) as usize;
    let fullest = sample
        .chunk_by(|word, next| slice(*word) == slice(*next))
        .map(<[u64]>::len)
        .max()?;
    let ranges: Box<[u8; 1 << SLICE_BITS]> = Box::new(std::array::from_fn(|at| {
        (sample.partition_point(|word| slice(*word) < at) * PARTITIONS / (sample.len() + 1)) as u8
    }));
    (fullest <= sample.len() / 100 + 4).then_some(move |word| ranges[slice(word)])
}

#[inline]
fn range_of<const N: usize>(record: &Record<N>, starts: &[Record<N>; PARTITIONS]) -> u8 {
    (0..8).rev().fold(0, |range, bit| {
        let further = range | 1 << bit;
        std::hint::select_unpredictable(is_less(record, &starts[further]), range, further)
    }) as u8
}

/// Only a record that is repeated very often takes a range past `limit`, and then its copies are
/// dropped.
fn sort_into<const N: usize>(
    range: &mut Vec<Record<N>>,
    records: &Selection<Record<N>>,
    radix: &mut Radix<N>,
    mut limit: usize,
) -> Result<()> {
    range.clear();
    records.for_each(|records| {
        range.extend_from_slice(records);
        if range.len() > limit {
            radix.sort(range);
            range.dedup();
            limit = limit.max(range.len() * 2);
        }
    })?;
    radix.sort(range);
    Ok(())
}
