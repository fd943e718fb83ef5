//! Reads dbt's unit tests. Each becomes a check of its model, on rows of its own.

use std::sync::{Arc, OnceLock};

use minijinja::{Value, context};
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{
    EPHEMERAL_PREFIX, Effects, JinjaRelation, Overrides, RelationKind, Scope,
};
use rowgate_project::values::{named_pairs, texts};
use rowgate_project::{Body, Notes, SourceFile};

use super::listing::TestReader;
use super::loaded::Test;
use super::unit_query::{DIFFERENCE, Fixture, Input, UnitQuery};
use crate::model::Model;
use crate::package::Folder;
use crate::properties::{Properties, ResourceProperties, name_place};
use crate::resource::Resource;
use crate::yaml::Yaml;

impl TestReader<'_> {
    pub fn unit_tests(&mut self, properties: &Properties, models: &[&Model]) -> Vec<Test> {
        let mut tests = Vec::new();
        for described in properties.under(&["unit_tests"]) {
            let yaml = &described.yaml;
            let name = yaml.raw_text("model").unwrap_or_default();
            let parts = [
                described.folders.clone(),
                vec![name.clone(), described.name.clone()],
            ]
            .concat();
            let mut node_config = self.reader.inherited("unit_tests", &parts, self.problems);
            node_config.extend(yaml.node_config(&[], self.reader.in_properties, self.problems));
            node_config.extend(self.reader.imposed("unit_tests", &parts, self.problems));
            if !node_config.is_enabled() {
                continue;
            }
            let named = Vec::from_iter(models.iter().filter(|model| model.name == name));
            if named.is_empty() {
                let problem =
                    Problem::new(format!("there is no model `{name}` for this unit test"));
                let known = models.iter().map(|model| model.name.as_str());
                self.problems
                    .push(problem.suggest(&name, known).at(name_place(yaml)));
            }
            for model in named.into_iter().filter(|model| is_tested(model, yaml)) {
                let resource =
                    Resource::new("unit_test", self.reader.package, &parts, &described.path);
                let test = self.unit_test(described, model, resource, &node_config);
                tests.extend(self.problems.note(test).flatten());
            }
        }
        tests
    }

    /// `None` if one of its inputs is disabled.
    fn unit_test(
        &self,
        described: &ResourceProperties,
        model: &Model,
        resource: Resource,
        node_config: &NodeConfig,
    ) -> Result<Option<Test>> {
        let (yaml, place) = (&described.yaml, name_place(&described.yaml));
        let Some(query) = self.unit_query(described, model)? else {
            return Ok(None);
        };
        let subject = model.node.relation.clone();
        let mut parsed = Body::provisional(SourceFile::standing_for("", &place), Vec::new());
        parsed.named.extend(subject.node.clone());
        let id = format!(
            "unit_test.{}.{}.{}",
            self.reader.package.name, model.node.name, described.name
        );
        let mut labels = resource
            .with_config(node_config, &context! {})
            .with(&context! { unique_id => id })
            .labels();
        labels.add("test_type", "unit");
        labels.add("unit_test", &described.name);
        Ok(Some(Test {
            name: described.name.clone(),
            place,
            path: self.reader.loader.in_project(&described.path),
            parsed,
            query: Arc::new(query),
            message_column: Some(DIFFERENCE),
            constraint: None,
            node_config: NodeConfig::default(),
            notes: Notes {
                description: yaml.raw_text("description"),
                tags: node_config.texts("tags"),
                ..Notes::default()
            },
            labels,
            failure_table: None,
            resource: None,
            effects: Effects {
                used: vec![subject.clone()],
                ..Effects::default()
            },
            subject: Some(subject),
            error: None,
        }))
    }

    /// `None` if one of its inputs is disabled.
    fn unit_query(
        &self,
        described: &ResourceProperties,
        model: &Model,
    ) -> Result<Option<UnitQuery>> {
        let (yaml, templates) = (&described.yaml, self.reader.loader.templates);
        let mut scope = model.node.scope_with(self.names);
        let mut overrides = self.overrides(yaml, &mut scope)?;
        let mut inputs = Vec::new();
        for given in yaml.members_of("given") {
            let Some(real) = self.input_relation(given, model)? else {
                return Ok(None);
            };
            let stand_in = JinjaRelation {
                sql: format!("{EPHEMERAL_PREFIX}given_{}", inputs.len()),
                kind: RelationKind::Ephemeral,
                is_windowed: false,
                ..real.clone()
            };
            if real.id == model.node.relation.id {
                scope.this = Some(stand_in.clone());
            }
            overrides
                .relations
                .insert(real.id.clone(), stand_in.clone());
            inputs.push(Input {
                cte: stand_in.sql,
                fixture: self.fixture(given)?,
                real,
            });
        }
        scope.overrides = Arc::new(overrides);
        let expected = yaml
            .get("expect")
            .ok_or_else(|| yaml.problem("a unit test needs `expect`"))?;
        Ok(Some(UnitQuery {
            name: described.name.clone(),
            templates: Arc::clone(templates),
            ephemerals: Arc::clone(self.ephemerals),
            file: Arc::clone(&model.node.file),
            scope,
            inputs,
            expected: self.fixture(expected)?,
            sql: OnceLock::new(),
        }))
    }

    /// The relation that one of `given` stands in for. `None` if it is disabled.
    fn input_relation(&self, given: &Yaml, model: &Model) -> Result<Option<JinjaRelation>> {
        let input = given
            .get("input")
            .ok_or_else(|| given.problem("each of `given` needs an `input`"))?;
        let scope = model.node.scope_with(self.names);
        let (value, effects) = input.evaluate(self.reader.loader.templates, scope);
        if effects.used_disabled {
            return Ok(None);
        }
        match value?.downcast_object_ref::<JinjaRelation>() {
            Some(relation) => Ok(Some(relation.clone())),
            None => Err(input.problem("an `input` is a `ref`, a `source` or `this`")),
        }
    }

    fn overrides(&self, test: &Yaml, scope: &mut Scope) -> Result<Overrides> {
        let all = test
            .get("overrides")
            .map(|all| all.rendered(self.reader.in_properties))
            .transpose()?;
        let section = |name: &str| {
            let section = all
                .as_ref()
                .and_then(|all| all.get_attr(name).ok())
                .unwrap_or_default();
            named_pairs(&section).into_iter()
        };
        let mut overrides = Overrides {
            vars: section("vars").collect(),
            env_vars: section("env_vars").collect(),
            ..Overrides::default()
        };
        for (name, value) in section("macros") {
            // dbt lists these among the macros, though nothing calls them.
            if let Some(name) = ["invocation_id", "run_started_at"]
                .into_iter()
                .find(|own| *own == name)
            {
                scope.values.insert(name, value);
            } else {
                overrides
                    .macros
                    .insert(name.trim_start_matches("dbt.").to_owned(), value);
            }
        }
        Ok(overrides)
    }

    /// The rows under `given` or `expect`, which may be in a file of their own.
    fn fixture(&self, yaml: &Yaml) -> Result<Fixture> {
        let format = yaml.raw_text("format").unwrap_or("dict".to_owned());
        let rows = match (yaml.get("fixture"), yaml.get("rows")) {
            (Some(name), _) => self.fixture_file(name, &format)?.into(),
            (None, Some(rows)) => rows.rendered(self.reader.in_properties)?,
            (None, None) => return Ok(Fixture::Rows(Vec::new())),
        };
        match (format.as_str(), rows.as_str()) {
            ("sql", Some(query)) => Ok(Fixture::Query(query.to_owned())),
            ("csv", Some(text)) => csv_rows(text)
                .map(Fixture::Rows)
                .map_err(|error| yaml.problem(format!("this is not valid CSV: {error}"))),
            ("dict", None) => {
                let rows = rows.try_iter().into_iter().flatten();
                Ok(Fixture::Rows(rows.map(|row| named_pairs(&row)).collect()))
            }
            _ => Err(yaml.problem(
                "`rows` is a list of maps, or a text with `format: csv` or `format: sql`",
            )),
        }
    }

    fn fixture_file(&self, name: &Yaml, format: &str) -> Result<String> {
        // A folder that cannot be listed is reported with the singular tests.
        let files =
            self.reader
                .package
                .files(&[Folder::Tests], &[format], &mut Problems::default());
        let wanted = name.value().to_string();
        let mut fixtures = files.iter().filter(|file| file.parts[0] == "fixtures");
        let file = fixtures.find(|file| file.name() == wanted);
        let file =
            file.ok_or_else(|| name.problem(format!("there is no fixture {wanted}.{format}")))?;
        Ok(SourceFile::read(&file.path)?.text)
    }
}

/// Whether the model is enabled, and among the test's `versions`.
fn is_tested(model: &Model, test: &Yaml) -> bool {
    let lists = |key: &str| {
        let listed = texts(&test.get("versions")?.get(key)?.value());
        Some(listed.contains(&model.version.as_ref()?.number.to_string()))
    };
    model.node.node_config.is_enabled()
        && lists("include") != Some(false)
        && lists("exclude") != Some(true)
}

/// An empty field is a NULL.
fn csv_rows(text: &str) -> csv::Result<Vec<Vec<(String, Value)>>> {
    let mut reader = csv::ReaderBuilder::new()
        .flexible(true)
        .from_reader(text.as_bytes());
    let names = reader.headers()?.clone();
    let row = |record: csv::StringRecord| {
        let value = |at: usize| Value::from(record.get(at).filter(|field| !field.is_empty()));
        names
            .iter()
            .enumerate()
            .map(|(at, name)| (name.to_owned(), value(at)))
            .collect()
    };
    reader.records().map(|record| record.map(row)).collect()
}
