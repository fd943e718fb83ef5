//! `rowgate report`

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::PathBuf;

use petgraph::graph::DiGraph;
use petgraph::visit::DfsPostOrder;
use rowgate_constraints::problem::Problem;
use rowgate_gate::history::Recorded;
use rowgate_gate::outcome::Status;
use rowgate_project::Project;

use super::CommandResult;
use crate::arguments::Common;
use crate::report::html::{self, Subject};
use crate::report::{Format, Output, printable};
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

type Records<'a> = BTreeMap<&'a str, &'a [Recorded]>;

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
    let records = history.chunk_by(|record, next| record.entry.name == next.entry.name);
    let records: Records = records
        .map(|records| (records[0].entry.name.as_str(), records))
        .collect();
    // A project that is being edited, or is not at hand, is no reason to go without its history.
    let project = workspace.load_project(output).ok();
    let subjects = match &project {
        Some(project) => of_project(project, &records),
        None => as_recorded(&records),
    };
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
    let mut graph = DiGraph::<&str, ()>::new();
    let nodes: BTreeMap<&str, _> = records
        .keys()
        .map(|name| (*name, graph.add_node(*name)))
        .collect();
    for (name, node) in &nodes {
        // petgraph lists the newest edge first.
        for parent in recorded_parents(records[name]).into_iter().rev() {
            if let Some(parent) = nodes.get(parent) {
                graph.add_edge(*node, *parent, ());
            }
        }
    }
    // Records of different runs can form a cycle, which a topological sort would refuse.
    let mut search = DfsPostOrder::empty(&graph);
    let mut subjects = Vec::new();
    for start in graph.node_indices() {
        search.move_to(start);
        while let Some(node) = search.next(&graph) {
            let name = graph[node];
            subjects.push(Subject {
                name,
                parents: recorded_parents(records[name]),
                records: records[name],
            });
        }
    }
    subjects
}

/// What a model read in its last run.
fn recorded_parents(records: &[Recorded]) -> Vec<&str> {
    let Some(last_run) = records.iter().rfind(|record| record.command == "run") else {
        return Vec::new();
    };
    last_run
        .entry
        .depends_on
        .iter()
        .map(String::as_str)
        .collect()
}
