//! Zeroed memory that counts against the budget.

use bytemuck::Pod;
use memmap2::MmapMut;

use super::budget::{Budget, Reservation};

pub const HUGE_PAGE: usize = 2 << 20;

pub struct Buffer {
    memory: Memory,
    bytes: usize,
    _reservation: Reservation,
}

enum Memory {
    Heap(Vec<u64>),
    /// On huge pages where the system has them: faulting in 4 KiB pages costs more than filling them.
    Mapped(MmapMut),
}

impl Buffer {
    /// `None` if the budget or the system has no room. `bytes` is a multiple of 8.
    pub fn zeroed(bytes: usize, budget: &'static Budget) -> Option<Self> {
        let is_small = bytes < HUGE_PAGE / 2;
        let held = if is_small { bytes } else { bytes.next_multiple_of(HUGE_PAGE) };
        let reservation = budget.reserve(held)?;
        let memory = if is_small {
            Memory::Heap(vec![0; bytes / 8])
        } else {
            let map = MmapMut::map_anon(held).ok()?;
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            Memory::Mapped(map)
        };
        Some(Self { memory, bytes, _reservation: reservation })
    }

    pub fn items<T: Pod>(&self) -> &[T] {
        match &self.memory {
            Memory::Heap(words) => bytemuck::cast_slice(words),
            Memory::Mapped(map) => bytemuck::cast_slice(&map[..self.bytes]),
        }
    }

    pub fn items_mut<T: Pod>(&mut self) -> &mut [T] {
        match &mut self.memory {
            Memory::Heap(words) => bytemuck::cast_slice_mut(words),
            Memory::Mapped(map) => bytemuck::cast_slice_mut(&mut map[..self.bytes]),
        }
    }
}
