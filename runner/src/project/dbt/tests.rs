//! dbt's data tests, each rendered to the query that returns its failing rows.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use minijinja::Value;
use regex::Regex;

use super::properties::{Described, Properties, TESTS, name_place};
use super::yaml::Yaml;
use super::{Reader, catalogue};
use crate::problem::{Place, Problem, Problems, Result};
use crate::project::configs::{Configs, pairs};
use crate::project::ephemeral::Ephemerals;
use crate::project::file::Derived;
use crate::project::template::{Arguments, Effects, Form, Names, Relation, Scope, has_tags};
use crate::project::{Body, Notes, SourceFile, regex, warn_left_out};

const SETTINGS: [&str; 14] = [
    "severity",
    "where",
    "limit",
    "warn_if",
    "error_if",
    "fail_calc",
    "enabled",
    "tags",
    "meta",
    "store_failures",
    "store_failures_as",
    "database",
    "schema",
    "alias",
];
/// An argument of this form is Jinja even without braces.
static BARE_CALL: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*(?:env_var|ref|var|source|doc)\s*\(.+\)\s*$"));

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
    pub configs: Configs,
    pub notes: Notes,
    /// What it reads by name, its subject too.
    pub used: Vec<Relation>,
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
        let (reader, mut tests) = (Tests { reader: self, names, ephemerals }, Vec::new());
        let models = properties.models.iter().map(|model| (model, names.model(&model.name)));
        let sources = properties.sources.iter().map(|source| (&source.described, Ok(source.relation.as_ref())));
        for (described, subject) in models.chain(sources) {
            let listed = described.tests(problems);
            // dbt only warns of this, and the tests then never run.
            let subject = subject.map_err(|problem| {
                Problem { message: format!("{}, so its tests would never run", problem.message), ..problem }
                    .at(name_place(&described.node))
            });
            if let Some(subject) = (!listed.is_empty()).then(|| problems.note(subject)).flatten().flatten() {
                tests.extend(
                    listed
                        .into_iter()
                        .filter_map(|(node, column)| reader.generic(node, column, described, subject, problems)),
                );
            }
        }
        for (path, parts) in self.files("tests", &["sql"], problems) {
            if !matches!(parts.as_slice(), [folder, _, ..] if folder == "generic" || folder == "fixtures") {
                tests.extend(reader.singular(&path, &parts, properties, problems));
            }
        }
        let stores =
            |test: &&Test| test.configs.is("store_failures", "true") || test.configs.get("store_failures_as").is_some();
        if let Some(test) = tests.iter().find(stores) {
            let notice = Problem::new("`store_failures` makes no tables here")
                .help("--failures writes the failing rows to files");
            warn_left_out(&notice.at(test.configs.place("store_failures").or(test.configs.place("store_failures_as"))));
        }
        tests
    }
}

impl Tests<'_> {
    fn inherited(&self, path: &[String], problems: &mut Problems) -> Configs {
        let mut configs = Configs::default();
        for section in TESTS {
            configs.extend(self.reader.inherited(section, path, problems));
        }
        configs
    }

    fn scope(&self, name: &str, configs: &Configs) -> Scope {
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
        let (mut configs, described) =
            (self.inherited(parts, problems), properties.singular_tests.iter().find(|test| test.name == name));
        configs.extend(described.map(|test| test.node.configs(&[], templates, problems)).unwrap_or_default());
        let (rendered, effects) = templates.render(&file, self.scope(&name, &configs));
        configs.extend(effects.configs(&file));
        // As in dbt, a test of something disabled is disabled.
        if !configs.is_enabled() || effects.used_disabled {
            return None;
        }
        let query = problems.note(rendered.and_then(|rendered| self.query(rendered, &effects.used)))?;
        let notes = notes(described.map(|test| &test.node), &configs, problems);
        let (place, path) = (query.place(None), self.reader.loader.in_project(path));
        Some(Test { name, place, path, subject: None, query, constraint: None, configs, notes, used: effects.used })
    }

    fn generic(
        &self,
        node: &Yaml,
        column: Option<&Yaml>,
        owner: &Described,
        subject: &Relation,
        problems: &mut Problems,
    ) -> Option<Test> {
        let (templates, (kind, node)) = (self.reader.loader.templates, problems.note(kind_of(node))?);
        let (place, nested) = (node.get("test_name").unwrap_or(node).place(), node.get("arguments"));
        let mut own = Configs::default();
        // A column's tags are its tests' too, so `pii` masks their samples.
        if let Some(column) = column.map(|column| column.configs(&["tags"], templates, problems)) {
            own.set("tags", column.texts("tags").into(), place.clone());
        }
        nested.into_iter().chain([node]).for_each(|part| own.extend(part.configs(&SETTINGS, templates, problems)));
        let mut configs = self.inherited(&owner.folders, problems);
        let mut visible = configs.clone();
        visible.extend(own.clone());
        if !visible.is_enabled() {
            return None;
        }
        let (mut effects, scope) =
            (Effects { used: vec![subject.clone()], ..Effects::default() }, self.scope(&owner.name, &visible));
        let arguments = self.arguments(node, column, &scope, &mut effects);
        let rendered = arguments.and_then(|mut arguments| {
            let (key, is_built_in) = self.macro_of(&kind).map_err(|problem| problem.at(place.clone()))?;
            let constraint =
                is_built_in.then(|| catalogue::constraint(&key, &arguments, visible.text("where"))).flatten();
            let model = match visible.text("where") {
                Some(filter) => format!("(select * from {} where {filter}\n) dbt_subquery", subject.sql).into(),
                None => Value::from_object(subject.clone()),
            };
            arguments.push(("model".to_owned(), model));
            let (sql, more) =
                templates.call(&key, Arguments { in_order: Vec::new(), named: arguments.clone() }, &place, scope);
            effects.add(more);
            Ok((sql?.to_string(), constraint, arguments))
        });
        // What the test's macro sets is a default for each use of it.
        effects.settings.iter().for_each(|(name, value)| configs.set(name, value.clone(), place.clone()));
        configs.extend(own);
        if effects.used_disabled || !configs.is_enabled() {
            return None;
        }
        let (sql, constraint, arguments) = problems.note(rendered)?;
        let mut file = Derived::default();
        node.stand_for(&sql, &mut file);
        let query = problems.note(self.query(file.into_file(&place.file), &effects.used))?;
        let column = arguments.iter().find(|(name, _)| name == "column_name").map(|(_, column)| column.to_string());
        let name = node.text("name", templates, problems).unwrap_or(format!("{kind}({})", column.unwrap_or_default()));
        // A constraint's own SQL has no common table expressions to find an ephemeral model in.
        let constraint = constraint.filter(|_| effects.used[1..].iter().all(|other| other.form != Form::Ephemeral));
        let (notes, path, subject) = (notes(Some(node), &configs, problems), owner.path.clone(), Some(subject.clone()));
        Some(Test { name, place, path, subject, query, constraint, configs, notes, used: effects.used })
    }

    fn arguments(
        &self,
        node: &Yaml,
        column: Option<&Yaml>,
        scope: &Scope,
        effects: &mut Effects,
    ) -> Result<Vec<(String, Value)>> {
        let templates = self.reader.loader.templates;
        let is_argument = |key: &str| {
            !SETTINGS.contains(&key) && !["config", "arguments", "name", "test_name", "description"].contains(&key)
        };
        let mut arguments = Vec::new();
        for (key, given) in node.entries().chain(node.get("arguments").into_iter().flat_map(Yaml::entries)) {
            if !is_argument(key) {
                continue;
            }
            let value = given.map_texts(&mut |at, text| {
                let text =
                    if BARE_CALL.is_match(text) { format!("{{{{ {} }}}}", text.trim()) } else { text.to_owned() };
                if !has_tags(&text) {
                    return Ok(text.into());
                }
                let (value, more) = templates.evaluate(&text, &at.place(), scope.clone());
                effects.add(more);
                value
            });
            arguments.push((key.to_owned(), value?));
        }
        if let Some(column) = column {
            let name =
                column.get("name").ok_or_else(|| column.problem("a column needs a `name`"))?.rendered(templates)?;
            let is_quoted = column.get("quote").is_some_and(Yaml::is_set);
            arguments.retain(|(key, _)| key != "column_name");
            arguments.push((
                "column_name".to_owned(),
                if is_quoted { templates.globals().identifier(&name.to_string()).into() } else { name },
            ));
        }
        Ok(arguments)
    }

    /// The key of the macro that is the test, and whether that is rowgate's own.
    fn macro_of(&self, kind: &str) -> Result<(String, bool)> {
        let templates = self.reader.loader.templates;
        let name =
            kind.split_once('.').map_or(format!("test_{kind}"), |(package, name)| format!("{package}.test_{name}"));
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

/// Which test it is, and the node that holds its arguments.
fn kind_of(node: &Yaml) -> Result<(String, &Yaml)> {
    let entries: Vec<_> = node.entries().collect();
    match (node.get("test_name"), entries.as_slice(), node.value().as_str()) {
        (Some(name), ..) => Ok((name.value().to_string(), node)),
        (_, [(kind, arguments)], _) if arguments.is_map() || arguments.is_null() => Ok(((*kind).to_owned(), arguments)),
        (_, _, Some(kind)) => Ok((kind.to_owned(), node)),
        _ => Err(node
            .problem("a test is a name, or a name with a map under it")
            .help("indent its arguments further than its name")),
    }
}

fn notes(node: Option<&Yaml>, configs: &Configs, problems: &mut Problems) -> Notes {
    configs.allow_only(&SETTINGS, problems);
    if configs.get("severity").is_some() && !configs.is("severity", "warn") && !configs.is("severity", "error") {
        problems.push(Problem::new("`severity` must be warn or error").at(configs.place("severity")));
    }
    let description = node.and_then(|node| node.get("description")).map(|text| text.value().to_string());
    let meta = configs.get("meta").map(pairs).unwrap_or_default();
    Notes {
        description: description.filter(|text| !has_tags(text)).map(|text| text.trim().to_owned()),
        tags: configs.texts("tags"),
        meta: meta
            .iter()
            .map(|(key, value)| (key.to_string(), serde_json::to_value(value).unwrap_or_default()))
            .collect(),
        ..Notes::default()
    }
}
