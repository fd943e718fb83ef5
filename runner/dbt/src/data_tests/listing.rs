//! What generic and singular tests share: their settings, their names and their first rendering.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use minijinja::{Value, context};
use rowgate_constraints::TableName;
use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_project::data_test::FailureTable;
use rowgate_project::ephemeral::Ephemerals;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Effects, Names, Scope, Templates, has_tags};
use rowgate_project::values::pairs;
use rowgate_project::{Body, Notes, SourceFile};

use super::generic_test::SETTINGS;
use super::loaded::Test;
use super::query::{Rendered, TestQuery, TestTemplate};
use crate::reader::Reader;
use crate::resource::Resource;
use crate::unsupported::likely_typos;
use crate::yaml::Yaml;

const AUDIT_SCHEMA: &str = "dbt_test__audit";

/// What one package's tests are read with.
pub struct TestReader<'a> {
    pub reader: Reader<'a>,
    pub names: &'a Arc<Names>,
    pub ephemerals: &'a Arc<Ephemerals>,
    pub warnings: &'a mut Vec<Problem>,
    pub problems: &'a mut Problems,
}

/// A test before its template has run.
pub struct Listing<'a> {
    pub name: String,
    pub place: Place,
    pub path: &'a Path,
    pub template: TestTemplate,
    pub resource: Resource,
    /// Its table's name under `store_failures`, if that is not its own.
    pub alias: Option<String>,
    pub yaml: Option<&'a Yaml>,
    /// The settings that the template's `config()` overrides, and those that override it.
    pub weaker: NodeConfig,
    pub stronger: NodeConfig,
}

impl TestReader<'_> {
    /// dbt only warns of a test on a model that does not exist. One that nearly does is a typo.
    pub(super) fn report_lost_test(&mut self, mut problem: Problem) {
        problem.message += ", so its tests would never run";
        if problem.help.is_some() && !self.reader.package.is_installed {
            self.problems.push(problem);
        } else if !self.warnings.contains(&problem) {
            self.warnings.push(problem);
        }
    }

    /// Runs the test's template, as far as that is possible without the database.
    pub(super) fn render_listing(&mut self, listing: Listing) -> Option<(Test, Option<Rendered>)> {
        let templates = self.reader.loader.templates;
        let (mut scope, mut resource) = self.scope(&listing, &[]);
        let (mut rendered, mut effects) = render(&listing.template, templates, &scope);
        if !effects.settings.is_empty() {
            (scope, resource) = self.scope(&listing, &effects.settings);
            (rendered, effects) = render(&listing.template, templates, &scope);
        }
        // As in dbt, a test of something disabled is disabled.
        if effects.used_disabled || !scope.node_config.is_enabled() {
            return None;
        }
        let (parsed, error) = self.body(&rendered, &effects, &listing.place)?;
        let (table, resource) =
            self.problems
                .note(self.name_table(&listing, resource, &scope.node_config))?;
        resource.set_dependencies(&effects, &self.reader.setup.own.name);
        scope.values.insert("model", resource.value());
        let node_config = scope.node_config.clone();
        let query = Arc::new(TestQuery {
            sql: match parsed.is_provisional {
                true => OnceLock::new(),
                false => OnceLock::from(Ok(parsed.query().to_owned())),
            },
            template: listing.template,
            templates: Arc::clone(templates),
            scope,
            ephemerals: Arc::clone(self.ephemerals),
            used: effects.used.clone(),
        });
        let mut labels = resource.labels();
        labels.add("test_type", "data");
        let test = Test {
            name: listing.name,
            place: listing.place,
            path: self.reader.loader.in_project(listing.path),
            subject: None,
            parsed,
            failure_table: self
                .stored_as_view(&node_config)
                .map(|is_view| FailureTable {
                    table,
                    is_view,
                    rows: query.clone(),
                }),
            query,
            message_column: None,
            constraint: None,
            notes: notes(listing.yaml, &node_config, self.warnings, self.problems),
            node_config,
            labels,
            resource: Some(resource),
            effects,
            error,
        };
        Some((test, rendered.ok()))
    }

    /// The test's query, and any error that it will have when it runs. `None` if the test is lost,
    /// which has then been reported.
    fn body(
        &mut self,
        rendered: &Result<Rendered>,
        effects: &Effects,
        place: &Place,
    ) -> Option<(Body, Option<Problem>)> {
        let lexicon = self.reader.loader.parser.lexicon();
        let body = match rendered {
            Ok(rendered) => Body::new(rendered.file.clone(), Vec::new(), lexicon),
            Err(problem) => Err(problem.clone()),
        };
        let (mut body, error) = match body {
            Ok(body) => (body, None),
            Err(problem) if effects.used_missing => {
                self.report_lost_test(problem);
                return None;
            }
            Err(problem) => {
                let empty = SourceFile::new(place.file.clone(), String::new());
                let error = (!effects.needs_run).then_some(problem);
                (Body::provisional(empty, Vec::new()), error)
            }
        };
        let inlined = self.ephemerals.inline(&mut body, &effects.used, None);
        self.problems.note(inlined)?;
        Some((body, error))
    }

    /// The test's scope and its `model`, given what its template's `config()` sets.
    fn scope(&self, listing: &Listing, own_settings: &[(String, Value)]) -> (Scope, Resource) {
        let mut node_config = listing.weaker.clone();
        for (name, value) in own_settings {
            node_config.set(name, value.clone(), listing.place.clone());
        }
        node_config.extend(listing.stronger.clone());
        let defaults = context! {
            materialized => "test", schema => AUDIT_SCHEMA, severity => "ERROR", fail_calc => "count(*)",
            warn_if => "!= 0", error_if => "!= 0", where => (), limit => (),
            store_failures => self.stored_as_view(&node_config).map(|_| true), store_failures_as => (),
            contract => context! { enforced => false },
        };
        let resource = listing
            .resource
            .clone()
            .with_config(&node_config, &defaults);
        let scope = Scope {
            name: resource.text("name"),
            test_package: match &listing.template {
                TestTemplate::Generic(call) => call
                    .key
                    .split_once('.')
                    .map(|(package, _)| package.to_owned()),
                TestTemplate::Singular(_) => None,
            },
            execute: true,
            names: Some(Arc::clone(self.names)),
            values: [("model", resource.value())].into(),
            node_config,
            ..self.reader.scope()
        };
        (scope, resource)
    }

    /// Whether the failing rows are kept as a view or as a table. `None` if they are not kept.
    fn stored_as_view(&self, node_config: &NodeConfig) -> Option<bool> {
        match (
            node_config.text("store_failures_as").as_deref(),
            node_config.get("store_failures"),
        ) {
            (Some("ephemeral"), _) => None,
            (Some(form), _) => Some(form == "view"),
            (None, Some(_)) => node_config.is("store_failures", "true").then_some(false),
            (None, None) => self.reader.setup.flags.stores_failures.then_some(false),
        }
    }

    /// The table that would keep the test's failing rows, and the resource with that table's name.
    fn name_table(
        &self,
        listing: &Listing,
        resource: Resource,
        node_config: &NodeConfig,
    ) -> Result<(TableName, Resource)> {
        let node = resource.value();
        let generate = |part: &str, default: Option<String>| {
            self.reader.generate(
                part,
                node_config.text(part).or(default),
                &node,
                &listing.place,
            )
        };
        let database = generate("database", None)?;
        let schema = generate("schema", Some(AUDIT_SCHEMA.to_owned()))?;
        let alias = generate("alias", listing.alias.clone())?;
        let resource =
            resource.with(&context! { database => &database, schema => &schema, alias => &alias });
        Ok((
            TableName {
                parts: vec![database, schema, alias],
            },
            resource,
        ))
    }
}

/// If the rendering stops early, that with `execute` false tells the rest of its settings and `ref`s.
fn render(
    template: &TestTemplate,
    templates: &Templates,
    scope: &Scope,
) -> (Result<Rendered>, Effects) {
    let (rendered, mut effects) = template.render(templates, scope);
    if rendered.is_err() {
        effects.add(template.render(templates, &scope.with_execute(false)).1);
    }
    (rendered, effects)
}

/// A test's notes. Its settings are checked here too.
fn notes(
    yaml: Option<&Yaml>,
    node_config: &NodeConfig,
    warnings: &mut Vec<Problem>,
    problems: &mut Problems,
) -> Notes {
    node_config.refuse_bad_flags(problems);
    warnings.extend(likely_typos(node_config, &SETTINGS));
    if node_config.get("severity").is_some()
        && !node_config.is("severity", "warn")
        && !node_config.is("severity", "error")
    {
        problems.push(
            Problem::new("`severity` must be warn or error").at(node_config.place("severity")),
        );
    }
    let description = yaml.and_then(|yaml| yaml.raw_text("description"));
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
