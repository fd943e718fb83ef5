//! Counts the child rows whose key no parent row has. The two sides may arrive in any order.

use hashbrown::HashTable;

use super::bitmap::{self, Bitmap};
use super::budget::Budget;
use super::counter::FEW;
use super::frequent::Frequent;
use super::packed::Packed;
use super::repeats::{is_in_pass, passes};
use super::store::{PARTITIONS, Selection, Store};
use super::suspects::Collector;
use super::{Key, parallel};
use crate::Result;

pub struct Orphans<K> {
    parents: Store<K>,
    children: Store<K>,
    /// Integers are most often looked up in a bitmap, so they are put in partitions only once that
    /// is ruled out.
    packed_children: Packed,
    frequent_children: Frequent<K>,
}

impl<K: Key> Orphans<K> {
    pub fn new(budget: &'static Budget) -> Self {
        Self {
            parents: Store::new(budget),
            children: Store::new(budget),
            packed_children: Packed::new(budget),
            frequent_children: Frequent::new(budget),
        }
    }

    pub fn push_parents(&mut self, keys: &[K]) -> Result<()> {
        self.parents.push(keys)
    }

    pub fn push_children(&mut self, keys: &[K]) -> Result<()> {
        let rest = self.frequent_children.filter(keys);
        match K::IS_INTEGER {
            true => self.packed_children.push(bytemuck::cast_slice(rest)),
            false => self.children.push_partitioned(rest, K::partition),
        }
    }

    pub fn finish(parts: &mut [&mut Self], collector: &Collector) -> Result<u64> {
        let Some(budget) = parts.first().map(|part| part.parents.budget) else {
            return Ok(0);
        };
        let stores: Vec<_> = parts.iter().map(|part| &part.parents).collect();
        let parents = Selection {
            stores: &stores,
            partition: None,
        };
        if let Some(bitmap) = dense(&parents, budget)? {
            return count_unpartitioned(parts, budget, |keys| {
                collector.count(keys, |keys| {
                    bitmap.count_missing(bytemuck::cast_slice(keys))
                })
            });
        }
        if parents.len() < 2 * FEW {
            let mut set = KeySet::default();
            set.fill(&parents, |_| true)?;
            return count_unpartitioned(parts, budget, |keys| {
                collector.count(keys, |keys| set.count_missing(keys.iter().copied()))
            });
        }
        count_by_partition(parts, budget, collector)
    }
}

/// The parents' keys as a bitmap, if they are integers that suit one.
fn dense<K: Key>(parents: &Selection<K>, budget: &'static Budget) -> Result<Option<Bitmap>> {
    if !K::IS_INTEGER {
        return Ok(None);
    }
    let mut words = None;
    parents.for_each(|keys| {
        words = bitmap::spanning(
            words
                .take()
                .into_iter()
                .chain(bitmap::words_of(bytemuck::cast_slice(keys))),
        )
    })?;
    let words = words
        .filter(|words| bitmap::length(words) <= bitmap::worthwhile_words(parents.len() as u64));
    let Some(mut bitmap) = words.and_then(|words| Bitmap::new(&words, budget)) else {
        return Ok(None);
    };
    parents.for_each(|keys| {
        keys.chunks(2048)
            .for_each(|keys| _ = bitmap.insert(bytemuck::cast_slice(keys)))
    })?;
    Ok(Some(bitmap))
}

/// For parents that fit the cache, so that the children can be looked up as they lie.
fn count_unpartitioned<K: Key>(
    parts: &[&mut Orphans<K>],
    budget: &Budget,
    missing: impl Fn(&[K]) -> u64 + Sync,
) -> Result<u64> {
    let pieces = |part: &Orphans<K>| part.children.pieces().max(part.packed_children.pieces());
    let pieces: Vec<_> = parts
        .iter()
        .flat_map(|part| (0..pieces(part)).map(move |index| (part, index)))
        .collect();
    let threads = if pieces.len() > parts.len() {
        budget.threads
    } else {
        1
    };
    let totals = parallel::each(
        threads,
        pieces.into_iter(),
        |(total, scratch): &mut (u64, Vec<K>), (part, index)| {
            *total += missing(part.children.piece(index, scratch)?);
            part.packed_children.read(index, |keys| {
                *total += missing(bytemuck::cast_slice(keys));
                Ok(())
            })
        },
    )?;
    let frequent = parts
        .iter()
        .flat_map(|part| part.frequent_children.held())
        .map(|(key, rows)| rows * missing(&[key]));
    Ok(totals.iter().map(|(total, _)| *total).chain(frequent).sum())
}

fn count_by_partition<K: Key>(
    parts: &mut [&mut Orphans<K>],
    budget: &Budget,
    collector: &Collector,
) -> Result<u64> {
    parallel::each(
        budget.threads,
        parts.iter_mut(),
        |(): &mut (),
         Orphans {
             children,
             packed_children,
             ..
         }| {
            packed_children
                .drain(|keys| children.push_partitioned(bytemuck::cast_slice(keys), K::partition))
        },
    )?;
    Store::partition_all(
        &mut parts
            .iter_mut()
            .map(|part| &mut part.parents)
            .collect::<Vec<_>>(),
        false,
        K::partition,
    )?;
    Store::partition_all(
        &mut parts
            .iter_mut()
            .map(|part| &mut part.children)
            .collect::<Vec<_>>(),
        false,
        K::partition,
    )?;
    let (parents, children): (Vec<_>, Vec<_>) = parts
        .iter()
        .map(|part| (&part.parents, &part.children))
        .unzip();
    let mut frequent = vec![Vec::new(); PARTITIONS];
    for (key, rows) in parts.iter().flat_map(|part| part.frequent_children.held()) {
        frequent[usize::from(key.partition())].push((key, rows));
    }
    let totals = parallel::each(
        budget.threads,
        0..PARTITIONS,
        |(total, set): &mut (u64, KeySet<K>), partition| {
            let parents = Selection {
                stores: &parents,
                partition: Some(partition),
            };
            let passes = passes::<K>(parents.len(), budget.working_bytes());
            for pass in 0..passes {
                let in_pass = |key: &K| is_in_pass(*key, pass, passes);
                set.fill(&parents, in_pass)?;
                let children = Selection {
                    stores: &children,
                    partition: Some(partition),
                };
                let missing = |keys: &[K]| {
                    collector.count(keys, |keys| {
                        set.count_missing(keys.iter().copied().filter(in_pass))
                    })
                };
                children.for_each(|keys| *total += missing(keys))?;
                let frequent = frequent[partition].iter().filter(|(key, _)| in_pass(key));
                *total += frequent
                    .map(|&(key, rows)| rows * missing(&[key]))
                    .sum::<u64>();
            }
            Ok(())
        },
    )?;
    Ok(totals.iter().map(|(total, _)| total).sum())
}

struct KeySet<K>(HashTable<K>);

impl<K> Default for KeySet<K> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<K: Key> KeySet<K> {
    fn fill(&mut self, keys: &Selection<K>, wanted: impl Fn(&K) -> bool) -> Result<()> {
        self.0.clear();
        keys.for_each(|keys| {
            for &key in keys.iter().filter(|key| wanted(key)) {
                self.0
                    .entry(
                        key.table_hash(),
                        |held| *held == key,
                        |held| held.table_hash(),
                    )
                    .or_insert(key);
            }
        })
    }

    fn count_missing(&self, keys: impl Iterator<Item = K>) -> u64 {
        keys.filter(|key| self.0.find(key.table_hash(), |held| held == key).is_none())
            .count() as u64
    }
}
