//! The views that stand in for a table where a dbt test has none to gate.

use std::collections::BTreeSet;
use std::path::Path;

use rowgate_constraints::problem::{Problems, Result};
use rowgate_constraints::{Parser, TableName};
use rowgate_project::loader::LoadedNodes;
use rowgate_project::template::JinjaRelation;
use rowgate_project::write::{ModelKind, WriteSettings};
use rowgate_project::{Body, Node, NodeKind, SourceFile, view_for_checks};

use super::loaded::Test;
use crate::sources::{SourceTable, source_node_name};

/// The name of the node for a test that reads no other.
pub fn test_node_name(test: &Test) -> String {
    format!("test:{}", test.name)
}

/// Adds a view for each tested source and for each test that reads nothing, and keeps the view of
/// each tested ephemeral model. Whatever reads the source or the model waits for its view.
pub fn add(
    tests: &[Test],
    sources: &[&SourceTable],
    loaded: &mut LoadedNodes,
    parser: &dyn Parser,
    problems: &mut Problems,
) {
    let mut tested = BTreeSet::<&TableName>::new();
    for test in tests {
        if let Some(subject) = &test.subject {
            tested.extend(&subject.node);
        } else if test.effects.used.is_empty() {
            let name = test_node_name(test);
            let node = view(
                NodeKind::Test,
                &name,
                "SELECT 1 AS ok",
                test,
                &test.path,
                parser,
            );
            loaded.nodes.extend(problems.note(node));
        } else if !test.effects.used.iter().any(is_published) {
            tested.extend(test.effects.used.iter().flat_map(|relation| &relation.node));
        }
    }
    for source in sources {
        if let Some(relation) = &source.relation
            && let Some(table) = &relation.node
            && tested.contains(table)
            && let Some(test) = tests.iter().find(|test| test.parsed.named.contains(table))
        {
            let name = source_node_name(&source.described.name);
            let query = format!("SELECT * FROM {}", relation.sql);
            let node = view(
                NodeKind::Source,
                &name,
                &query,
                test,
                &source.described.path,
                parser,
            );
            loaded.nodes.extend(problems.note(node).map(|node| Node {
                labels: source.labels(),
                unsupported: Vec::from_iter(source.unsupported.clone()),
                ..node
            }));
        }
    }
    loaded.drop_unchecked_ephemerals(|node| {
        tested.contains(&parser.search_path().full_name(&node.table))
    });
}

fn is_published(relation: &JinjaRelation) -> bool {
    relation.node_kind.is_some_and(NodeKind::is_published)
}

/// A view whose errors point to the test that it is there for.
fn view(
    kind: NodeKind,
    name: &str,
    query: &str,
    test: &Test,
    path: &Path,
    parser: &dyn Parser,
) -> Result<Node> {
    let write = WriteSettings {
        kind: Some(ModelKind::View),
        ..WriteSettings::default()
    };
    let body = Body::new(
        SourceFile::standing_for(query, &test.place),
        Vec::new(),
        parser.lexicon(),
    )?;
    Ok(Node {
        path: path.to_owned(),
        ..Node::new(
            kind,
            name.to_owned(),
            view_for_checks(name),
            write.write()?,
            body,
        )
    })
}
