//! `on-run-start` and `on-run-end`.

use std::collections::BTreeSet;
use std::sync::Arc;

use minijinja::{Value, context};
use rowgate_constraints::problem::{Problems, Result};
use rowgate_project::Database;
use rowgate_project::hooks::{Hook, RunHooks};
use rowgate_project::invocation::RunResult;
use rowgate_project::template::{Globals, Names, Scope, Templates};
use rowgate_project::template_hook::{self, TemplateHook};

use crate::reader::Reader;

/// `has_node_hooks` says whether any node has hooks of its own.
pub fn read(
    readers: &[Reader],
    names: &Arc<Names>,
    has_node_hooks: bool,
    problems: &mut Problems,
) -> RunHooks {
    // As in dbt, the packages' hooks run in order of name, and then the project's.
    let mut readers = readers.to_vec();
    readers.sort_by_key(|reader| (!reader.package.is_installed, &reader.package.name));
    let mut hooks = RunHooks::default();
    for reader in &readers {
        for hook in reader.run_hooks("on-run-start", names, problems) {
            hooks.before_run.push(Arc::new(hook));
        }
        for hook in reader.run_hooks("on-run-end", names, problems) {
            hooks.after_run.push(Arc::new(WithResults(hook)));
        }
    }
    let has_any = has_node_hooks || !hooks.before_run.is_empty() || !hooks.after_run.is_empty();
    if let (true, Some(reader)) = (has_any, readers.first()) {
        hooks.before_run.insert(
            0,
            Arc::new(CreateSchemas(Arc::clone(reader.loader.templates))),
        );
    }
    hooks
}

impl Reader<'_> {
    fn run_hooks(
        &self,
        setting: &str,
        names: &Arc<Names>,
        problems: &mut Problems,
    ) -> Vec<TemplateHook> {
        let mut hooks = Vec::new();
        for yaml in self.package.project.members_of(setting) {
            let hook = TemplateHook {
                templates: Arc::clone(self.loader.templates),
                setting: setting.to_owned(),
                text: template_hook::read(&yaml.value()).0,
                place: yaml.place(),
                scope: Scope {
                    name: format!("{}-{setting}-{}", self.package.name, hooks.len()),
                    names: Some(Arc::clone(names)),
                    ..self.scope()
                },
            };
            let effects = hook.effects();
            if effects.used_missing || effects.used_disabled {
                problems.push(
                    yaml.problem(
                        "this hook refers to a model or source that is missing or disabled",
                    ),
                );
            }
            hooks.push(hook);
        }
        hooks
    }
}

/// dbt creates the chosen models' schemas before anything else, and hooks rely on that.
#[derive(Debug)]
struct CreateSchemas(Arc<Templates>);

impl Hook for CreateSchemas {
    fn run(&self, _: bool, database: &dyn Database) -> Result<()> {
        let globals = self.0.globals();
        let chosen = globals.invocation.chosen.get().into_iter().flatten();
        for (catalog, schema) in schemas(globals, chosen) {
            let (catalog, schema) = (globals.identifier(&catalog), globals.identifier(&schema));
            database.run(&format!("CREATE SCHEMA IF NOT EXISTS {catalog}.{schema}"))?;
        }
        Ok(())
    }
}

/// An `on-run-end` hook, which sees how the run went.
#[derive(Debug)]
struct WithResults(TemplateHook);

impl Hook for WithResults {
    fn run(&self, is_incremental: bool, database: &dyn Database) -> Result<()> {
        let globals = self.0.templates.globals();
        let results = globals
            .invocation
            .results
            .get()
            .map_or(&[][..], Vec::as_slice);
        let built = results.iter().filter(|result| result.status == "passed");
        let built = schemas(globals, built.map(|result| &result.id));
        let mut hook = self.0.clone();
        hook.scope.values.extend([
            (
                "results",
                results
                    .iter()
                    .filter_map(|result| in_dbts_words(globals, result))
                    .collect(),
            ),
            (
                "schemas",
                BTreeSet::from_iter(built.iter().map(|(_, schema)| schema))
                    .into_iter()
                    .collect(),
            ),
            (
                "database_schemas",
                built.into_iter().map(Value::from).collect(),
            ),
        ]);
        hook.run(is_incremental, database)
    }
}

fn node(globals: &Globals, id: &str) -> Option<Value> {
    let node = globals
        .graph
        .get()?
        .get_attr("nodes")
        .ok()?
        .get_attr(id)
        .ok()?;
    (!node.is_undefined()).then_some(node)
}

/// The database and the schema of each of these nodes that has a table.
fn schemas<'a>(
    globals: &Globals,
    ids: impl Iterator<Item = &'a String>,
) -> BTreeSet<(String, String)> {
    let tables = ids
        .filter(|id| !id.starts_with("test."))
        .filter_map(|id| node(globals, id));
    let text = |node: &Value, key: &str| node.get_attr(key).unwrap_or_default().to_string();
    tables
        .map(|node| (text(&node, "database"), text(&node, "schema")))
        .collect()
}

fn in_dbts_words(globals: &Globals, result: &RunResult) -> Option<Value> {
    let is_test = result.id.starts_with("test.");
    let status = match (result.status, is_test) {
        ("passed", false) => "success",
        ("passed", true) => "pass",
        ("warned", _) => "warn",
        ("failed", true) => "fail",
        // A model that its tests refused was not built.
        ("failed", false) => "error",
        (other, _) => other,
    };
    Some(context! {
        node => node(globals, &result.id)?,
        status,
        execution_time => result.seconds,
        message => result.message.clone(),
        failures => result.rows.filter(|_| is_test),
        adapter_response => context! { _message => "OK", rows_affected => result.rows.filter(|_| !is_test) },
        thread_id => "MainThread",
        timing => Vec::<Value>::new(),
    })
}
