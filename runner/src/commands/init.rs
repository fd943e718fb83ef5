//! `rowgate init`

use std::fs;
use std::path::{Path, PathBuf};

use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::Status;

use super::CommandResult;
use crate::arguments::Common;
use crate::printable::printable;
use crate::report::{Format, Output};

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
        let parent = path.parent().unwrap_or(folder);
        if let Err(error) = fs::create_dir_all(parent).and_then(|()| fs::write(path, text)) {
            // None of the files was there before, and half a project would block the next try.
            for written in &paths {
                let _ = fs::remove_file(written);
            }
            return Err(Problem::io("write", path, &error).into());
        }
    }
    let names = paths.map(|path| path.display().to_string());
    if output.format == Format::Json {
        output.print_result("files", &names);
    } else {
        for name in &names {
            output.print(&format!("wrote {}\n", printable(name)));
        }
        output.print(&format!("\nNext: {}\n", next_command(folder)));
    }
    Ok(Status::Passed)
}

fn next_command(folder: &Path) -> String {
    if let Some(name) = folder.to_str()
        && !name.is_empty()
        && let Ok(quoted) = shlex::try_quote(name)
    {
        return format!("cd {} && rowgate run", printable(&quoted));
    }
    "rowgate run".to_owned()
}
