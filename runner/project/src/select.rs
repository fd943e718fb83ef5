//! Picks nodes and tests by name, tag, path or another label, and by what they read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use petgraph::Direction::{self, Incoming, Outgoing};
use rowgate_constraints::problem::{Problem, Problems, Result};

use crate::data_test::DataTest;
use crate::selector_syntax::Criterion;
use crate::{Declared, Labels, Node, Project, Selection};

/// How deep named selections may name each other.
const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub struct Selectors {
    pub select: Vec<String>,
    pub exclude: Vec<String>,
}

#[derive(Default)]
pub struct Chosen {
    pub nodes: BTreeSet<usize>,
    /// The ids of the chosen tests, by the node that each is a check of. That need not be chosen.
    pub tests: BTreeMap<usize, BTreeSet<String>>,
    /// The ids of the tests that read a chosen node, and are not excluded. dbt would run them all.
    indirect_tests: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item<'a> {
    Node(usize),
    /// A node, and the id of one of its tests.
    Test(usize, &'a str),
}

type Items<'a> = BTreeSet<Item<'a>>;

impl Selectors {
    /// Whether any of them may pick by what nodes read.
    pub fn follow_dependencies(&self) -> bool {
        let mut all = self.select.iter().chain(&self.exclude);
        all.any(|selector| selector.contains(['+', '@']) || selector.contains("selector:"))
    }

    /// With no selector, the project's default selection is chosen, or else everything.
    pub fn choose(&self, project: &Project) -> std::result::Result<Chosen, Problems> {
        let mut problems = Problems::default();
        let mut picked = |selectors: &[String]| -> Items {
            let each = selectors
                .iter()
                .filter_map(|text| problems.note(project.pick(text)));
            each.flatten().collect()
        };
        let selected = match (&project.selections.default, self.select.is_empty()) {
            (_, false) => picked(&self.select),
            (Some(name), true) if self.exclude.is_empty() => picked(&[format!("selector:{name}")]),
            (_, true) => project.with_tests(0..project.nodes.len()),
        };
        let excluded = picked(&self.exclude);
        let mut chosen = Chosen::of(&selected - &excluded, project);
        chosen.indirect_tests = project.tests_that_read(&chosen.nodes, &excluded);
        if chosen.nodes.is_empty() && chosen.tests.is_empty() && problems.0.is_empty() {
            problems.push(Problem::new("the selectors leave no model"));
        }
        for problem in chosen
            .nodes
            .iter()
            .flat_map(|node| &project.nodes[*node].unsupported)
        {
            problems.push(problem.clone());
        }
        problems.or(chosen)
    }
}

impl Chosen {
    fn of(items: Items, project: &Project) -> Self {
        let mut chosen = Self::default();
        for item in items {
            match item {
                Item::Node(node) => chosen.nodes.insert(node),
                Item::Test(node, id) => chosen.tests.entry(node).or_default().insert(id.to_owned()),
            };
        }
        // A node that publishes nothing is there only for its checks.
        for (index, node) in project.nodes.iter().enumerate() {
            if node.is_published() {
                continue;
            }
            if chosen.tests.contains_key(&index) {
                chosen.nodes.insert(index);
            } else if node.body.checks.iter().all(|check| check.test.is_some()) {
                chosen.nodes.remove(&index);
            }
        }
        chosen
    }

    pub fn has_test(&self, node: usize, check: &Declared) -> bool {
        let ids = self.tests.get(&node);
        ids.zip(check.test.as_ref())
            .is_some_and(|(ids, test)| ids.contains(&test.labels.id))
    }

    /// Whether the check is a test that is chosen, or that reads a chosen node.
    pub fn bears_on_test(&self, node: usize, check: &Declared) -> bool {
        let is_indirect = |test: &Arc<DataTest>| self.indirect_tests.contains(&test.labels.id);
        self.has_test(node, check) || check.test.as_ref().is_some_and(is_indirect)
    }

    /// Takes the tests that were left out off the chosen nodes, and tells templates what is chosen.
    pub fn apply(&self, project: &mut Project) {
        let mut ids = Vec::new();
        for &index in &self.nodes {
            let node = &mut project.nodes[index];
            ids.extend(node.is_published().then(|| node.labels.id.clone()));
            for body in node.bodies_mut() {
                body.checks
                    .retain(|check| check.test.is_none() || self.has_test(index, check));
            }
        }
        ids.extend(self.tests.values().flatten().cloned());
        project.invocation.chosen.get_or_init(|| ids);
    }
}

impl Project {
    /// The nodes that one selector picks, and those whose tests it picks.
    pub fn select(&self, selector: &str) -> Result<BTreeSet<usize>> {
        let items = self.pick(selector)?.into_iter();
        Ok(items
            .map(|(Item::Node(node) | Item::Test(node, _))| node)
            .collect())
    }

    /// To match nothing is an error, so that a typo cannot pass as a run in which every check held.
    fn pick(&self, selector: &str) -> Result<Items<'_>> {
        self.evaluate(&Selection::parse(selector), 0)
    }

    /// `depth` counts the named selections that led here.
    fn evaluate(&self, selection: &Selection, depth: usize) -> Result<Items<'_>> {
        let each = |parts: &[Selection]| -> Result<Vec<Items>> {
            parts
                .iter()
                .map(|part| self.evaluate(part, depth))
                .collect()
        };
        Ok(match selection {
            Selection::Union(parts) => each(parts)?.into_iter().flatten().collect(),
            Selection::Intersection(parts) => {
                let common = each(parts)?.into_iter().reduce(|all, next| &all & &next);
                common.unwrap_or_default()
            }
            Selection::Without(kept, excluded) => {
                &self.evaluate(kept, depth)? - &self.evaluate(excluded, depth)?
            }
            Selection::Criterion(text) => self.meeting(text, depth)?,
        })
    }

    fn meeting(&self, text: &str, depth: usize) -> Result<Items<'_>> {
        let criterion = Criterion::parse(text)?;
        if criterion.method == Some("selector") {
            if depth >= MAX_DEPTH {
                return Err(Problem::new(format!(
                    "the selector `{}` names itself",
                    criterion.value
                )));
            }
            return self.evaluate(self.selections.get(criterion.value)?, depth + 1);
        }
        let mut matched = self.nodes_where(|node| node.meets(&criterion));
        let tests = self
            .tests(0..self.nodes.len())
            .filter(|(_, test)| criterion.matches(test));
        let tests: Items = tests
            .map(|(node, test)| Item::Test(node, &test.id))
            .collect();
        let landmarks = self
            .landmarks
            .iter()
            .filter(|landmark| criterion.matches(&landmark.labels));
        let landmarks = Vec::from_iter(landmarks);
        if matched.is_empty() && tests.is_empty() && landmarks.is_empty() {
            matched = self
                .nodes_where(|node| criterion.method.is_none() && node.is_under(&criterion.path()));
            // As in dbt, a selection in a file may list what is not there yet.
            if matched.is_empty() && depth == 0 {
                return Err(self.no_match(text, criterion.value));
            }
        }

        let mut nodes = matched.clone();
        if let Some(steps) = criterion.children {
            let first = landmarks.iter().flat_map(|landmark| &landmark.children);
            nodes.extend(self.within(first.copied().collect(), steps.saturating_sub(1), Outgoing));
            nodes.extend(self.within(matched.clone(), steps, Outgoing));
        }
        if let Some(steps) = criterion.parents {
            let mut first: BTreeSet<usize> = landmarks
                .iter()
                .flat_map(|landmark| landmark.parents.clone())
                .collect();
            first.extend(
                tests
                    .iter()
                    .map(|(Item::Node(node) | Item::Test(node, _))| *node),
            );
            let starts = if criterion.has_parents_of_children {
                nodes.clone()
            } else {
                matched
            };
            nodes.extend(self.within(first, steps.saturating_sub(1), Incoming));
            nodes.extend(self.within(starts, steps, Incoming));
        }
        Ok(&self.with_tests(nodes) | &tests)
    }

    /// The nodes, and all that are at most so many steps from them.
    fn within(
        &self,
        mut nodes: BTreeSet<usize>,
        steps: usize,
        direction: Direction,
    ) -> BTreeSet<usize> {
        if steps >= self.nodes.len() {
            return self.graph.reach(&nodes, direction);
        }
        for _ in 0..steps {
            let next = nodes
                .iter()
                .flat_map(|node| self.graph.neighbours(*node, direction));
            nodes.extend(Vec::from_iter(next));
        }
        nodes
    }

    fn no_match(&self, selector: &str, value: &str) -> Problem {
        let names = || self.nodes.iter().map(|node| node.name.as_str());
        let with_schema = names().find(|name| {
            let table = name.rsplit('.').next().unwrap_or(name);
            table.eq_ignore_ascii_case(value)
        });
        Problem::new(format!("no model matches `{selector}`"))
            .suggest(with_schema.unwrap_or(value), names())
    }

    fn tests(
        &self,
        nodes: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, &Labels)> {
        nodes.into_iter().flat_map(|node| {
            let checks = self.nodes[node].body.checks.iter();
            checks.filter_map(move |check| Some((node, &check.test.as_ref()?.labels)))
        })
    }

    /// The ids of the tests that read any of the nodes, besides the node that they gate.
    fn tests_that_read(&self, nodes: &BTreeSet<usize>, excluded: &Items) -> BTreeSet<String> {
        let mut ids = BTreeSet::new();
        for (index, node) in self.nodes.iter().enumerate() {
            for check in &node.body.checks {
                if let Some(test) = &check.test
                    && !self
                        .graph
                        .check_inputs(index, check)
                        .nodes
                        .is_disjoint(nodes)
                    && !excluded.contains(&Item::Test(index, &test.labels.id))
                {
                    ids.insert(test.labels.id.clone());
                }
            }
        }
        ids
    }

    fn with_tests(&self, nodes: impl IntoIterator<Item = usize> + Clone) -> Items<'_> {
        let tests = self
            .tests(nodes.clone())
            .map(|(node, test)| Item::Test(node, &test.id));
        nodes.into_iter().map(Item::Node).chain(tests).collect()
    }

    fn nodes_where(&self, test: impl Fn(&Node) -> bool) -> BTreeSet<usize> {
        (0..self.nodes.len())
            .filter(|index| test(&self.nodes[*index]))
            .collect()
    }
}

impl Node {
    fn meets(&self, criterion: &Criterion) -> bool {
        let is_met = match criterion.method {
            None | Some("fqn") => criterion.is_like(&self.name),
            Some("path") => self.is_under(&criterion.path()),
            // A test is chosen by its own tags, but any other check only with its node.
            Some("tag") => {
                let checks = self.body.checks.iter().filter(|check| check.test.is_none());
                let mut tags = self
                    .tags
                    .iter()
                    .chain(checks.flat_map(|check| &check.notes.tags));
                tags.any(|tag| criterion.is_like(tag))
            }
            Some(_) => false,
        };
        is_met || self.name.eq_ignore_ascii_case(criterion.text) || criterion.matches(&self.labels)
    }

    /// The path may start at the project, at its models' folder, or where the command was typed.
    fn is_under(&self, path: &Path) -> bool {
        let below_models: std::path::PathBuf = self.path.iter().skip(1).collect();
        [
            self.path.as_path(),
            &below_models,
            Path::new(&self.body.file.path),
        ]
        .iter()
        .any(|own| own.starts_with(path))
    }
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
            Ok(chosen) => Vec::from_iter(
                chosen
                    .nodes
                    .iter()
                    .map(|node| project.nodes[*node].name.as_str()),
            )
            .join(" "),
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
            ("1+mart", "clean mart"),
            ("raw+1", "raw clean other"),
            ("@clean", "raw clean mart"),
            ("raw+,+mart", "raw clean mart"),
            ("raw other", "raw other"),
            ("*a*r*", "mart"),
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
