//! How the program watches the work, and cancels it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

/// Says how far a running statement has come, in percent.
pub type Gauge = Box<dyn Fn() -> Option<f64> + Send>;

/// Somewhere to show what is taking time.
pub trait Progress: Send + Sync {
    fn show(&self, activity: String);
    fn watch(&self, gauge: Gauge);
}

#[derive(Default)]
pub struct Monitor {
    progress: Option<Box<dyn Progress>>,
    is_cancelled: AtomicBool,
    /// Each commit in progress holds this for reading.
    commits: RwLock<()>,
    stoppers: Mutex<Vec<Box<dyn Fn() + Send>>>,
}

impl Monitor {
    pub fn new(progress: Option<Box<dyn Progress>>) -> Self {
        Self {
            progress,
            ..Self::default()
        }
    }

    pub fn show(&self, activity: String) {
        if let Some(progress) = &self.progress {
            progress.show(activity);
        }
    }

    /// Stops the running statements, unless one is a commit. DuckDB forgets an interrupt when its
    /// next statement starts, so this is to be called again and again until the work has ended.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
        rowgate_extension::kernels::cancel();
        if let Ok(_no_commits) = self.commits.try_write() {
            let stoppers = self.stoppers.lock().unwrap_or_else(PoisonError::into_inner);
            for stop in stoppers.iter() {
                stop();
            }
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    /// Keeps [`Self::cancel`] from stopping the commit, which would then give an error whether or
    /// not it took effect.
    pub fn while_committing<T>(&self, commit: impl FnOnce() -> T) -> T {
        let _committing = self.commits.read();
        commit()
    }

    #[cfg(feature = "spark")]
    pub(crate) fn is_committing(&self) -> bool {
        self.commits.try_write().is_err()
    }

    pub(crate) fn progress(&self) -> Option<&dyn Progress> {
        self.progress.as_deref()
    }

    /// Registers a way to stop a connection's running statement.
    pub(crate) fn on_cancel(&self, stop: impl Fn() + Send + 'static) {
        self.stoppers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(Box::new(stop));
    }
}
