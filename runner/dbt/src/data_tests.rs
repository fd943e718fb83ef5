//! dbt's data tests, each rendered to the query that returns its failing rows.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use minijinja::Value;
use rowgate_constraints::Rule;
use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_project::ephemeral::Ephemerals;
use rowgate_project::file::Derived;
use rowgate_project::node_config::{NodeConfig, pairs};
use rowgate_project::template::{
    Arguments, Effects, JinjaRelation, Names, RelationKind, Scope, has_tags,
};
use rowgate_project::{Body, Notes, PII, SourceFile, has_pii};

use crate::catalogue;
use crate::generic_test::{COLUMN, GenericTest, SETTINGS, TestedResource};
use crate::properties::{Properties, ResourceProperties, SourceTable, TESTS, name_place};
use crate::reader::Reader;
use crate::setup::Folder;
use crate::yaml::Yaml;

pub struct Test {
    pub name: String,
    pub place: Place,
    /// The file that declares it, from the project's folder.
    pub path: PathBuf,
    /// What it is listed under. A singular test has no such table.
    pub subject: Option<JinjaRelation>,
    pub query: Body,
    /// A constraint of the catalogue that fails exactly when the query has a row.
    pub constraint: Option<Rule>,
    pub node_config: NodeConfig,
    pub notes: Notes,
    /// What it reads by name, its subject too.
    pub used: Vec<JinjaRelation>,
}

/// A generic test, once its macro has run.
struct Rendered {
    sql: String,
    constraint: Option<Rule>,
    column: String,
}

/// What all tests are read with.
struct TestReader<'a> {
    reader: &'a Reader<'a>,
    names: &'a Arc<Names>,
    ephemerals: &'a Ephemerals,
}

impl Reader<'_> {
    pub fn tests(
        &self,
        properties: &Properties,
        names: &Arc<Names>,
        ephemerals: &Ephemerals,
        problems: &mut Problems,
    ) -> Vec<Test> {
        let reader = TestReader {
            reader: self,
            names,
            ephemerals,
        };
        let mut tests = Vec::new();
        for model in &properties.models {
            let relation = names.model(&model.name);
            tests.extend(reader.listed_under(model, None, relation, problems));
        }
        for source in &properties.sources {
            let relation = Ok(source.relation.as_ref());
            tests.extend(reader.listed_under(&source.described, Some(source), relation, problems));
        }
        for (path, parts) in self.files(Folder::Tests, &["sql"], problems) {
            let is_singular =
                parts.len() == 1 || !["generic", "fixtures"].contains(&parts[0].as_str());
            if is_singular {
                tests.extend(reader.singular(&path, &parts, properties, problems));
            }
        }
        tests
    }
}

pub fn store_failures_warning(tests: &[Test]) -> Option<Problem> {
    let stores = |test: &&Test| {
        test.node_config.is("store_failures", "true")
            || test.node_config.get("store_failures_as").is_some()
    };
    let node_config = &tests.iter().find(stores)?.node_config;
    let warning = Problem::new("`store_failures` makes no tables here")
        .help("--failures writes the failing rows to files");
    Some(
        warning.at(node_config
            .place("store_failures")
            .or(node_config.place("store_failures_as"))),
    )
}

impl TestReader<'_> {
    /// The generic tests of one model, seed or source table. `relation` is `None` if it is
    /// disabled.
    fn listed_under(
        &self,
        described: &ResourceProperties,
        source: Option<&SourceTable>,
        relation: Result<Option<&JinjaRelation>>,
        problems: &mut Problems,
    ) -> Vec<Test> {
        let items = described.tests(problems);
        if items.is_empty() {
            return Vec::new();
        }
        let relation = match relation {
            Ok(Some(relation)) => relation,
            Ok(None) => return Vec::new(),
            // dbt only warns of properties for an unknown model, and its tests then never run.
            Err(mut problem) => {
                problem.message += ", so its tests would never run";
                problems.push(problem.at(name_place(&described.yaml)));
                return Vec::new();
            }
        };
        let private_columns = described.private_columns(self.reader.loader.templates);
        let owner = TestedResource {
            described,
            source,
            relation,
            private_columns,
        };
        let mut tests = Vec::new();
        for (item, column) in items {
            if let Some(listed) = problems.note(GenericTest::read(item, column)) {
                tests.extend(self.generic(&listed, &owner, problems));
            }
        }
        tests
    }

    fn inherited(&self, path: &[String], problems: &mut Problems) -> NodeConfig {
        let mut node_config = NodeConfig::default();
        for section in TESTS {
            node_config.extend(self.reader.inherited(section, path, problems));
        }
        node_config
    }

    fn scope(&self, name: &str, node_config: &NodeConfig) -> Scope {
        Scope {
            name: name.to_owned(),
            names: Some(Arc::clone(self.names)),
            node_config: node_config.clone(),
            ..Scope::default()
        }
    }

    fn singular(
        &self,
        path: &Path,
        parts: &[String],
        properties: &Properties,
        problems: &mut Problems,
    ) -> Option<Test> {
        let name = parts.last()?.clone();
        let templates = self.reader.loader.templates;
        let file = Arc::new(problems.note(SourceFile::read(path))?);
        let mut node_config = self.inherited(parts, problems);
        let described = properties
            .singular_tests
            .iter()
            .find(|test| test.name == name);
        if let Some(described) = described {
            node_config.extend(described.yaml.node_config(&[], templates, problems));
        }
        let (rendered, effects) = templates.render(&file, self.scope(&name, &node_config));
        node_config.extend(effects.node_config(&file));
        // As in dbt, a test of something disabled is disabled.
        if !node_config.is_enabled() || effects.used_disabled {
            return None;
        }
        let query =
            problems.note(rendered.and_then(|rendered| self.query(rendered, &effects.used)))?;
        let notes = notes(described.map(|test| &test.yaml), &node_config, problems);
        let place = query.place(None);
        let path = self.reader.loader.in_project(path);
        Some(Test {
            name,
            place,
            path,
            subject: None,
            query,
            constraint: None,
            node_config,
            notes,
            used: effects.used,
        })
    }

    fn generic(
        &self,
        listed: &GenericTest,
        owner: &TestedResource,
        problems: &mut Problems,
    ) -> Option<Test> {
        let templates = self.reader.loader.templates;
        let GenericTest {
            kind, yaml, place, ..
        } = listed;
        let own_name = yaml.text("name", templates, problems);
        let dbt_name = own_name.clone().unwrap_or_else(|| listed.dbt_name(owner));
        let inherited = self.inherited(
            &[owner.described.folders.as_slice(), &[dbt_name]].concat(),
            problems,
        );
        let mut own = listed.node_config(templates, problems);
        let source_tags = owner.source.map(|source| source.tags.clone());
        own.set(
            "tags",
            source_tags.unwrap_or_default().into(),
            place.clone(),
        );
        // What the test's macro sets with `config()` is a default for each use of it.
        let with_defaults = |defaults: &[(String, Value)]| {
            let mut node_config = inherited.clone();
            for (name, value) in defaults {
                node_config.set(name, value.clone(), place.clone());
            }
            node_config.extend(own.clone());
            node_config
        };
        let mut node_config = with_defaults(&[]);
        if !node_config.is_enabled() {
            return None;
        }
        let (mut rendered, mut effects) = self.render(listed, owner, &node_config);
        if !effects.settings.is_empty() {
            node_config = with_defaults(&effects.settings);
            (rendered, effects) = self.render(listed, owner, &node_config);
        }
        if effects.used_disabled || !node_config.is_enabled() {
            return None;
        }
        let Rendered {
            sql,
            constraint,
            column,
        } = problems.note(rendered)?;
        if self.names_private_column(&sql, owner) && !has_pii(&node_config.texts("tags")) {
            node_config.set("tags", PII.into(), place.clone());
        }
        // Only the test's query has the CTE of an ephemeral model, so a constraint cannot read one.
        let reads_ephemeral = effects.used[1..]
            .iter()
            .any(|other| other.kind == RelationKind::Ephemeral);
        let mut file = Derived::default();
        yaml.stand_for(&sql, &mut file);
        Some(Test {
            name: own_name.unwrap_or_else(|| format!("{kind}({column})")),
            place: place.clone(),
            path: owner.described.path.clone(),
            subject: Some(owner.relation.clone()),
            query: problems.note(self.query(file.into_file(&place.file), &effects.used))?,
            constraint: constraint.filter(|_| !reads_ephemeral),
            notes: notes(Some(yaml), &node_config, problems),
            node_config,
            used: effects.used,
        })
    }

    fn names_private_column(&self, sql: &str, owner: &TestedResource) -> bool {
        // SQL that cannot be tokenized is reported when the test's query is read.
        let tokens = self
            .reader
            .loader
            .parser
            .lexicon()
            .code(sql)
            .unwrap_or_default();
        let mut names = tokens.iter().filter_map(|token| token.name());
        names.any(|name| owner.private_columns.contains(&name.to_lowercase()))
    }

    /// Runs a generic test's macro. The first relation in the effects is the one under test.
    fn render(
        &self,
        listed: &GenericTest,
        owner: &TestedResource,
        node_config: &NodeConfig,
    ) -> (Result<Rendered>, Effects) {
        let mut effects = Effects {
            used: vec![owner.relation.clone()],
            ..Effects::default()
        };
        let rendered = self.call_macro(listed, owner, node_config, &mut effects);
        (rendered, effects)
    }

    fn call_macro(
        &self,
        listed: &GenericTest,
        owner: &TestedResource,
        node_config: &NodeConfig,
        effects: &mut Effects,
    ) -> Result<Rendered> {
        let templates = self.reader.loader.templates;
        let scope = self.scope(&owner.described.name, node_config);
        let mut named = listed.arguments(templates, &scope, effects)?;
        let (key, is_built_in) = self
            .macro_of(&listed.kind)
            .map_err(|problem| problem.at(listed.place.clone()))?;
        let filter = node_config.text("where");
        let constraint = if is_built_in {
            catalogue::constraint(&key, &named, filter.clone())
        } else {
            None
        };
        let column = named.iter().find(|(name, _)| name == COLUMN);
        let column = column
            .map(|(_, column)| column.to_string())
            .unwrap_or_default();
        let model = match filter {
            Some(filter) => format!(
                "(select * from {} where {filter}\n) dbt_subquery",
                owner.relation.sql
            )
            .into(),
            None => Value::from_object(owner.relation.clone()),
        };
        named.push(("model".to_owned(), model));
        let arguments = Arguments {
            in_order: Vec::new(),
            named,
        };
        let (sql, of_macro) = templates.call(&key, arguments, &listed.place, scope);
        effects.add(of_macro);
        Ok(Rendered {
            sql: sql?.to_string(),
            constraint,
            column,
        })
    }

    /// The key of the macro that is the test, and whether that macro is built in.
    fn macro_of(&self, kind: &str) -> Result<(String, bool)> {
        let templates = self.reader.loader.templates;
        let name = match kind.split_once('.') {
            Some((package, name)) => format!("{package}.test_{name}"),
            None => format!("test_{kind}"),
        };
        if let Some(found) = templates.library().find(&name, templates.globals()) {
            return Ok((found.key.clone(), found.is_built_in));
        }
        let known: Vec<String> = templates
            .library()
            .names()
            .filter(|name| name.contains("test_"))
            .map(|name| name.trim_start_matches("dbt.").replacen("test_", "", 1))
            .collect();
        let help =
            "install its package with `dbt deps`, or write it as a generic or a singular test";
        Err(
            Problem::new(format!("the test `{kind}` is unknown or not supported"))
                .help(help)
                .suggest(kind, known.iter().map(String::as_str)),
        )
    }

    fn query(&self, file: SourceFile, used: &[JinjaRelation]) -> Result<Body> {
        let mut query = Body::new(file, Vec::new(), self.reader.loader.parser.lexicon())?;
        self.ephemerals.inline(&mut query, used)?;
        Ok(query)
    }
}

/// A test's notes. Its settings are checked here too.
fn notes(yaml: Option<&Yaml>, node_config: &NodeConfig, problems: &mut Problems) -> Notes {
    node_config.allow_only(&SETTINGS, problems);
    if node_config.get("severity").is_some()
        && !node_config.is("severity", "warn")
        && !node_config.is("severity", "error")
    {
        problems.push(
            Problem::new("`severity` must be warn or error").at(node_config.place("severity")),
        );
    }
    let description = yaml
        .and_then(|yaml| yaml.get("description"))
        .map(|text| text.value().to_string());
    let meta = node_config.get("meta").map(pairs).unwrap_or_default();
    Notes {
        description: description
            .filter(|text| !has_tags(text))
            .map(|text| text.trim().to_owned()),
        tags: node_config.texts("tags"),
        meta: meta
            .iter()
            .map(|(key, value)| {
                (
                    key.to_string(),
                    serde_json::to_value(value).unwrap_or_default(),
                )
            })
            .collect(),
        ..Notes::default()
    }
}
