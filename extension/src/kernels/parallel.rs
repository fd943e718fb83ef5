//! Spreads the last step of a kernel over the allowed threads, which the engine leaves idle
//! meanwhile.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Result;

static CANCELLED: AtomicBool = AtomicBool::new(false);

/// Makes every kernel of this process stop soon, for good. DuckDB's own interrupt does not reach
/// native code.
pub fn cancel() {
    CANCELLED.store(true, Ordering::Relaxed);
}

pub fn stop_if_cancelled() -> Result<()> {
    if CANCELLED.load(Ordering::Relaxed) {
        Err("interrupted".to_owned())
    } else {
        Ok(())
    }
}

/// Runs `work` on every job, and returns the state of each thread that took part.
pub fn each<J: Send, S: Default + Send>(
    threads: usize,
    jobs: impl ExactSizeIterator<Item = J> + Send,
    work: impl Fn(&mut S, J) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let helpers = threads.min(jobs.len()).saturating_sub(1);
    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().ok()?.next();
    let worker = || {
        let mut state = S::default();
        while let Some(job) = next() {
            stop_if_cancelled()?;
            work(&mut state, job)?;
        }
        Ok(state)
    };
    std::thread::scope(|scope| {
        // If the system has no thread to give, the others do its share.
        let helpers: Vec<_> = (0..helpers)
            .filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, worker).ok())
            .collect();
        let own = worker();
        let theirs = helpers.into_iter().map(|helper| {
            helper
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        std::iter::once(own).chain(theirs).collect()
    })
}
