//! The `rowgate` program: `project` reads models, `gate` builds and judges them on an `engine`, and `report` says how
//! it went. Each of `commands` joins those for one subcommand.

mod cli;
mod commands;
mod engine;
mod gate;
mod history;
mod interrupt;
mod json_checks;
mod problem;
mod profile;
mod progress;
pub mod project;
mod report;
mod sensitive;

use std::process::ExitCode;

use problem::Problem;
use report::{Output, Report};

pub fn main() -> ExitCode {
    // A panic is reported below, in the format that was asked for.
    std::panic::set_hook(Box::new(|_| {}));
    interrupt::listen();
    let cli = match cli::parse() {
        Ok(cli) => cli,
        Err(code) => return code,
    };
    let output = Output::new(cli.common.format, cli.common.notify.clone());
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| commands::run(&cli, &output)));
    let outcome = outcome.unwrap_or_else(|panic| Err(Problem::of_panic(&*panic).into()));
    let status = outcome.unwrap_or_else(|problems| output.finish(&Report::of_problems(problems)));
    output.exit_code(status)
}
