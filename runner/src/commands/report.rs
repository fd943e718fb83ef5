//! `rowgate report`

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::PathBuf;

use rowgate_constraints::problem::Problem;
use rowgate_gate::history::Recorded;
use rowgate_gate::outcome::Status;
use rowgate_project::Project;
use rowgate_project::config::absolute;

use super::CommandResult;
use crate::arguments::Common;
use crate::report::html::{self, Subject};
use crate::report::{Format, Output, printable};
use crate::workspace::Workspace;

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

type Records<'a> = BTreeMap<&'a str, &'a [Recorded]>;

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let (workspace, path) = (Workspace::open(common)?, &options.output);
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
    let records = history.chunk_by(|record, next| record.entry.name == next.entry.name);
    let records: Records = records
        .map(|records| (records[0].entry.name.as_str(), records))
        .collect();
    // A project that is being edited, or is not at hand, is no reason to go without its history.
    let project = workspace.load_project(output).ok();
    let subjects = project.as_ref().map_or_else(
        || as_recorded(&records),
        |project| of_project(project, &records),
    );
    let root = absolute(&workspace.config.root)?;
    let root = root.canonicalize().unwrap_or(root);
    let page = html::page(
        &root.file_name().unwrap_or_default().to_string_lossy(),
        &subjects,
    )?;
    let written = path
        .parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, page));
    written.map_err(|error| Problem::io("write", path, &error))?;
    let path = path.display().to_string();
    match output.format {
        Format::Json => output.print_result("file", &path),
        _ => output.print(&format!("Wrote {}\n", printable(&path))),
    }
    Ok(Status::Passed)
}

/// Today's models, and then the tables and files that were recorded.
fn of_project<'a>(project: &'a Project, records: &Records<'a>) -> Vec<Subject<'a>> {
    let name = |index: usize| project.nodes[index].name.as_str();
    let models = project.graph.order.iter().map(|index| Subject {
        name: name(*index),
        parents: project.graph.parents(*index).map(name).collect(),
        records: records.get(name(*index)).copied().unwrap_or_default(),
    });
    let names: BTreeSet<&str> = project
        .nodes
        .iter()
        .map(|model| model.name.as_str())
        .collect();
    let others = as_recorded(records).into_iter().filter(|other| {
        !names.contains(other.name)
            && other
                .records
                .last()
                .is_some_and(|record| record.entry.kind.is_none())
    });
    models.chain(others).collect()
}

/// Everything in the history, each after what it read in its last run.
fn as_recorded<'a>(records: &Records<'a>) -> Vec<Subject<'a>> {
    let parents = |name: &str| -> Vec<&'a str> {
        let last_run = records
            .get(name)
            .and_then(|records| records.iter().rfind(|record| record.command == "run"));
        last_run
            .iter()
            .flat_map(|record| &record.entry.depends_on)
            .map(String::as_str)
            .collect()
    };
    let (mut subjects, mut seen) = (Vec::new(), BTreeSet::new());
    let mut waiting: Vec<(&str, bool)> = records.keys().rev().map(|name| (*name, false)).collect();
    while let Some((name, has_parents_placed)) = waiting.pop() {
        if has_parents_placed {
            subjects.extend(records.get(name).map(|records| Subject {
                name,
                parents: parents(name),
                records,
            }));
        } else if seen.insert(name) {
            waiting.push((name, true));
            waiting.extend(parents(name).into_iter().map(|parent| (parent, false)));
        }
    }
    subjects
}
