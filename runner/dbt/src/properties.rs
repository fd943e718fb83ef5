//! The YAML files beside the models: settings and tests by name, and sources.

use std::path::{Path, PathBuf};

use rowgate_constraints::lexer::unquote;
use rowgate_constraints::problem::{Place, Problem, Problems};
use rowgate_project::template::{JinjaRelation, RelationKind, Templates};
use rowgate_project::{NodeKind, has_pii, view_for_checks};

use crate::external::external_location;
use crate::reader::Reader;
use crate::setup::Folder;
use crate::unsupported::LEAVE_TO_DBT;
use crate::yaml::Yaml;

pub const TESTS: [&str; 2] = ["tests", "data_tests"];
const UNSUPPORTED: [&str; 3] = ["unit_tests", "snapshots", "functions"];
const SOURCE_SETTINGS: [&str; 8] = [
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
pub struct ResourceProperties {
    pub name: String,
    pub yaml: Yaml,
    /// The folders from the models' folder to the file.
    pub folders: Vec<String>,
    pub path: PathBuf,
}

impl ResourceProperties {
    /// Each test, and the column that it is listed under.
    pub fn tests<'a>(&'a self, problems: &mut Problems) -> Vec<(&'a Yaml, Option<&'a Yaml>)> {
        self.yaml
            .refuse_near_misses(&[TESTS[0], TESTS[1], "columns", "config"], problems);
        let columns = self
            .yaml
            .list("columns", problems)
            .iter()
            .map(|column| (column, Some(column)));
        let mut tests = Vec::new();
        for (owner, column) in [(&self.yaml, None)].into_iter().chain(columns) {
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

    fn freshness(&self) -> Option<&Yaml> {
        let in_config = self
            .yaml
            .get("config")
            .and_then(|config| config.get("freshness"));
        in_config.or(self.yaml.get("freshness"))
    }

    /// The columns that are tagged `pii`, in lower case.
    pub fn private_columns(&self, templates: &Templates) -> Vec<String> {
        // A mistake in a column matters only to its own tests, which report it.
        let unreported = &mut Problems::default();
        let name_if_private = |column: &Yaml| {
            let is_private = has_pii(
                &column
                    .node_config(&["tags"], templates, unreported)
                    .texts("tags"),
            );
            column
                .text("name", templates, unreported)
                .filter(|_| is_private)
                .map(|name| unquote(&name).to_lowercase())
        };
        self.yaml
            .list("columns", &mut Problems::default())
            .iter()
            .filter_map(name_if_private)
            .collect()
    }
}

/// One table of a dbt source.
pub struct SourceTable {
    pub described: ResourceProperties,
    /// Absent if it is disabled.
    pub relation: Option<JinjaRelation>,
    /// The tags that its tests inherit.
    pub tags: Vec<String>,
}

#[derive(Default)]
pub struct Properties {
    /// The properties of both models and seeds.
    pub models: Vec<ResourceProperties>,
    pub singular_tests: Vec<ResourceProperties>,
    pub sources: Vec<SourceTable>,
    pub warnings: Vec<Problem>,
}

impl Reader<'_> {
    pub fn properties(&self, problems: &mut Problems) -> Properties {
        let mut properties = Properties::default();
        let kinds = [
            Folder::Models,
            Folder::Seeds,
            Folder::Snapshots,
            Folder::Analyses,
            Folder::Tests,
            Folder::Macros,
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
        let named = |owner: &Yaml, key: &str, problems: &mut Problems| -> Vec<ResourceProperties> {
            let items = owner.list(key, problems);
            let describe = |yaml: &Yaml| {
                let name = yaml.text("name", templates, problems);
                let name = problems.note(
                    name.ok_or_else(|| yaml.problem(format!("each of `{key}` needs a `name`"))),
                )?;
                Some(ResourceProperties {
                    name,
                    yaml: yaml.clone(),
                    folders: folders.to_vec(),
                    path: self.loader.in_project(path),
                })
            };
            items.iter().filter_map(describe).collect()
        };
        for key in UNSUPPORTED {
            for ResourceProperties { name, yaml, .. } in named(root, key, problems) {
                let mut node_config = self.inherited(key, folders, problems);
                node_config.extend(yaml.node_config(&[], templates, problems));
                if node_config.is_enabled() {
                    problems.push(
                        Problem::new(format!("`{key}` are not supported: {name}"))
                            .help(LEAVE_TO_DBT)
                            .at(name_place(&yaml)),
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
                .yaml
                .refuse_near_misses(&["tables", "schema", "database"], problems);
            let tables = named(&source.yaml, "tables", problems);
            let freshness = [&source]
                .into_iter()
                .chain(tables.iter().rev())
                .find_map(ResourceProperties::freshness);
            if let Some(freshness) = freshness {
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

    fn source(
        &self,
        source: &ResourceProperties,
        table: ResourceProperties,
        problems: &mut Problems,
    ) -> SourceTable {
        let templates = self.loader.templates;
        let path = [
            source.folders.as_slice(),
            &[source.name.clone(), table.name.clone()],
        ]
        .concat();
        let mut node_config = self.inherited("sources", &path, problems);
        for yaml in [&source.yaml, &table.yaml] {
            node_config.extend(yaml.node_config(&["meta", "tags"], templates, problems));
        }
        let name = format!("{}.{}", source.name, table.name);
        let schema = source
            .yaml
            .text("schema", templates, problems)
            .unwrap_or(source.name.clone());
        let identifier = table
            .yaml
            .text("identifier", templates, problems)
            .unwrap_or(table.name.clone());
        let database = source.yaml.text("database", templates, problems);
        let mut relation = templates
            .globals()
            .relation(database.as_deref(), &schema, &identifier);
        relation.event_time = node_config.text("event_time");
        relation.node_kind = Some(NodeKind::Source);
        relation.node = Some(
            self.loader
                .parser
                .search_path()
                .full_name(&view_for_checks(&source_node_name(&name))),
        );
        if node_config.is_enabled() {
            node_config.allow_only(&SOURCE_SETTINGS, problems);
            match external_location(&table.name, &relation, &node_config) {
                Ok(Some(sql)) => {
                    relation.sql = sql;
                    relation.kind = RelationKind::External;
                }
                Ok(None) => {}
                Err(problem) => problems.push(problem.at(name_place(&table.yaml))),
            }
        }
        let relation = node_config.is_enabled().then_some(relation);
        let tags = node_config.texts("tags");
        SourceTable {
            described: ResourceProperties { name, ..table },
            relation,
            tags,
        }
    }
}

/// The name of the node through which the source table `source.table` is tested.
pub fn source_node_name(table: &str) -> String {
    format!("source:{table}")
}

/// The place of a resource's `name`, up to the end of its line.
pub fn name_place(yaml: &Yaml) -> Place {
    let place = yaml.get("name").unwrap_or(yaml).place();
    Place {
        span: place.span.start..place.text.trim_end().len().max(place.span.start),
        ..place
    }
}
