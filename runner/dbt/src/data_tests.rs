//! dbt's data tests, each rendered to the query that returns its failing rows.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use minijinja::Value;
use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_project::ephemeral::Ephemerals;
use rowgate_project::file::Derived;
use rowgate_project::loader::Loader;
use rowgate_project::node_config::{NodeConfig, pairs};
use rowgate_project::template::{Arguments, Effects, Form, Names, Relation, Scope, has_tags};
use rowgate_project::{Body, Notes, PII, SourceFile, has_pii};

use crate::catalogue;
use crate::listed::{COLUMN, Listed, Owner, SETTINGS};
use crate::properties::{Properties, TESTS, name_place};
use crate::reader::Reader;
use crate::yaml::Yaml;

pub struct Test {
    pub name: String,
    pub place: Place,
    /// The file that declares it, from the project's folder.
    pub path: PathBuf,
    /// What it is listed under. A singular test has no such table.
    pub subject: Option<Relation>,
    pub query: Body,
    /// A constraint of the catalogue that fails exactly when the query has a row.
    pub constraint: Option<String>,
    pub configs: NodeConfig,
    pub notes: Notes,
    /// What it reads by name, its subject too.
    pub used: Vec<Relation>,
}

struct Rendered {
    sql: String,
    constraint: Option<String>,
    column: String,
}

/// What all tests are read with.
struct Tests<'a> {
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
        let (reader, mut tests) = (
            Tests {
                reader: self,
                names,
                ephemerals,
            },
            Vec::new(),
        );
        let models = properties
            .models
            .iter()
            .map(|model| (model, None, names.model(&model.name)));
        let sources = properties.sources.iter().map(|source| {
            (
                &source.described,
                Some(source),
                Ok(source.relation.as_ref()),
            )
        });
        for (described, source, relation) in models.chain(sources) {
            let nodes = described.tests(problems);
            if nodes.is_empty() {
                continue;
            }
            // dbt only warns of this, and the tests then never run.
            let relation = relation.map_err(|problem| {
                Problem {
                    message: format!("{}, so its tests would never run", problem.message),
                    ..problem
                }
                .at(name_place(&described.node))
            });
            let Some(relation) = problems.note(relation).flatten() else {
                continue;
            };
            let private_columns = described.private_columns(self.loader.templates);
            let owner = Owner {
                described,
                source,
                relation,
                private_columns,
            };
            for (node, column) in nodes {
                let listed = problems.note(Listed::read(node, column));
                tests.extend(listed.and_then(|listed| reader.generic(&listed, &owner, problems)));
            }
        }
        for (path, parts) in self.files("tests", &["sql"], problems) {
            if !matches!(parts.as_slice(), [folder, _, ..] if folder == "generic" || folder == "fixtures")
            {
                tests.extend(reader.singular(&path, &parts, properties, problems));
            }
        }
        tests
    }
}

pub fn store_failures_warning(tests: &[Test]) -> Option<Problem> {
    let stores = |test: &&Test| {
        test.configs.is("store_failures", "true") || test.configs.get("store_failures_as").is_some()
    };
    let configs = &tests.iter().find(stores)?.configs;
    let warning = Problem::new("`store_failures` makes no tables here")
        .help("--failures writes the failing rows to files");
    Some(
        warning.at(configs
            .place("store_failures")
            .or(configs.place("store_failures_as"))),
    )
}

impl Tests<'_> {
    fn inherited(&self, path: &[String], problems: &mut Problems) -> NodeConfig {
        let mut configs = NodeConfig::default();
        for section in TESTS {
            configs.extend(self.reader.inherited(section, path, problems));
        }
        configs
    }

    fn scope(&self, name: &str, configs: &NodeConfig) -> Scope {
        Scope {
            name: name.to_owned(),
            names: Some(Arc::clone(self.names)),
            configs: configs.clone(),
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
        let (name, templates) = (parts.last()?.clone(), self.reader.loader.templates);
        let file = Arc::new(problems.note(SourceFile::read(path))?);
        let (mut configs, described) = (
            self.inherited(parts, problems),
            properties
                .singular_tests
                .iter()
                .find(|test| test.name == name),
        );
        configs.extend(
            described
                .map(|test| test.node.configs(&[], templates, problems))
                .unwrap_or_default(),
        );
        let (rendered, effects) = templates.render(&file, self.scope(&name, &configs));
        configs.extend(effects.configs(&file));
        // As in dbt, a test of something disabled is disabled.
        if !configs.is_enabled() || effects.used_disabled {
            return None;
        }
        let query =
            problems.note(rendered.and_then(|rendered| self.query(rendered, &effects.used)))?;
        let notes = notes(described.map(|test| &test.node), &configs, problems);
        let (place, path) = (query.place(None), self.reader.loader.in_project(path));
        Some(Test {
            name,
            place,
            path,
            subject: None,
            query,
            constraint: None,
            configs,
            notes,
            used: effects.used,
        })
    }

    fn generic(&self, listed: &Listed, owner: &Owner, problems: &mut Problems) -> Option<Test> {
        let (
            Loader {
                templates, parser, ..
            },
            Listed {
                kind, node, place, ..
            },
        ) = (&self.reader.loader, listed);
        let own_name = node.text("name", templates, problems);
        let dbt_name = own_name.clone().unwrap_or_else(|| listed.dbt_name(owner));
        let inherited = self.inherited(
            &[owner.described.folders.as_slice(), &[dbt_name]].concat(),
            problems,
        );
        let mut own = listed.configs(templates, problems);
        own.set(
            "tags",
            owner
                .source
                .map_or(Vec::new(), |source| source.tags.clone())
                .into(),
            place.clone(),
        );
        // What the test's macro sets is a default for each use of it.
        let with_defaults = |defaults: &[(String, Value)]| {
            let mut configs = inherited.clone();
            defaults
                .iter()
                .for_each(|(name, value)| configs.set(name, value.clone(), place.clone()));
            configs.extend(own.clone());
            configs
        };
        let mut configs = Some(with_defaults(&[])).filter(NodeConfig::is_enabled)?;
        let (mut rendered, mut effects) = self.render(listed, owner, &configs);
        if !effects.settings.is_empty() {
            configs = with_defaults(&effects.settings);
            (rendered, effects) = self.render(listed, owner, &configs);
        }
        if effects.used_disabled || !configs.is_enabled() {
            return None;
        }
        let Rendered {
            sql,
            constraint,
            column,
        } = problems.note(rendered)?;
        let mut names = parser
            .lexicon()
            .code(&sql)
            .unwrap_or_default()
            .into_iter()
            .filter_map(|token| token.name());
        if names.any(|name| owner.private_columns.contains(&name.to_lowercase()))
            && !has_pii(&configs.texts("tags"))
        {
            configs.set("tags", PII.into(), place.clone());
        }
        let mut file = Derived::default();
        node.stand_for(&sql, &mut file);
        Some(Test {
            name: own_name.unwrap_or_else(|| format!("{kind}({column})")),
            place: place.clone(),
            path: owner.described.path.clone(),
            subject: Some(owner.relation.clone()),
            query: problems.note(self.query(file.into_file(&place.file), &effects.used))?,
            // A constraint's own SQL has no common table expressions to find an ephemeral model in.
            constraint: constraint.filter(|_| {
                effects.used[1..]
                    .iter()
                    .all(|other| other.form != Form::Ephemeral)
            }),
            notes: notes(Some(node), &configs, problems),
            configs,
            used: effects.used,
        })
    }

    /// The first that it has `used` is its owner.
    fn render(
        &self,
        listed: &Listed,
        owner: &Owner,
        configs: &NodeConfig,
    ) -> (Result<Rendered>, Effects) {
        let (templates, scope) = (
            self.reader.loader.templates,
            self.scope(&owner.described.name, configs),
        );
        let mut effects = Effects {
            used: vec![owner.relation.clone()],
            ..Effects::default()
        };
        let rendered = listed
            .arguments(templates, &scope, &mut effects)
            .and_then(|mut named| {
                let (key, is_built_in) = self
                    .macro_of(&listed.kind)
                    .map_err(|problem| problem.at(listed.place.clone()))?;
                let constraint = is_built_in
                    .then(|| catalogue::constraint(&key, &named, configs.text("where")))
                    .flatten();
                let column = named
                    .iter()
                    .find(|(name, _)| name == COLUMN)
                    .map(|(_, column)| column.to_string());
                let model = match configs.text("where") {
                    Some(filter) => format!(
                        "(select * from {} where {filter}\n) dbt_subquery",
                        owner.relation.sql
                    )
                    .into(),
                    None => Value::from_object(owner.relation.clone()),
                };
                named.push(("model".to_owned(), model));
                let (sql, more) = templates.call(
                    &key,
                    Arguments {
                        in_order: Vec::new(),
                        named,
                    },
                    &listed.place,
                    scope,
                );
                effects.add(more);
                Ok(Rendered {
                    sql: sql?.to_string(),
                    constraint,
                    column: column.unwrap_or_default(),
                })
            });
        (rendered, effects)
    }

    /// The key of the macro that is the test, and whether that is rowgate's own.
    fn macro_of(&self, kind: &str) -> Result<(String, bool)> {
        let templates = self.reader.loader.templates;
        let name = kind
            .split_once('.')
            .map_or(format!("test_{kind}"), |(package, name)| {
                format!("{package}.test_{name}")
            });
        let found = templates.library().find(&name, templates.globals());
        found.map(|found| (found.key.clone(), found.is_built_in)).ok_or_else(|| {
            let tests = templates.library().names().filter(|name| name.contains("test_"));
            let known: Vec<String> =
                tests.map(|name| name.trim_start_matches("dbt.").replacen("test_", "", 1)).collect();
            Problem::new(format!("the test `{kind}` is unknown or not supported"))
                .help("install its package with `dbt deps`, or write it as a generic or a singular test")
                .suggest(kind, known.iter().map(String::as_str))
        })
    }

    fn query(&self, file: SourceFile, used: &[Relation]) -> Result<Body> {
        let mut query = Body::new(file, Vec::new(), self.reader.loader.parser.lexicon())?;
        self.ephemerals.inline(&mut query, used)?;
        Ok(query)
    }
}

fn notes(node: Option<&Yaml>, configs: &NodeConfig, problems: &mut Problems) -> Notes {
    configs.allow_only(&SETTINGS, problems);
    if configs.get("severity").is_some()
        && !configs.is("severity", "warn")
        && !configs.is("severity", "error")
    {
        problems
            .push(Problem::new("`severity` must be warn or error").at(configs.place("severity")));
    }
    let description = node
        .and_then(|node| node.get("description"))
        .map(|text| text.value().to_string());
    let meta = configs.get("meta").map(pairs).unwrap_or_default();
    Notes {
        description: description
            .filter(|text| !has_tags(text))
            .map(|text| text.trim().to_owned()),
        tags: configs.texts("tags"),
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
