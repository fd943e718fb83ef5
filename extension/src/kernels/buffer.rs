//! Zeroed memory that counts against the budget.

use bytemuck::Pod;
use memmap2::MmapMut;

use super::blocks::{self, BLOCK_BYTES, Block};
use super::budget::{Budget, Reservation};

pub struct Buffer {
    memory: Memory,
    bytes: usize,
    _reservation: Reservation,
}

enum Memory {
    Heap(Vec<u64>),
    /// Paged in only as it is used.
    Mapped(MmapMut),
    Block(Block),
}

impl Buffer {
    /// `None` if the budget or the system has no room. `bytes` is a multiple of 8.
    pub fn zeroed(bytes: usize, budget: &'static Budget) -> Option<Self> {
        let is_small = bytes < BLOCK_BYTES / 2;
        let held = if is_small {
            bytes
        } else {
            bytes.next_multiple_of(BLOCK_BYTES)
        };
        let reservation = budget.reserve(held)?;
        let memory = match held {
            _ if is_small => Memory::Heap(vec![0; bytes / 8]),
            BLOCK_BYTES => Memory::Block(Block::take()?),
            _ => Memory::Mapped(blocks::fresh(held, true)?),
        };
        Some(Self {
            memory,
            bytes,
            _reservation: reservation,
        })
    }

    pub fn items<T: Pod>(&self) -> &[T] {
        match &self.memory {
            Memory::Heap(words) => bytemuck::cast_slice(words),
            Memory::Mapped(map) => bytemuck::cast_slice(&map[..self.bytes]),
            Memory::Block(block) => bytemuck::cast_slice(&block.bytes()[..self.bytes]),
        }
    }

    pub fn items_mut<T: Pod>(&mut self) -> &mut [T] {
        match &mut self.memory {
            Memory::Heap(words) => bytemuck::cast_slice_mut(words),
            Memory::Mapped(map) => bytemuck::cast_slice_mut(&mut map[..self.bytes]),
            Memory::Block(block) => bytemuck::cast_slice_mut(&mut block.bytes_mut()[..self.bytes]),
        }
    }
}
