//! Picks models by `name`, `+name`, `name+`, `tag:x` or path.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use petgraph::Direction::{Incoming, Outgoing};
use rowgate_constraints::problem::{Problem, Problems, Result};

use crate::{Node, Project};

#[derive(Default)]
pub struct Selectors {
    pub select: Vec<String>,
    pub exclude: Vec<String>,
}

impl Selectors {
    /// Whether any of them picks by what models read.
    pub fn follow_dependencies(&self) -> bool {
        let mut all = self.select.iter().chain(&self.exclude);
        all.any(|selector| selector.starts_with('+') || selector.ends_with('+'))
    }

    /// The chosen models. With no selector, all are chosen.
    pub fn choose(&self, project: &Project) -> std::result::Result<BTreeSet<usize>, Problems> {
        let mut problems = Problems::default();
        let mut matching = |selectors: &[String]| -> BTreeSet<usize> {
            selectors
                .iter()
                .filter_map(|selector| problems.note(project.select(selector)))
                .flatten()
                .collect()
        };
        let chosen = if self.select.is_empty() {
            (0..project.nodes.len()).collect()
        } else {
            matching(&self.select)
        };
        let chosen = &chosen - &matching(&self.exclude);
        if chosen.is_empty() && problems.0.is_empty() {
            problems.push(Problem::new("the selectors leave no model"));
        }
        problems.or(chosen)
    }
}

impl Project {
    /// A selector that matches nothing is an error: a typo must not pass as a run in which all held.
    pub fn select(&self, selector: &str) -> Result<BTreeSet<usize>> {
        let core = selector.trim_matches('+');
        let matching = |test: &dyn Fn(&Node) -> bool| {
            (0..self.nodes.len())
                .filter(|index| test(&self.nodes[*index]))
                .collect()
        };
        let mut found: BTreeSet<usize> = match core.strip_prefix("tag:") {
            Some(tag) => matching(&|model| model.has_tag(tag)),
            None => matching(&|model| model.name.eq_ignore_ascii_case(core)),
        };
        if found.is_empty() && !core.is_empty() {
            let path = plain(Path::new(core.strip_prefix("path:").unwrap_or(core)));
            found = matching(&|model| model.is_under(&path));
        }
        if found.is_empty() {
            let names = || self.nodes.iter().map(|model| model.name.as_str());
            let in_schema = names().find(|name| {
                name.rsplit('.')
                    .next()
                    .is_some_and(|table| table.eq_ignore_ascii_case(core))
            });
            return Err(Problem::new(format!("no model matches `{selector}`"))
                .suggest(in_schema.unwrap_or(core), names()));
        }
        let upstream = if selector.starts_with('+') {
            self.graph.reach(&found, Incoming)
        } else {
            BTreeSet::new()
        };
        let downstream = if selector.ends_with('+') {
            self.graph.reach(&found, Outgoing)
        } else {
            found
        };
        Ok(&upstream | &downstream)
    }
}

impl Node {
    fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own.eq_ignore_ascii_case(tag))
            || self
                .body
                .checks
                .iter()
                .any(|check| check.notes.has_tag(tag))
    }

    /// The path may start at the project, at its models' folder, or where the command was typed.
    fn is_under(&self, path: &Path) -> bool {
        let below_models: PathBuf = self.path.iter().skip(1).collect();
        [
            self.path.as_path(),
            &below_models,
            Path::new(&self.body.file.path),
        ]
        .iter()
        .any(|own| own.starts_with(path))
    }
}

fn plain(path: &Path) -> PathBuf {
    path.components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}
