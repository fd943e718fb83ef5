//! The memory that stores keep their keys in. Getting it from the system can cost more than
//! counting the keys does.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use memmap2::MmapMut;

/// One huge page.
pub const BLOCK_BYTES: usize = 2 << 20;
/// How long a freed block is kept for another query, such as the one that finds a failure's
/// samples.
const LINGER: Duration = Duration::from_secs(1);
const RETRY_HUGE_EVERY: u64 = 16;

struct Pool {
    /// Oldest first.
    spare: Vec<(Instant, MmapMut)>,
    /// Whether a block was freed lately. A thread then returns the spare ones to the system as they
    /// age.
    is_busy: bool,
    /// What it took to fault a block in, the last time for each size of page.
    huge_cost: Duration,
    small_cost: Duration,
    taken: u64,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool {
        spare: Vec::new(),
        is_busy: false,
        huge_cost: Duration::ZERO,
        small_cost: Duration::from_millis(1),
        taken: 0,
    });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Zeroed memory.
pub struct Block {
    /// `None` only while the block is being dropped.
    map: Option<MmapMut>,
    is_huge: bool,
}

impl Block {
    /// A huge page is usually the cheaper, but takes tens of times as long when the system has to
    /// make room for it, or a virtual machine has to get it back from its host. Then it pays only
    /// if it is going to be used again.
    pub fn take() -> Option<Self> {
        let spare = pool().spare.pop();
        if let Some((_, mut map)) = spare {
            // This also brings it into the cache, much faster than scattered writes would.
            map.fill(0);
            return Some(Self {
                map: Some(map),
                is_huge: true,
            });
        }
        let is_huge = {
            let mut pool = pool();
            pool.taken += 1;
            pool.is_busy
                || pool.huge_cost <= pool.small_cost
                || pool.taken.is_multiple_of(RETRY_HUGE_EVERY)
        };
        let (map, started) = (fresh(BLOCK_BYTES, is_huge)?, Instant::now());
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::PopulateWrite);
        let (cost, pool) = (started.elapsed(), &mut *pool());
        *if is_huge {
            &mut pool.huge_cost
        } else {
            &mut pool.small_cost
        } = cost;
        Some(Self {
            map: Some(map),
            is_huge,
        })
    }

    pub fn bytes(&self) -> &[u8] {
        self.map.as_deref().unwrap_or_default()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.map.as_deref_mut().unwrap_or_default()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.is_busy = pool.is_busy || std::thread::Builder::new().spawn(return_spare).is_ok();
        if pool.is_busy && self.is_huge {
            pool.spare
                .extend(self.map.take().map(|map| (Instant::now(), map)));
        }
    }
}

fn return_spare() {
    let mut is_busy = true;
    while is_busy {
        std::thread::sleep(LINGER);
        let mut pool = pool();
        let aged = pool
            .spare
            .partition_point(|(freed, _)| freed.elapsed() >= LINGER);
        let aged: Vec<_> = pool.spare.drain(..aged).collect();
        is_busy = !pool.spare.is_empty();
        pool.is_busy = is_busy;
        // Unmapping takes a while, and a query may be waiting.
        drop((pool, aged));
    }
}

/// Zeroed memory. The size of page is advice, which a system may refuse.
pub fn fresh(bytes: usize, is_huge: bool) -> Option<MmapMut> {
    let map = MmapMut::map_anon(bytes).ok()?;
    if is_huge {
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
    }
    Some(map)
}
