//! Which models and relations the page shows, and in what order.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::DiGraph;
use petgraph::visit::DfsPostOrder;
use rowgate_gate::history::Recorded;
use rowgate_project::Project;

/// A model or relation to show.
pub struct Subject<'a> {
    pub name: &'a str,
    pub parents: Vec<&'a str>,
    /// Oldest first. Empty for a model that has never run.
    pub records: &'a [Recorded],
}

type Records<'a> = BTreeMap<&'a str, &'a [Recorded]>;

/// Each subject after its parents. `history` is sorted by name.
pub fn subjects<'a>(project: Option<&'a Project>, history: &'a [Recorded]) -> Vec<Subject<'a>> {
    let records: Records = history
        .chunk_by(|record, next| record.entry.name == next.entry.name)
        .map(|records| (records[0].entry.name.as_str(), records))
        .collect();
    match project {
        Some(project) => of_project(project, &records),
        None => as_recorded(&records),
    }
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
