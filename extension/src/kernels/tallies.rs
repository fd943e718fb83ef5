//! Counts the keys of each group. Groups with the same counts are given once, so the answer stays
//! small.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet, HashTable};

use super::budget::Budget;
use super::counter::FEW;
use super::frequent::Frequent;
use super::repeats::{is_in_pass, passes};
use super::store::{PARTITIONS, Selection, Store};
use super::{Fingerprint, Key, parallel};
use crate::Result;

const SAMPLE_EVERY: usize = 1021;
/// A group with more than this share of the rows would make its partition lopsided.
const LARGE_SHARE: usize = 4096;

/// A key in a group: 96 bits of the group's fingerprint, 95 of the key's, and whether the key has a
/// NULL. The odds that any two of a billion groups, or of a billion keys in one, are taken for the
/// same are near 10⁻¹¹.
pub type Member = [u64; 3];

pub fn member(group: Fingerprint, key: Fingerprint, has_null: bool) -> Member {
    [
        group[0],
        key[0],
        group[1] << 32 | key[1] >> 33 << 1 | u64::from(has_null),
    ]
}

fn group_of(member: Member) -> Fingerprint {
    [member[0], member[2] >> 32]
}

impl Key for Member {
    const IS_INTEGER: bool = false;

    /// Rotated, since a key may equal its group.
    #[inline]
    fn hash(self) -> u64 {
        self[0].rotate_left(23) ^ self[1]
    }
}

/// Rows, distinct keys, rows of repeated keys and repeated keys; then the first three again, for
/// keys with a NULL.
pub type Tally = [u64; 7];

fn tally_of(member: Member, rows: u64) -> Tally {
    let (repeats, null) = (u64::from(rows > 1), member[2] & 1);
    [
        rows,
        1,
        rows * repeats,
        repeats,
        rows * null,
        null,
        rows * repeats * null,
    ]
}

fn add(total: &mut Tally, more: Tally) {
    total
        .iter_mut()
        .zip(more)
        .for_each(|(total, more)| *total += more);
}

pub struct Tallies {
    store: Store<Member>,
    frequent: Frequent<Member>,
    /// The first word of some rows' groups.
    sample: Vec<u64>,
}

/// One thread's working memory and results.
#[derive(Default)]
struct Worker {
    members: HashTable<(Member, u64)>,
    /// The groups whose keys have not all been counted yet.
    open: HashMap<Fingerprint, Tally>,
    large: HashMap<Fingerprint, Tally>,
    whole: BTreeMap<Tally, u64>,
}

impl Tallies {
    pub fn new(budget: &'static Budget) -> Self {
        Self {
            store: Store::new(budget),
            frequent: Frequent::new(budget),
            sample: Vec::new(),
        }
    }

    pub fn push(&mut self, members: &[Member]) -> Result<()> {
        let rest = self.frequent.filter(members);
        self.sample
            .extend(rest.iter().step_by(SAMPLE_EVERY).map(|member| member[0]));
        self.store.push(rest)
    }

    /// Adds several rows of one member.
    pub fn push_counted(&mut self, member: Member, rows: u64) {
        self.frequent.hold(member, rows);
    }

    /// Each tally, and how many groups have it.
    pub fn finish(parts: &mut [&mut Self]) -> Result<BTreeMap<Tally, u64>> {
        let Some(budget) = parts.first().map(|part| part.store.budget) else {
            return Ok(BTreeMap::new());
        };
        let large = large_groups(
            parts
                .iter()
                .flat_map(|part| &part.sample)
                .copied()
                .collect(),
        );
        // A small group lies in one partition. A large one is spread over all, each key in one.
        let partition = |member: Member| {
            if large.contains(&member[0]) {
                member.partition()
            } else {
                group_of(member).partition()
            }
        };
        let is_split = parts.iter().map(|part| part.store.len()).sum::<usize>() >= FEW;
        let mut frequent = vec![Vec::new(); if is_split { PARTITIONS } else { 1 }];
        for (member, rows) in parts.iter().flat_map(|part| part.frequent.held()) {
            frequent[if is_split {
                partition(member).into()
            } else {
                0
            }]
            .push((member, rows));
        }
        if is_split {
            Store::partition_all(
                &mut parts
                    .iter_mut()
                    .map(|part| &mut part.store)
                    .collect::<Vec<_>>(),
                true,
                partition,
            )?;
        }
        let stores: Vec<_> = parts.iter().map(|part| &part.store).collect();
        let workers = parallel::each(
            budget.threads,
            frequent.iter().enumerate(),
            |worker: &mut Worker, (at, frequent)| {
                worker.count(
                    &Selection {
                        stores: &stores,
                        partition: is_split.then_some(at),
                    },
                    frequent,
                    budget,
                )?;
                worker.close(|group| large.contains(&group[0]));
                Ok(())
            },
        )?;
        let mut all = Worker::default();
        for worker in workers {
            worker
                .large
                .into_iter()
                .for_each(|(group, tally)| add(all.open.entry(group).or_default(), tally));
            worker
                .whole
                .into_iter()
                .for_each(|(tally, groups)| *all.whole.entry(tally).or_default() += groups);
        }
        all.close(|_| false);
        Ok(all.whole)
    }
}

fn large_groups(mut sample: Vec<u64>) -> HashSet<u64> {
    sample.sort_unstable();
    let is_large = |rows: &&[u64]| rows.len() > 1 + sample.len() / LARGE_SHARE;
    sample
        .chunk_by(|group, next| group == next)
        .filter(is_large)
        .map(|rows| rows[0])
        .collect()
}

impl Worker {
    fn count(
        &mut self,
        stored: &Selection<Member>,
        frequent: &[(Member, u64)],
        budget: &Budget,
    ) -> Result<()> {
        let passes = passes::<Member>(stored.len(), budget.working_bytes());
        for pass in 0..passes {
            let mut count = |member: Member, rows: u64| {
                if is_in_pass(member, pass, passes) {
                    let entry = self.members.entry(
                        member.table_hash(),
                        |held| held.0 == member,
                        |held| held.0.table_hash(),
                    );
                    entry.or_insert((member, 0)).into_mut().1 += rows;
                }
            };
            stored.for_each(|members| members.iter().for_each(|&member| count(member, 1)))?;
            frequent
                .iter()
                .for_each(|&(member, rows)| count(member, rows));
            for (member, rows) in self.members.drain() {
                add(
                    self.open.entry(group_of(member)).or_default(),
                    tally_of(member, rows),
                );
            }
        }
        Ok(())
    }

    fn close(&mut self, is_large: impl Fn(Fingerprint) -> bool) {
        for (group, tally) in self.open.drain() {
            match is_large(group) {
                true => add(self.large.entry(group).or_default(), tally),
                false => *self.whole.entry(tally).or_default() += 1,
            }
        }
    }
}
