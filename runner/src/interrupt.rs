//! Ctrl-C: stops the running statements, so that the open transaction is rolled back, and ends with code 130.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;

pub const EXIT_CODE: u8 = 130;

/// How long the program has to stop in good order. Ending it there loses nothing either: what is not committed is
/// never part of the database.
const GRACE: Duration = Duration::from_millis(800);
pub const OUTCOME: &str = "interrupted; each table is as it was, or wholly new";
const REPEAT: Duration = Duration::from_millis(20);

static REQUESTED: AtomicBool = AtomicBool::new(false);
static HOLDS: RwLock<()> = RwLock::new(());
static STOPPERS: Mutex<Vec<Box<dyn Fn() + Send>>> = Mutex::new(Vec::new());

pub fn listen() {
    // Without a handler, the signal ends the process, which is safe too.
    let _ = ctrlc::set_handler(|| {
        REQUESTED.store(true, Ordering::SeqCst);
        rowgate_extension::kernels::cancel();
        // DuckDB forgets an interrupt when its next statement starts.
        for _ in 0..GRACE.div_duration_f32(REPEAT) as u32 {
            if let Ok(_no_holds) = HOLDS.try_write() {
                STOPPERS.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|stop| stop());
            }
            std::thread::sleep(REPEAT);
        }
        let _ = writeln!(std::io::stderr(), "{OUTCOME}");
        std::process::exit(EXIT_CODE.into());
    });
}

/// Registers a way to stop an engine's running statement.
pub fn on_request(stop: impl Fn() + Send + 'static) {
    STOPPERS.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(stop));
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// Lets statements run to their end. One that is stopped as it commits gives an error whether or not it did.
pub fn holding<T>(work: impl FnOnce() -> T) -> T {
    let _hold = HOLDS.read();
    work()
}

#[cfg(feature = "spark")]
pub fn is_held() -> bool {
    HOLDS.try_write().is_err()
}
