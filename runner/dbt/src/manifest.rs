//! Lints the models in a `manifest.json` that dbt wrote.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_project::file::Derived;
use rowgate_project::keyless::{Finding, Linted, THIS};
use rowgate_project::template::ConfigSpans;
use rowgate_project::write::WriteSettings;
use rowgate_project::{SourceFile, annotations, graph, regex};
use serde::Deserialize;
use serde_json::Value;

/// The incremental strategies that need no key.
const KEYLESS_BY_DESIGN: [&str; 3] = ["append", "insert_overwrite", "microbatch"];

static TAG: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)\{#.*?#\}|\{%.*?%\}|\{\{-?\s*(.*?)\s*-?\}\}"));
/// An `if is_incremental()` block: its first branch is captured, and its `else` branch is not.
static FIRST_RUN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?s)(\{%-?\s*if\s+is_incremental\(\)\s*-?%\}(?:[^{]|\{[^%])*)\{%-?\s*else\s*-?%\}(?:[^{]|\{[^%])*",
    )
});

#[derive(Deserialize)]
struct Manifest {
    nodes: BTreeMap<String, ManifestNode>,
}

#[derive(Deserialize)]
struct ManifestNode {
    resource_type: Option<String>,
    name: Option<String>,
    original_file_path: Option<String>,
    language: Option<String>,
    #[serde(alias = "raw_sql")]
    raw_code: Option<String>,
    config: Option<ManifestConfig>,
    depends_on: Option<DependsOn>,
}

#[derive(Deserialize)]
struct ManifestConfig {
    materialized: Option<String>,
    incremental_strategy: Option<String>,
    enabled: Option<bool>,
    #[serde(default)]
    unique_key: Value,
}

#[derive(Deserialize)]
struct DependsOn {
    nodes: Option<Vec<String>>,
}

pub fn lint(path: &Path) -> Result<Linted> {
    let bytes = std::fs::read(path).map_err(|error| Problem::io("read", path, &error))?;
    let manifest: Manifest =
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| {
            Problem::new(format!("{} is not a dbt manifest: {error}", path.display()))
                .help("`dbt parse` writes one to target/manifest.json")
        })?;
    let models: Vec<(&str, &ManifestNode)> = manifest
        .nodes
        .iter()
        .map(|(id, node)| (id.as_str(), node))
        .filter(|(id, node)| node.is_model(id))
        .collect();
    let mut linted = Linted {
        models: models.len(),
        ..Linted::default()
    };
    let mut positions = HashMap::new();
    for (position, (id, model)) in models.iter().enumerate() {
        positions.insert(*id, position);
        model.lint(id, &mut linted);
    }
    let parents = |position: usize| {
        let ids = models[position].1.parent_ids().iter();
        ids.filter_map(|id| positions.get(id.as_str()).copied())
    };
    for cycle in graph::cycles(models.len(), parents) {
        let names: Vec<&str> = cycle
            .iter()
            .map(|at| models[*at].1.name(models[*at].0))
            .collect();
        linted.problems.push(
            graph::cycle_problem(&names)
                .help("remove one of the `ref`s; none of them can be built first"),
        );
    }
    Ok(linted)
}

impl ManifestNode {
    fn is_model(&self, id: &str) -> bool {
        self.resource_type.as_deref().or(id.split('.').next()) == Some("model")
            && self
                .config
                .as_ref()
                .is_none_or(|config| config.enabled != Some(false))
    }

    fn parent_ids(&self) -> &[String] {
        match &self.depends_on {
            Some(DependsOn { nodes: Some(ids) }) => ids,
            _ => &[],
        }
    }

    fn name<'a>(&'a self, id: &'a str) -> &'a str {
        self.name.as_deref().or(id.rsplit('.').next()).unwrap_or(id)
    }

    fn lint(&self, id: &str, linted: &mut Linted) {
        let path = self.original_file_path.as_deref().unwrap_or(id);
        let lexicon = Lexicon::default();
        let code = self
            .raw_code
            .as_ref()
            .filter(|_| self.language.as_deref() != Some("python"));
        let file = code.map(|code| Arc::new(SourceFile::new(path.to_owned(), code.clone())));
        if let Some(file) = &file {
            let reader = annotations::Reader {
                file: &without_jinja(file),
                customs: &[],
                lexicon,
            };
            reader.read(&mut WriteSettings::default(), &mut linted.problems);
        }
        if self.config.as_ref().is_some_and(ManifestConfig::lacks_key) {
            let query = code.map(|code| {
                let later_runs = SourceFile::new(
                    path.to_owned(),
                    FIRST_RUN.replace_all(code, "$1").into_owned(),
                );
                without_jinja(&Arc::new(later_runs)).text
            });
            let place =
                file.map(|file| file.place(ConfigSpans::of(&file.text).span("materialized")));
            linted.findings.push(Finding::of_keyless(
                self.name(id),
                query.as_deref(),
                lexicon,
                place,
            ));
        }
    }
}

impl ManifestConfig {
    fn lacks_key(&self) -> bool {
        let is_name = |value: &Value| value.as_str().is_some_and(|name| !name.trim().is_empty());
        let has_key = is_name(&self.unique_key)
            || self
                .unique_key
                .as_array()
                .is_some_and(|key| key.iter().any(is_name));
        self.materialized.as_deref() == Some("incremental")
            && !has_key
            && !self
                .incremental_strategy
                .as_deref()
                .is_some_and(|strategy| KEYLESS_BY_DESIGN.contains(&strategy))
    }
}

/// The SQL with a stand-in for each expression. A manifest may be for any warehouse, so its macros
/// are not run.
fn without_jinja(file: &Arc<SourceFile>) -> SourceFile {
    let mut plain = Derived::default();
    let mut copied = 0;
    for tag in TAG.captures_iter(&file.text) {
        let stand_in = match tag.get(1).map(|expression| expression.as_str()) {
            None => " ",
            Some("this" | "this.render()") => THIS,
            // A macro that is handed the watermark may move it, as any function may.
            Some(expression) if expression.contains("max(") || expression.contains("this") => {
                "macro(0)"
            }
            Some(_) => "0",
        };
        let span = tag.get_match().range();
        plain.copy(file, copied..span.start);
        copied = span.end;
        plain.write(stand_in, file, span);
    }
    plain.copy(file, copied..file.text.len());
    plain.into_file(&file.path)
}
