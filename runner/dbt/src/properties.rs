//! The YAML files beside the models: settings and tests by name, and sources.

use std::path::{Path, PathBuf};

use minijinja::Value;
use rowgate_constraints::lexer::unquote;
use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_project::node_config::{NodeConfig, pairs};
use rowgate_project::template::{Form, Relation, Templates};
use rowgate_project::{file, has_pii, regex, view_for_checks};

use crate::reader::Reader;
use crate::unsupported::LEAVE_TO_DBT;
use crate::yaml::Yaml;

pub const TESTS: [&str; 2] = ["tests", "data_tests"];
const UNSUPPORTED: [&str; 3] = ["unit_tests", "snapshots", "functions"];
const OF_SOURCES: [&str; 8] = [
    "external_location",
    "formatter",
    "event_time",
    "freshness",
    "loaded_at_field",
    "loaded_at_query",
    "schema_origin",
    "sync",
];

/// What a YAML file says about one model, seed, source table or singular test.
#[derive(Clone)]
pub struct Described {
    pub name: String,
    pub node: Yaml,
    /// The folders from the models' folder to the file.
    pub folders: Vec<String>,
    pub path: PathBuf,
}

impl Described {
    /// Each test, and the column that it is listed under.
    pub fn tests<'a>(&'a self, problems: &mut Problems) -> Vec<(&'a Yaml, Option<&'a Yaml>)> {
        self.node
            .refuse_near_misses(&[TESTS[0], TESTS[1], "columns", "config"], problems);
        let columns = self
            .node
            .list("columns", problems)
            .iter()
            .map(|column| (column, Some(column)));
        let mut tests = Vec::new();
        for (owner, column) in [(&self.node, None)].into_iter().chain(columns) {
            owner.refuse_near_misses(&TESTS, problems);
            tests.extend(
                TESTS
                    .iter()
                    .flat_map(|key| owner.list(key, problems))
                    .map(|test| (test, column)),
            );
        }
        tests
    }

    /// The columns that are tagged `pii`, in lower case.
    pub fn private_columns(&self, templates: &Templates) -> Vec<String> {
        // A mistake in a column matters only to its own tests, which report it.
        let unreported = &mut Problems::default();
        let name_if_private = |column: &Yaml| {
            let is_private = has_pii(
                &column
                    .configs(&["tags"], templates, unreported)
                    .texts("tags"),
            );
            column
                .text("name", templates, unreported)
                .filter(|_| is_private)
                .map(|name| unquote(&name).to_lowercase())
        };
        self.node
            .list("columns", &mut Problems::default())
            .iter()
            .filter_map(name_if_private)
            .collect()
    }
}

pub struct Source {
    pub described: Described,
    /// Absent if it is disabled.
    pub relation: Option<Relation>,
    /// Its tests have them too.
    pub tags: Vec<String>,
}

#[derive(Default)]
pub struct Properties {
    /// Seeds too.
    pub models: Vec<Described>,
    pub singular_tests: Vec<Described>,
    pub sources: Vec<Source>,
    pub warnings: Vec<Problem>,
}

impl Reader<'_> {
    pub fn properties(&self, problems: &mut Problems) -> Properties {
        let mut properties = Properties::default();
        let kinds = [
            "models",
            "seeds",
            "snapshots",
            "analyses",
            "tests",
            "macros",
        ]
        .map(|kind| self.files(kind, &["yml", "yaml"], problems));
        let mut files = kinds.concat();
        files.sort();
        files.dedup_by(|one, other| one.0 == other.0);
        for (path, mut folders) in files {
            folders.pop();
            if let Some(root) = problems.note(Yaml::read(&path)) {
                self.add_file(&root, &path, &folders, &mut properties, problems);
            }
        }
        properties
    }

    fn add_file(
        &self,
        root: &Yaml,
        path: &Path,
        folders: &[String],
        all: &mut Properties,
        problems: &mut Problems,
    ) {
        let templates = self.loader.templates;
        root.refuse_near_misses(&["models", "seeds", "sources"], problems);
        let named = |owner: &Yaml, key: &str, problems: &mut Problems| -> Vec<Described> {
            let nodes = owner.list(key, problems);
            let describe = |node: &Yaml| {
                let name = node.text("name", templates, problems);
                let name = problems.note(
                    name.ok_or_else(|| node.problem(format!("each of `{key}` needs a `name`"))),
                )?;
                Some(Described {
                    name,
                    node: node.clone(),
                    folders: folders.to_vec(),
                    path: self.loader.in_project(path),
                })
            };
            nodes.iter().filter_map(describe).collect()
        };
        for key in UNSUPPORTED {
            for Described { name, node, .. } in named(root, key, problems) {
                let mut configs = self.inherited(key, folders, problems);
                configs.extend(node.configs(&[], templates, problems));
                if configs.is_enabled() {
                    problems.push(
                        Problem::new(format!("`{key}` are not supported: {name}"))
                            .help(LEAVE_TO_DBT)
                            .at(name_place(&node)),
                    );
                }
            }
        }
        all.models.extend(
            ["models", "seeds"]
                .iter()
                .flat_map(|key| named(root, key, problems)),
        );
        all.singular_tests
            .extend(TESTS.iter().flat_map(|key| named(root, key, problems)));
        for source in named(root, "sources", problems) {
            source
                .node
                .refuse_near_misses(&["tables", "schema", "database"], problems);
            let tables = named(&source.node, "tables", problems);
            let nodes = tables
                .iter()
                .chain([&source])
                .flat_map(|part| [Some(&part.node), part.node.get("config")])
                .flatten();
            if let Some(freshness) = nodes.filter_map(|node| node.get("freshness")).next_back() {
                let notice = freshness.problem(format!(
                    "the `freshness` of the source `{}` is not checked, as in `dbt build`",
                    source.name
                ));
                all.warnings
                    .push(notice.help("a `dbt_utils.recency` test makes it a gate"));
            }
            all.sources.extend(
                tables
                    .into_iter()
                    .map(|table| self.source(&source, table, problems)),
            );
        }
    }

    fn source(&self, source: &Described, table: Described, problems: &mut Problems) -> Source {
        let templates = self.loader.templates;
        let path = [
            source.folders.as_slice(),
            &[source.name.clone(), table.name.clone()],
        ]
        .concat();
        let mut configs = self.inherited("sources", &path, problems);
        for node in [&source.node, &table.node] {
            configs.extend(node.configs(&["meta", "tags"], templates, problems));
        }
        let name = format!("{}.{}", source.name, table.name);
        let schema = source
            .node
            .text("schema", templates, problems)
            .unwrap_or(source.name.clone());
        let identifier = table
            .node
            .text("identifier", templates, problems)
            .unwrap_or(table.name.clone());
        let database = source.node.text("database", templates, problems);
        let mut relation = templates
            .globals()
            .relation(database.as_deref(), &schema, &identifier);
        relation.event_time = configs.text("event_time");
        relation.node = Some(
            self.loader
                .parser
                .search_path()
                .full_name(&view_for_checks(&format!("source:{name}"))),
        );
        if configs.is_enabled() {
            configs.allow_only(&OF_SOURCES, problems);
            let location = external_location(&table.name, &relation, &configs);
            if let Some(sql) = problems
                .note(location.map_err(|problem| problem.at(name_place(&table.node))))
                .flatten()
            {
                relation = Relation {
                    sql,
                    form: Form::External,
                    ..relation
                };
            }
        }
        let (relation, tags) = (
            configs.is_enabled().then_some(relation),
            configs.texts("tags"),
        );
        Source {
            described: Described { name, ..table },
            relation,
            tags,
        }
    }

    /// The files of one kind of folder, each with the folders that lead to it and its name.
    pub fn files(
        &self,
        kind: &str,
        endings: &[&str],
        problems: &mut Problems,
    ) -> Vec<(PathBuf, Vec<String>)> {
        let mut files = Vec::new();
        for folder in self
            .setup
            .folders(kind)
            .iter()
            .map(|folder| self.loader.config.root.join(folder))
        {
            let paths = file::find(&folder, endings, problems);
            files.extend(
                paths
                    .iter()
                    .map(|path| (path.clone(), file::name_parts(path, &folder))),
            );
        }
        files
    }
}

pub fn name_place(node: &Yaml) -> Place {
    let place = node.get("name").unwrap_or(node).place();
    Place {
        span: place.span.start..place.text.trim_end().len().max(place.span.start),
        ..place
    }
}

/// dbt-duckdb's way to read a source from files, with `{name}` and the like filled in.
fn external_location(
    name: &str,
    relation: &Relation,
    configs: &NodeConfig,
) -> Result<Option<String>> {
    let meta = configs.get("meta").map(pairs).unwrap_or_default();
    let setting = |key: &str| -> Option<String> {
        let in_meta = meta
            .iter()
            .find(|(own, _)| own.as_str() == Some(key))
            .map(|(_, value)| value);
        configs.get(key).or(in_meta).map(Value::to_string)
    };
    if setting("plugin").is_some() {
        return Err(Problem::new("a source with a `plugin` is not supported")
            .help("read it with `external_location`"));
    }
    let Some(location) = setting("external_location") else {
        return Ok(None);
    };
    let pattern = match setting("formatter").as_deref() {
        None | Some("newstyle") => r"\{\{|\}\}|\{(\w*)\}",
        Some("oldstyle") => r"%%|%\((\w+)\)s",
        Some("template") => r"\$\$|\$\{(\w+)\}|\$(\w+)",
        Some(other) => {
            return Err(Problem::new(format!(
                "the `formatter` {other} is not supported"
            )));
        }
    };
    let own = [
        ("name", name),
        ("identifier", &relation.identifier),
        ("schema", &relation.schema),
        ("database", &relation.database),
    ];
    let mut unknown = None;
    let filled = regex(pattern).replace_all(&location, |parts: &regex::Captures| {
        let Some(key) = parts
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map(|key| key.as_str())
        else {
            return parts[0][..1].to_owned();
        };
        let value = setting(key).or(own
            .iter()
            .find(|(own, _)| *own == key)
            .map(|(_, value)| (*value).to_owned()));
        value.unwrap_or_else(|| unknown.insert(key.to_owned()).clone())
    });
    match unknown {
        Some(key) => Err(Problem::new(format!(
            "`external_location` names `{key}`, which this source does not have"
        ))),
        None if filled.contains('(') || filled.starts_with('\'') => Ok(Some(filled.into_owned())),
        None => Ok(Some(format!("'{}'", filled.replace('\'', "''")))),
    }
}
