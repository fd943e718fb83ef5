//! `rowgate init`

use std::fs;
use std::path::{Path, PathBuf};

use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::Status;

use super::CommandResult;
use crate::arguments::Common;
use crate::report::{Format, Output, printable};

const FILES: [(&str, &str); 4] = [
    ("rowgate.toml", include_str!("../../starter/rowgate.toml")),
    (
        "data/orders.csv",
        include_str!("../../starter/data/orders.csv"),
    ),
    (
        "models/orders.sql",
        include_str!("../../starter/models/orders.sql"),
    ),
    (
        "models/revenue.sql",
        include_str!("../../starter/models/revenue.sql"),
    ),
];

/// Start a project with two small models. Overwrites nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rowgate init shop && cd shop && rowgate run")]
pub struct Options {
    /// The folder, which is made if need be [default: this one]
    folder: Option<PathBuf>,
}

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let folder = options
        .folder
        .as_deref()
        .or(common.project.as_deref())
        .unwrap_or(Path::new(""));
    let paths = FILES.map(|(name, _)| folder.join(name));
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Problem::new(format!("{} exists already", taken.display()))
            .help("name a folder that holds no project")
            .into());
    }
    for (path, (_, text)) in paths.iter().zip(FILES) {
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(path, text))
        };
        if let Err(error) = write() {
            // None of them was there before, and half a project would block the next try.
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
            return Err(Problem::io("write", path, &error).into());
        }
    }
    let names = paths.map(|path| path.display().to_string());
    if output.format == Format::Json {
        output.print_result("files", &names);
    } else {
        let enter = folder
            .to_str()
            .filter(|name| !name.is_empty())
            .and_then(|name| shlex::try_quote(name).ok());
        let enter = enter
            .map(|name| format!("cd {} && ", printable(&name)))
            .unwrap_or_default();
        let written: String = names
            .iter()
            .map(|name| format!("wrote {}\n", printable(name)))
            .collect();
        output.print(&format!("{written}\nNext: {enter}rowgate run\n"));
    }
    Ok(Status::Passed)
}
