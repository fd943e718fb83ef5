//! Waits for a database file that another process has open.

use std::time::{Duration, Instant};

use rowgate_constraints::problem::{Problem, Result};

use crate::Monitor;

const CAUSE: &str = "locked";
/// DuckDB cannot queue for its lock, so it is tried again after so long.
const PAUSE: Duration = Duration::from_millis(100);

/// Tries `open` until it is not refused for a lock, or the time is up.
pub fn waiting<T>(wait: Duration, monitor: &Monitor, open: impl Fn() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match open() {
            Err(problem)
                if problem.cause == Some(CAUSE)
                    && started.elapsed() < wait
                    && !monitor.is_cancelled() =>
            {
                monitor.show(format!("waiting, since {}", problem.message));
                std::thread::sleep(PAUSE);
            }
            result => return result,
        }
    }
}

/// The problem of a lock on the database, if that is what DuckDB's `message` is about.
pub fn problem(database: &str, message: &str) -> Option<Problem> {
    if !message.contains("Could not set lock") {
        return None;
    }
    let mut words = format!("{database} is locked by another process");
    if let Some(holder) = holder(message) {
        words += &format!(": {holder}");
    }
    let help = "DuckDB lets one process at a time write to a file; close the other, or wait longer, as with --wait 5m";
    Some(Problem {
        cause: Some(CAUSE),
        ..Problem::new(words).help(help)
    })
}

/// The process that DuckDB's message names, without the advice that follows it.
fn holder(message: &str) -> Option<&str> {
    let (_, rest) = message.split_once("Conflicting lock is held in ")?;
    rest.split(". See also").next()?.split(". However").next()
}
