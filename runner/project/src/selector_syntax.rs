//! The grammar of selectors, which is dbt's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use glob::{MatchOptions, Pattern};
use regex::Regex;
use rowgate_constraints::problem::{Problem, Result};

use crate::{Labels, paths, regex};

const METHODS: [&str; 17] = [
    "fqn",
    "tag",
    "path",
    "file",
    "package",
    "resource_type",
    "config",
    "source",
    "exposure",
    "group",
    "access",
    "version",
    "test",
    "test_type",
    "test_name",
    "unit_test",
    "selector",
];
const WILDCARDS: [char; 3] = ['*', '?', '['];

static CRITERION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)^(@)?(?:(\d*)\+)?((?:([\w.]+):)?(.*?))(?:\+(\d*))?$"));

#[derive(Debug, Clone)]
pub enum Selection {
    /// Such as `2+tag:daily`.
    Criterion(String),
    Union(Vec<Selection>),
    Intersection(Vec<Selection>),
    Without(Box<Selection>, Box<Selection>),
}

impl Selection {
    /// A space stands for a union, and a comma for an intersection. A path may hold either.
    pub fn parse(text: &str) -> Self {
        let criterion = |text: &str| Self::Criterion(text.to_owned());
        if text.trim().is_empty() || Path::new(text.trim_matches('+')).exists() {
            return criterion(text);
        }
        let intersection =
            |text: &str| Self::Intersection(text.split(',').map(criterion).collect());
        Self::Union(text.split_whitespace().map(intersection).collect())
    }
}

/// The selections that a project's files give names to.
#[derive(Debug, Default)]
pub struct NamedSelections {
    pub by_name: BTreeMap<String, Selection>,
    /// The one that stands in for a command line with no selectors.
    pub default: Option<String>,
}

impl NamedSelections {
    pub fn get(&self, name: &str) -> Result<&Selection> {
        self.by_name.get(name).ok_or_else(|| {
            Problem::new(format!("there is no selector `{name}`"))
                .suggest(name, self.by_name.keys().map(String::as_str))
        })
    }
}

pub struct Criterion<'a> {
    /// The method and the value, without the signs around them.
    pub text: &'a str,
    pub method: Option<&'a str>,
    pub value: &'a str,
    /// How many steps to take towards what it reads, and towards what reads it.
    pub parents: Option<usize>,
    pub children: Option<usize>,
    /// `@name`
    pub has_parents_of_children: bool,
}

impl<'a> Criterion<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let parts = CRITERION.captures(text);
        let part = |at: usize| Some(parts.as_ref()?.get(at)?.as_str());
        let has_at = part(1).is_some();
        let steps = |at: usize| match part(at) {
            Some(digits) => Some(digits.parse().unwrap_or(usize::MAX)),
            None => has_at.then_some(usize::MAX),
        };
        let criterion = Self {
            text: part(3).unwrap_or_default(),
            method: part(4),
            value: part(5).unwrap_or_default(),
            parents: steps(2),
            children: steps(6),
            has_parents_of_children: has_at,
        };
        if criterion.value.is_empty() {
            return Err(Problem::new(format!("no model matches `{text}`")));
        }
        match criterion.method.and_then(|method| method.split('.').next()) {
            Some(method) if !METHODS.contains(&method) => Err(Problem::new(format!(
                "the selector method `{method}` is not supported"
            ))
            .suggest(method, METHODS)),
            _ => Ok(criterion),
        }
    }

    /// Whether the text is the value, or fits its wildcards.
    pub fn is_like(&self, text: &str) -> bool {
        is_like(self.value, text)
    }

    /// The value as a path.
    pub fn path(&self) -> PathBuf {
        paths::normalized(self.value)
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        let has = |method: &str| labels.values(method).any(|value| self.is_like(value));
        let is_under = || {
            labels
                .values("path")
                .any(|path| Path::new(path).starts_with(self.path()))
        };
        match self.method {
            None if self.value.contains('/') => is_under() || has("path"),
            None if self.value.ends_with(".sql") || self.value.ends_with(".csv") => has("file"),
            None | Some("fqn") => has("name") || self.starts_fqn(&labels.fqn),
            Some("path") => is_under() || has("path"),
            Some(method) => has(method),
        }
    }

    /// Whether the value spells the start of the dotted name, with or without its package.
    fn starts_fqn(&self, fqn: &[String]) -> bool {
        [0, 1]
            .into_iter()
            .filter_map(|skipped| fqn.get(skipped..))
            .any(|parts| {
                let dotted = parts.join(".");
                self.is_like(&dotted) && !dotted.is_empty()
                    || dotted.starts_with(&format!("{}.", self.value))
            })
    }
}

fn is_like(pattern: &str, text: &str) -> bool {
    let options = MatchOptions {
        case_sensitive: false,
        ..MatchOptions::new()
    };
    text.eq_ignore_ascii_case(pattern)
        || pattern.contains(WILDCARDS)
            && Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(text, options))
}
