//! Picks models by `name`, `+name`, `name+`, `tag:x` or path.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use petgraph::Direction::{Incoming, Outgoing};

use super::{Model, Project};
use crate::problem::{Problem, Problems, Result};

#[derive(clap::Args, Default)]
pub struct Selectors {
    /// Models to include: name, +name (with all that it reads), name+ (with all that read it), tag:x or a path
    #[arg(long, short, value_name = "SELECTOR", num_args = 1..)]
    pub select: Vec<String>,
    /// Models to leave out
    #[arg(long, value_name = "SELECTOR", num_args = 1..)]
    pub exclude: Vec<String>,
}

impl Selectors {
    /// Whether any of them, or of `more`, picks by what models read.
    pub fn follow_dependencies(&self, more: &[String]) -> bool {
        let mut all = more.iter().chain(&self.select).chain(&self.exclude);
        all.any(|selector| selector.starts_with('+') || selector.ends_with('+'))
    }

    /// The chosen models, with `more` counting as `--select`. With no selector, all are chosen.
    pub fn choose(&self, more: &[String], project: &Project) -> std::result::Result<BTreeSet<usize>, Problems> {
        let mut problems = Problems::default();
        let mut matching = |selectors: &[String]| -> BTreeSet<usize> {
            selectors.iter().filter_map(|selector| problems.note(project.select(selector))).flatten().collect()
        };
        let included = [more, &self.select].concat();
        let chosen = if included.is_empty() { (0..project.models.len()).collect() } else { matching(&included) };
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
        let matching =
            |test: &dyn Fn(&Model) -> bool| (0..self.models.len()).filter(|index| test(&self.models[*index])).collect();
        let mut found: BTreeSet<usize> = match core.strip_prefix("tag:") {
            Some(tag) => matching(&|model| model.has_tag(tag)),
            None => matching(&|model| model.name.eq_ignore_ascii_case(core)),
        };
        if found.is_empty() && !core.is_empty() {
            let path = plain(Path::new(core.strip_prefix("path:").unwrap_or(core)));
            found = matching(&|model| model.is_under(&path));
        }
        if found.is_empty() {
            let names = || self.models.iter().map(|model| model.name.as_str());
            let in_schema =
                names().find(|name| name.rsplit('.').next().is_some_and(|table| table.eq_ignore_ascii_case(core)));
            return Err(
                Problem::new(format!("no model matches `{selector}`")).suggest(in_schema.unwrap_or(core), names())
            );
        }
        let upstream = if selector.starts_with('+') { self.graph.reach(&found, Incoming) } else { BTreeSet::new() };
        let downstream = if selector.ends_with('+') { self.graph.reach(&found, Outgoing) } else { found };
        Ok(&upstream | &downstream)
    }
}

impl Model {
    fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own.eq_ignore_ascii_case(tag))
            || self.body.checks.iter().any(|check| check.notes.has_tag(tag))
    }

    /// The path may start at the project, at its models' folder, or where the command was typed.
    fn is_under(&self, path: &Path) -> bool {
        let below_models: PathBuf = self.path.iter().skip(1).collect();
        [self.path.as_path(), &below_models, Path::new(&self.body.file.path)].iter().any(|own| own.starts_with(path))
    }
}

fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}
