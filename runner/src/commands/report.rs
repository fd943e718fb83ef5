//! `rowgate report`

use std::num::NonZeroU32;
use std::path::PathBuf;

use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::Status;

use super::CommandResult;
use crate::arguments::Common;
use crate::printable::printable;
use crate::report::{Format, Output, html};
use crate::workspace::{Workspace, project_name};

/// Write one web page with the model graph, each check's result, and charts of the history
#[derive(clap::Args)]
pub struct Options {
    /// The file to write
    #[arg(
        short,
        long,
        value_name = "FILE",
        default_value = "rowgate-report.html"
    )]
    output: PathBuf,
    /// How many of the latest records each chart shows
    #[arg(long, value_name = "N", default_value = "30")]
    last: NonZeroU32,
}

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let workspace = Workspace::open(common)?;
    let path = &options.output;
    let is_page = path.extension().is_some_and(|ending| {
        ["html", "htm"]
            .iter()
            .any(|own| ending.eq_ignore_ascii_case(own))
    });
    if path.is_file() && !is_page {
        let problem = Problem::new(format!("{} exists, and is no web page", path.display()));
        return Err(problem
            .help("give --output a name that ends in .html")
            .into());
    }
    let history = super::history::load(&workspace, options.last.get() as usize)?;
    if history.is_empty() {
        return Err(Problem::new("nothing is recorded yet")
            .help("`rowgate run` records, and so does --record")
            .into());
    }
    // A project that is being edited, or is not at hand, is no reason to go without its history.
    let project = workspace.load_project(output).ok();
    let subjects = html::subjects(project.as_ref(), &history);
    let page = html::page(&project_name(common), &subjects)?;
    rowgate_gate::replace_file(path, |partial| {
        std::fs::write(partial, page).map_err(|error| Problem::io("write", path, &error))
    })?;
    let path = path.display().to_string();
    match output.format {
        Format::Json => output.print_result("file", &path),
        _ => output.print(&format!("Wrote {}\n", printable(&path))),
    }
    Ok(Status::Passed)
}
