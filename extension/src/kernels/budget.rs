//! The memory, threads and disk that the kernels may use.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::Result;

/// The most that the groups of aggregates under `GROUP BY` or `OVER` may hold. It is small because
/// only a planned query passes the memory limit on, so a direct call may run under a lower limit
/// than is known.
const MAX_GROUP_BYTES: usize = 64 << 20;

/// Shared by every kernel that runs under the same settings.
pub struct Budget {
    bytes: usize,
    used: AtomicUsize,
    pub threads: usize,
    spill_folder: Option<PathBuf>,
}

impl Budget {
    /// The one budget for these settings. A process sees few different ones, so none is ever freed.
    pub fn shared(
        memory_limit: usize,
        threads: usize,
        spill_folder: Option<PathBuf>,
    ) -> &'static Self {
        type Settings = (usize, usize, Option<PathBuf>);
        static ALL: Mutex<BTreeMap<Settings, &'static Budget>> = Mutex::new(BTreeMap::new());
        // DuckDB fills its whole limit with cached blocks and cannot be told to make room, so take
        // only a share.
        let bytes = if spill_folder.is_some() {
            memory_limit / 4
        } else {
            memory_limit
        };
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry((bytes, threads, spill_folder.clone()))
            .or_insert_with(|| {
                Box::leak(Box::new(Self {
                    bytes,
                    used: AtomicUsize::new(0),
                    threads: threads.clamp(1, 256),
                    spill_folder,
                }))
            })
    }

    /// The budget for state that is kept for each group. It cannot spill, which would take a file
    /// for each.
    pub fn for_groups(&self) -> &'static Self {
        Self::shared(self.bytes.min(MAX_GROUP_BYTES), 1, None)
    }

    /// Claims `bytes` until the reservation is dropped, if that many are left.
    pub fn reserve(&'static self, bytes: usize) -> Option<Reservation> {
        let mut reservation = Reservation {
            budget: self,
            bytes: 0,
        };
        reservation.grow(bytes).then_some(reservation)
    }

    /// What one thread may hold while it works on a partition.
    pub(super) fn working_bytes(&self) -> usize {
        (self.bytes / 2 / self.threads).max(1 << 20)
    }

    /// A file with no name, which therefore vanishes however the process ends.
    pub(super) fn spill_file(&self) -> Result<File> {
        let folder = self.spill_folder.as_deref().ok_or(
            "out of memory: the keys do not fit in memory_limit, and temp_directory is not set for them to spill to",
        )?;
        // DuckDB makes and removes the folder as it needs it. Making it here would leave it behind.
        let existing = folder
            .ancestors()
            .find(|path| path.is_dir())
            .unwrap_or(Path::new("."));
        tempfile::tempfile_in(existing).map_err(|error| self.spill_error(&error))
    }

    pub(super) fn spill_error(&self, error: &std::io::Error) -> String {
        let folder = self
            .spill_folder
            .as_deref()
            .unwrap_or(Path::new(""))
            .display();
        format!(
            "cannot spill keys to {folder}: {error}. Free some space, point temp_directory elsewhere or raise memory_limit"
        )
    }
}

pub struct Reservation {
    budget: &'static Budget,
    bytes: usize,
}

impl Reservation {
    /// Claims `bytes` more, and says whether that many were left.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let add = |used: usize| {
            used.checked_add(bytes)
                .filter(|used| *used <= self.budget.bytes)
        };
        let fits = self
            .budget
            .used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
            .is_ok();
        if fits {
            self.bytes += bytes;
        }
        fits
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
