//! An append-only list in blocks, each in memory or, past the budget, on disk.
//!
//! A block's items can be grouped into 256 partitions, so that a partition of the whole list is a
//! slice of each block and is small enough to work on in the processor's cache.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bytemuck::Pod;

use super::blocks::BLOCK_BYTES;
use super::budget::Budget;
use super::buffer::Buffer;
use super::parallel;
use crate::Result;

pub const PARTITIONS: usize = 256;

/// Where each partition starts in a block, and where the last ends.
type Bounds = Box<[u32; PARTITIONS + 1]>;

struct Block {
    len: usize,
    bounds: Option<Bounds>,
    place: Place,
}

enum Place {
    Memory(Buffer),
    Disk { offset: u64 },
}

pub struct Store<T> {
    pub budget: &'static Budget,
    staged: Vec<T>,
    blocks: Vec<Block>,
    file: Option<File>,
    file_bytes: u64,
}

impl<T: Pod + Send + Sync> Store<T> {
    const BLOCK_LEN: usize = BLOCK_BYTES / size_of::<T>();

    pub fn new(budget: &'static Budget) -> Self {
        Self {
            budget,
            staged: Vec::new(),
            blocks: Vec::new(),
            file: None,
            file_bytes: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.staged.len() + self.blocks.iter().map(|block| block.len).sum::<usize>()
    }

    /// Appends items in the order given.
    pub fn push(&mut self, items: &[T]) -> Result<()> {
        self.stage(items, copy)
    }

    /// Appends a few items, all to one piece.
    pub fn push_whole(&mut self, items: &[T]) -> Result<()> {
        if self.staged.len() + items.len() > Self::BLOCK_LEN {
            self.seal(copy)?;
        }
        self.push(items)
    }

    /// Appends items and groups each block as it fills, while it is still in the cache.
    pub fn push_partitioned(&mut self, items: &[T], partition: impl Fn(T) -> u8) -> Result<()> {
        self.stage(items, |staged, block| {
            Some(scatter(staged, block, &partition))
        })
    }

    fn stage(
        &mut self,
        mut items: &[T],
        fill: impl Fn(&[T], &mut [T]) -> Option<Bounds>,
    ) -> Result<()> {
        while !items.is_empty() {
            let (now, later) = items.split_at(items.len().min(Self::BLOCK_LEN - self.staged.len()));
            self.staged.extend_from_slice(now);
            if self.staged.len() == Self::BLOCK_LEN {
                self.seal(&fill)?;
            }
            items = later;
        }
        Ok(())
    }

    fn seal(&mut self, fill: impl Fn(&[T], &mut [T]) -> Option<Bounds>) -> Result<()> {
        let len = self.staged.len();
        let (bounds, place) = match Buffer::zeroed(len * size_of::<T>(), self.budget) {
            Some(mut buffer) => (
                fill(&self.staged, buffer.items_mut()),
                Place::Memory(buffer),
            ),
            None => {
                let (mut items, offset) = (vec![T::zeroed(); len], self.file_bytes);
                let bounds = fill(&self.staged, &mut items);
                self.write(&items, offset)?;
                self.file_bytes += (len * size_of::<T>()) as u64;
                (bounds, Place::Disk { offset })
            }
        };
        self.blocks.push(Block { len, bounds, place });
        self.staged.clear();
        Ok(())
    }

    fn write(&mut self, items: &[T], offset: u64) -> Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(self.budget.spill_file()?),
        };
        file.write_all_at(bytemuck::cast_slice(items), offset)
            .map_err(|error| self.budget.spill_error(&error))
    }

    fn read<'a>(
        &'a self,
        block: &'a Block,
        range: Range<usize>,
        scratch: &'a mut Vec<T>,
    ) -> Result<&'a [T]> {
        match (&block.place, &self.file) {
            (Place::Memory(buffer), _) => Ok(&buffer.items()[range]),
            (Place::Disk { offset }, file) => {
                scratch.resize(range.len(), T::zeroed());
                let (file, at) = (
                    file.as_ref().ok_or("the spill file is gone")?,
                    offset + (range.start * size_of::<T>()) as u64,
                );
                file.read_exact_at(bytemuck::cast_slice_mut(scratch), at)
                    .map_err(|error| self.budget.spill_error(&error))?;
                Ok(scratch)
            }
        }
    }

    /// Groups every block of every store. With `afresh`, also those that were grouped before, in
    /// some other way.
    pub fn partition_all(
        stores: &mut [&mut Self],
        afresh: bool,
        partition: impl Fn(T) -> u8 + Sync,
    ) -> Result<()> {
        let threads = stores.first().map_or(1, |store| store.budget.threads);
        let regroup = |(): &mut (), store: &mut &mut Self| store.partition(afresh, &partition);
        parallel::each(threads, stores.iter_mut(), regroup).map(drop)
    }

    fn partition(&mut self, afresh: bool, partition: &impl Fn(T) -> u8) -> Result<()> {
        let (mut scratch, mut grouped) = (Vec::new(), Vec::new());
        for index in 0..self.blocks.len() {
            parallel::stop_if_cancelled()?;
            let block = &self.blocks[index];
            if block.bounds.is_some() && !afresh {
                continue;
            }
            grouped.resize(block.len, T::zeroed());
            let bounds = scatter(
                self.read(block, 0..block.len, &mut scratch)?,
                &mut grouped,
                partition,
            );
            match &mut self.blocks[index].place {
                Place::Memory(buffer) => buffer.items_mut().copy_from_slice(&grouped),
                &mut Place::Disk { offset } => self.write(&grouped, offset)?,
            }
            self.blocks[index].bounds = Some(bounds);
        }
        if !self.staged.is_empty() {
            self.seal(|staged, block| Some(scatter(staged, block, partition)))?;
        }
        self.staged = Vec::new();
        Ok(())
    }

    /// How many pieces [`Self::piece`] has.
    pub fn pieces(&self) -> usize {
        self.blocks.len() + 1
    }

    /// A piece past the last is empty.
    pub fn piece<'a>(&'a self, index: usize, scratch: &'a mut Vec<T>) -> Result<&'a [T]> {
        match self.blocks.get(index) {
            Some(block) => self.read(block, 0..block.len, scratch),
            None => Ok(if index == self.blocks.len() {
                &self.staged
            } else {
                &[]
            }),
        }
    }

    /// Hands over each piece, and frees it.
    pub fn drain(&mut self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let mut scratch = Vec::new();
        for block in std::mem::take(&mut self.blocks) {
            parallel::stop_if_cancelled()?;
            visit(self.read(&block, 0..block.len, &mut scratch)?)?;
        }
        visit(&std::mem::take(&mut self.staged))
    }
}

/// Some of the items of several stores: all of them, or one partition once every block is grouped.
pub struct Selection<'a, T> {
    pub stores: &'a [&'a Store<T>],
    pub partition: Option<usize>,
}

impl<T: Pod + Send + Sync> Selection<'_, T> {
    fn range(&self, block: &Block) -> Range<usize> {
        match (self.partition, &block.bounds) {
            (Some(partition), Some(bounds)) => {
                bounds[partition] as usize..bounds[partition + 1] as usize
            }
            _ => 0..block.len,
        }
    }

    pub fn len(&self) -> usize {
        let in_blocks = |store: &Store<T>| {
            store
                .blocks
                .iter()
                .map(|block| self.range(block).len())
                .sum::<usize>()
        };
        self.stores
            .iter()
            .map(|store| in_blocks(store) + store.staged.len())
            .sum()
    }

    pub fn for_each(&self, mut visit: impl FnMut(&[T])) -> Result<()> {
        let mut scratch = Vec::new();
        for store in self.stores {
            for block in &store.blocks {
                visit(store.read(block, self.range(block), &mut scratch)?);
            }
            visit(&store.staged);
        }
        Ok(())
    }
}

fn copy<T: Copy>(items: &[T], block: &mut [T]) -> Option<Bounds> {
    block.copy_from_slice(items);
    None
}

/// Copies `items` into `block`, grouped by partition.
fn scatter<T: Copy>(items: &[T], block: &mut [T], partition: &impl Fn(T) -> u8) -> Bounds {
    let partitions: Vec<u8> = items.iter().map(|&item| partition(item)).collect();
    let mut bounds: Bounds = Box::new([0; PARTITIONS + 1]);
    for &partition in &partitions {
        bounds[usize::from(partition) + 1] += 1;
    }
    let mut next = [0_u32; PARTITIONS];
    for partition in 0..PARTITIONS {
        next[partition] = bounds[partition];
        bounds[partition + 1] += bounds[partition];
    }
    for (&item, &partition) in items.iter().zip(&partitions) {
        let at = &mut next[usize::from(partition)];
        block[*at as usize] = item;
        *at += 1;
    }
    bounds
}
