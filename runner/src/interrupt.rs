//! Ctrl-C: stops the running statements, so that the open transaction is rolled back, and ends with
//! code 130.

use std::io::Write;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rowgate_engine::Monitor;

use crate::progress;

pub const EXIT_CODE: u8 = 130;

/// How long the program has to stop in good order. Ending it after that loses nothing either: what
/// is not committed is never part of the database.
const GRACE: Duration = Duration::from_millis(800);
pub const OUTCOME: &str = "interrupted; each table is as it was, or wholly new";
/// How often the running statements are told to stop.
const REPEAT: Duration = Duration::from_millis(20);

static MONITOR: LazyLock<Arc<Monitor>> =
    LazyLock::new(|| Arc::new(Monitor::new(progress::on_terminal())));

pub fn listen() {
    // Without a handler, the signal ends the process, which is safe too.
    let _ = ctrlc::set_handler(|| {
        for _ in 0..GRACE.div_duration_f32(REPEAT) as u32 {
            MONITOR.cancel();
            std::thread::sleep(REPEAT);
        }
        let _ = writeln!(std::io::stderr(), "{OUTCOME}");
        std::process::exit(EXIT_CODE.into());
    });
}

/// The monitor that Ctrl-C cancels.
pub fn monitor() -> Arc<Monitor> {
    Arc::clone(&MONITOR)
}

pub fn is_requested() -> bool {
    MONITOR.is_cancelled()
}
