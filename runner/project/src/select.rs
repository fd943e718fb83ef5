//! Picks nodes by `name`, `+name`, `name+`, `tag:x` or path.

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
    /// Whether any of them picks by what nodes read.
    pub fn follow_dependencies(&self) -> bool {
        let mut all = self.select.iter().chain(&self.exclude);
        all.any(|selector| selector.starts_with('+') || selector.ends_with('+'))
    }

    /// The chosen nodes. With no selector, all are chosen.
    pub fn choose(&self, project: &Project) -> std::result::Result<BTreeSet<usize>, Problems> {
        let mut problems = Problems::default();
        let mut chosen = BTreeSet::new();
        if self.select.is_empty() {
            chosen.extend(0..project.nodes.len());
        }
        for selector in &self.select {
            chosen.extend(problems.note(project.select(selector)).unwrap_or_default());
        }
        for selector in &self.exclude {
            chosen = &chosen - &problems.note(project.select(selector)).unwrap_or_default();
        }
        if chosen.is_empty() && problems.0.is_empty() {
            problems.push(Problem::new("the selectors leave no model"));
        }
        problems.or(chosen)
    }
}

impl Project {
    /// The nodes that one selector picks. To match nothing is an error, so that a typo cannot pass
    /// as a run in which every check held.
    pub fn select(&self, selector: &str) -> Result<BTreeSet<usize>> {
        let pattern = selector.trim_matches('+');
        let matched = self.matching(pattern);
        if matched.is_empty() {
            let names = || self.nodes.iter().map(|node| node.name.as_str());
            let with_schema = names().find(|name| {
                let table = name.rsplit('.').next().unwrap_or(name);
                table.eq_ignore_ascii_case(pattern)
            });
            return Err(Problem::new(format!("no model matches `{selector}`"))
                .suggest(with_schema.unwrap_or(pattern), names()));
        }
        let mut selected = matched.clone();
        if selector.starts_with('+') {
            selected.extend(self.graph.reach(&matched, Incoming));
        }
        if selector.ends_with('+') {
            selected.extend(self.graph.reach(&matched, Outgoing));
        }
        Ok(selected)
    }

    /// The nodes with this tag or name, or else those under this path.
    fn matching(&self, pattern: &str) -> BTreeSet<usize> {
        let found = match pattern.strip_prefix("tag:") {
            Some(tag) => self.nodes_where(|node| node.has_tag(tag)),
            None => self.nodes_where(|node| node.name.eq_ignore_ascii_case(pattern)),
        };
        if !found.is_empty() || pattern.is_empty() {
            return found;
        }
        let path = without_dots(Path::new(pattern.strip_prefix("path:").unwrap_or(pattern)));
        self.nodes_where(|node| node.is_under(&path))
    }

    fn nodes_where(&self, test: impl Fn(&Node) -> bool) -> BTreeSet<usize> {
        (0..self.nodes.len())
            .filter(|index| test(&self.nodes[*index]))
            .collect()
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

fn without_dots(path: &Path) -> PathBuf {
    path.components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::project;

    /// The names of the chosen nodes, or the first problem's message.
    fn choose(select: &[&str], exclude: &[&str]) -> String {
        let (project, _) = project(&[
            ("raw", "SELECT 1"),
            ("clean", "-- @tags: daily\nSELECT * FROM raw"),
            ("mart", "SELECT * FROM clean"),
            (
                "other",
                "-- @constraint: unique(id)\n--   tags: daily\nSELECT * FROM raw",
            ),
        ]);
        let owned = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
        let selectors = Selectors {
            select: owned(select),
            exclude: owned(exclude),
        };
        match selectors.choose(&project) {
            Ok(chosen) => {
                Vec::from_iter(chosen.iter().map(|node| project.nodes[*node].name.as_str()))
                    .join(" ")
            }
            Err(problems) => problems.0[0].message.clone(),
        }
    }

    #[test]
    fn a_selector_picks_by_name_tag_path_or_dependency() {
        for (selector, chosen) in [
            ("CLEAN", "clean"),
            ("+clean", "raw clean"),
            ("clean+", "clean mart"),
            ("+clean+", "raw clean mart"),
            ("tag:daily", "clean other"),
            ("./models/mart.sql", "mart"),
            ("path:models", "raw clean mart other"),
        ] {
            assert_eq!(choose(&[selector], &[]), chosen, "{selector}");
        }
        assert_eq!(choose(&[], &["clean+"]), "raw other");
    }

    #[test]
    fn choosing_nothing_is_an_error() {
        assert_eq!(choose(&["raw", "claen"], &[]), "no model matches `claen`");
        assert_eq!(choose(&[], &["+"]), "no model matches `+`");
        assert_eq!(choose(&["raw"], &["raw"]), "the selectors leave no model");
    }
}
