//! The `rowgate` program. Each of `commands` opens a `workspace`, has the gate do the work, and
//! gives the outcome to `report`.

mod arguments;
mod cli;
mod commands;
mod interrupt;
mod printable;
mod progress;
mod report;
mod workspace;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::Outcome;

use report::{Output, Webhook};

fn main() -> ExitCode {
    // A panic is reported below, in the format that was asked for.
    std::panic::set_hook(Box::new(|_| {}));
    interrupt::listen();
    let cli = match cli::parse() {
        Ok(cli) => cli,
        Err(code) => return code,
    };
    let webhook = cli.common.notify.clone().map(|url| Webhook {
        url,
        project: workspace::project_name(&cli.common),
    });
    let output = Output::new(cli.common.format, webhook);
    let result = catch_unwind(AssertUnwindSafe(|| cli.run(&output)))
        .unwrap_or_else(|panic| Err(Problem::of_panic(&*panic).into()));
    let status = result.unwrap_or_else(|problems| output.finish(&Outcome::of_problems(problems)));
    output.exit_code(status)
}
