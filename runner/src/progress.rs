//! A line on the terminal that says what is taking time. It is hidden when standard error is no
//! terminal.

use std::io::IsTerminal;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use rowgate_engine::{Gauge, Progress};

use crate::printable::printable;

/// Work that is over sooner than this shows nothing.
const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
struct State {
    activity: Option<(String, Instant)>,
    gauges: Vec<Gauge>,
    line: Option<ProgressBar>,
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    if is_shown() {
        std::thread::spawn(|| {
            loop {
                std::thread::sleep(TICK);
                with_state(draw);
            }
        });
    }
    Mutex::default()
});

fn with_state<T>(work: impl FnOnce(&mut State) -> T) -> T {
    work(&mut STATE.lock().unwrap_or_else(PoisonError::into_inner))
}

fn draw(state: &mut State) {
    let Some((activity, since)) = &state.activity else {
        return;
    };
    if since.elapsed() <= DELAY {
        return;
    }
    let percent = state
        .gauges
        .iter()
        .find_map(|gauge| gauge())
        .map(|percent| format!(" {percent:.0}%"))
        .unwrap_or_default();
    let style = || {
        ProgressStyle::with_template("{spinner} {wide_msg}")
            .unwrap_or(ProgressStyle::default_spinner())
    };
    let line = state
        .line
        .get_or_insert_with(|| ProgressBar::new_spinner().with_style(style()));
    line.set_message(format!(
        "{}{percent} ({} s)",
        printable(activity),
        since.elapsed().as_secs()
    ));
    line.tick();
}

fn is_shown() -> bool {
    std::io::stderr().is_terminal()
}

pub fn on_terminal() -> Option<Box<dyn Progress>> {
    is_shown().then(|| Box::new(Terminal) as Box<dyn Progress>)
}

struct Terminal;

impl Progress for Terminal {
    fn show(&self, activity: String) {
        with_state(|state| state.activity = Some((activity, Instant::now())));
    }

    fn watch(&self, gauge: Gauge) {
        with_state(|state| state.gauges.push(gauge));
    }
}

/// Takes the line away, as must be done before anything else is printed.
pub fn clear() {
    with_state(|state| {
        state.activity = None;
        if let Some(line) = state.line.take() {
            line.finish_and_clear();
        }
    });
}
