//! `rowgate completions`

use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use rowgate_constraints::catalogue;
use rowgate_gate::outcome::Status;

use super::CommandResult;
use crate::report::Output;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  rowgate completions bash > ~/.local/share/bash-completion/completions/rowgate"
)]
pub struct Options {
    shell: Shell,
}

/// `cli` describes the whole command line.
pub fn run(options: &Options, cli: clap::Command, output: &Output) -> CommandResult {
    // Offered as completions only: the real parser takes any text there.
    let names =
        || PossibleValuesParser::new(catalogue::ALL.iter().map(|definition| definition.name));
    let mut command = cli
        .mut_subcommand("explain", |explain| {
            explain.mut_arg("name", |name| name.value_parser(names()))
        })
        .mut_subcommand("check", |check| {
            check.mut_arg("constraints", |constraints| {
                constraints.value_parser(names())
            })
        });
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut command, "rowgate", &mut script);
    output.print(&String::from_utf8_lossy(&script));
    Ok(Status::Passed)
}
