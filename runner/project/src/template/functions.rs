//! The functions of dbt's that are not macros: what calling each of them does.

use std::sync::Arc;

use minijinja::value::{Tuple, Value};
use minijinja::{Error, State};
use rowgate_constraints::Answer;
use rowgate_constraints::problem::{self, Problem};

use super::arguments::CallArguments;
use super::context::Context;
use super::error::{Exit, exit_of, invalid, refuse, unsupported};
use super::objects::unknown::unknown;
use super::objects::{api, table};
use super::python::mutable;
use super::{JinjaRelation, ResourceName, has_tags};
use crate::values::pairs;

impl Context {
    pub fn call_function(
        self: &Arc<Self>,
        name: &str,
        state: &mut State,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let given = CallArguments::of(arguments);
        let function = name
            .trim_start_matches("builtins.")
            .trim_start_matches("dbt.");
        Ok(match function {
            "config" => self.configure(arguments.iter().flat_map(pairs)),
            "config.set" => {
                self.configure([(given.required(0, "name")?, given.required(1, "value")?)])
            }
            "set_sql_header" => {
                self.configure([("sql_header".into(), body(&given, state)?.into())])
            }
            "config.get" => self
                .setting(&given.text(0, "name")?)
                .or(given.get(1, "default"))
                .into(),
            "config.meta_get" => self
                .meta(&given.text(0, "name")?)
                .or(given.get(1, "default"))
                .into(),
            "config.require" => self.required(&given.text(0, "name")?, Self::setting)?,
            "config.meta_require" => self.required(&given.text(0, "name")?, Self::meta)?,
            "ref" => self.model(&given)?,
            "source" => self.source(
                &given.text(0, "source_name")?,
                &given.text(1, "table_name")?,
            )?,
            "var" => self.variable(state, &given.text(0, "var_name")?, given.get(1, "default"))?,
            "var.has_var" => self
                .declared_variable(&given.text(0, "var_name")?)
                .is_some()
                .into(),
            "env_var" => {
                self.environment_variable(&given.text(0, "var")?, given.get(1, "default"))?
            }
            "is_incremental" => {
                self.effects().asked_if_incremental = true;
                self.scope.is_incremental.into()
            }
            "return" => return Err(Exit::Returned(given.get(0, "data").into()).into()),
            "render" => {
                let text = given.text(0, "string")?;
                self.nested(|| self.render_text(state.env(), &text))?.into()
            }
            "try_or_compiler_error" => try_or_refuse(&given, state)?,
            "exceptions.warn" if self.globals.warns_as_error => {
                return Err(invalid(given.text(0, "msg")?));
            }
            "log" | "print" | "doc" | "write" | "exceptions.warn" => "".into(),
            "run_query" if !self.scope.execute => {
                self.effects().statements.push(given.text(0, "sql")?);
                unknown()
            }
            "run_query" => self.run(&given.text(0, "sql")?)?.get_attr("table")?,
            "statement" => self.statement(&given, state)?,
            "load_result" => self.results().get(&given.text(0, "name")?).cloned().into(),
            "store_result" => {
                let table = given.optional(2, "agate_table").unwrap_or_default();
                let result = minijinja::context! { response => given.get(1, "response"), data => table.clone(), table };
                self.results().insert(given.text(0, "name")?, result);
                "".into()
            }
            "adapter.execute" => {
                let result = self.run(&given.text(0, "sql")?)?;
                Tuple::from([result.get_attr("response")?, result.get_attr("table")?]).into()
            }
            "adapter.type" => self.globals.target.get_attr("type")?,
            "adapter.quote" => self
                .globals
                .identifier(&given.text(0, "identifier")?)
                .into(),
            "adapter.dispatch" => self.dispatch(&given)?,
            _ => match function.split_once('.') {
                Some(("api", member)) => api::call(member, &given, &self.globals.blank_relation())?,
                Some(("exceptions", _)) => return Err(invalid(given.text(0, "msg")?)),
                Some(("adapter" | "config", _)) => return Err(unsupported(name)),
                // As in dbt, this is an error only once the template is executed.
                _ if self.globals.is_dbt() && self.scope.names.is_none() && !self.scope.execute => {
                    unknown()
                }
                _ => {
                    let problem =
                        Problem::new(format!("the macro `{name}` is unknown or not supported"));
                    return Err(refuse(problem.suggest(name, self.library.names())));
                }
            },
        })
    }

    fn configure(&self, settings: impl IntoIterator<Item = (Value, Value)>) -> Value {
        let settings = settings
            .into_iter()
            .map(|(name, value)| (name.to_string(), value));
        self.effects().settings.extend(settings);
        "".into()
    }

    /// A setting that dbt knows is there even if it was not set, and may then be `none`.
    fn setting(&self, name: &str) -> Option<Value> {
        let with_defaults = self.scope.values.get("model").and_then(|model| {
            let value = model.get_attr("config").ok()?.get_attr(name).ok()?;
            (!value.is_undefined() && self.scope.names.is_some()).then_some(value)
        });
        let effects = self.effects();
        let own = effects.settings.iter().rfind(|(own, _)| own == name);
        with_defaults
            .or_else(|| self.scope.node_config.get(name).cloned())
            .or_else(|| own.map(|(_, value)| value.clone()))
            .map(|value| mutable::deep_copy(&value))
    }

    fn meta(&self, key: &str) -> Option<Value> {
        let value = self.setting("meta")?.get_attr(key).ok()?;
        (!value.is_undefined()).then_some(value)
    }

    fn required(&self, name: &str, find: fn(&Self, &str) -> Option<Value>) -> Result<Value, Error> {
        find(self, name)
            .or((!self.scope.execute).then(|| "".into()))
            .ok_or_else(|| invalid(format!("the setting `{name}` is required")))
    }

    fn dispatch(self: &Arc<Self>, given: &CallArguments) -> Result<Value, Error> {
        let name = given.text(0, "macro_name")?;
        let namespace = given
            .optional(1, "macro_namespace")
            .map(|name| name.to_string());
        let order = self.search_order();
        let Some(found) = self.library.dispatch(&name, namespace.as_deref(), order) else {
            return Err(invalid(format!(
                "there is no `duckdb__{name}` or `default__{name}` to dispatch to"
            )));
        };
        // A bare name could be taken for a macro of the node's own package.
        Ok(self.callable(match (found.package(), order.project) {
            (None, Some(project)) => format!("{project}.{}", found.key),
            _ => found.key.clone(),
        }))
    }

    /// Runs a statement, and gives what `load_result` would.
    fn run(&self, sql: &str) -> Result<Value, Error> {
        let answer = match &self.scope.link {
            Some(link) if self.scope.execute => {
                let answer = link.run(sql);
                self.globals.invocation.side_writes.note(sql);
                answer.map_err(refuse)?
            }
            _ => {
                self.effects().statements.push(sql.to_owned());
                if self.scope.execute {
                    return Err(Exit::NeedsRun.into());
                }
                Answer::default()
            }
        };
        Ok(table::result(&answer))
    }

    fn statement(&self, given: &CallArguments, state: &mut State) -> Result<Value, Error> {
        if self.scope.execute {
            let result = self.run(&body(given, state)?)?;
            if let Some(name) = given.optional(0, "name") {
                self.results().insert(name.to_string(), result);
            }
        }
        Ok("".into())
    }

    /// `ref(name)` or `ref(package, name)`, with any `version`.
    fn model(&self, given: &CallArguments) -> Result<Value, Error> {
        let version = given.by_name("version").or(given.by_name("v"));
        let version = version
            .filter(|version| !version.is_none())
            .map(|version| version.to_string());
        let (package, name) = match given.positional {
            [name] => (None, name.to_string()),
            // Outside a dbt project there are no packages, but there are folders.
            [folder, name] if !self.globals.is_dbt() => (None, format!("{folder}.{name}")),
            [package, name] => (Some(package.to_string()), name.to_string()),
            _ => {
                return Err(invalid(
                    "`ref` takes a model's name, or a package's and a model's",
                ));
            }
        };
        let Some(names) = &self.scope.names else {
            return self.refer(&name, Ok(Some(&self.globals.relation(None, "main", &name))));
        };
        let wanted = ResourceName::new(&name, version);
        let found = match package {
            Some(package) => {
                let installed =
                    Some(package).filter(|name| Some(name) != self.globals.project.as_ref());
                names
                    .models
                    .in_package("model", &wanted, installed.as_deref())
            }
            None => names
                .models
                .find("model", &wanted, self.scope.package.as_deref()),
        };
        self.refer(&name, found)
    }

    /// `source(source, table)`. Outside a dbt project no file declares sources, so `source` is a
    /// schema or a database.
    fn source(&self, source: &str, table: &str) -> Result<Value, Error> {
        let name = format!("{source}.{table}");
        match self.scope.names.as_ref().filter(|_| self.globals.is_dbt()) {
            Some(names) => {
                let wanted = ResourceName::new(&name, None);
                self.refer(
                    &name,
                    names
                        .sources
                        .find("source", &wanted, self.scope.package.as_deref()),
                )
            }
            None => self.refer(
                &name,
                Ok(Some(&self.globals.as_written(None, source, table))),
            ),
        }
    }

    /// Records that the template reads a relation, which is `None` if it is disabled.
    fn refer(
        &self,
        name: &str,
        found: problem::Result<Option<&JinjaRelation>>,
    ) -> Result<Value, Error> {
        let mut effects = self.effects();
        let relation = match found {
            Ok(Some(relation)) => relation,
            Ok(None) => {
                effects.used_disabled = true;
                let problem = Problem::new(format!("`{name}` is disabled"));
                return Err(refuse(problem.help("enable it, or disable what reads it")));
            }
            Err(problem) => {
                effects.used_missing = true;
                return Err(refuse(problem));
            }
        };
        effects.add_used(relation);
        if let Some(fixture) = self.scope.overrides.relations.get(&relation.id) {
            return Ok(Value::from_object(fixture.clone()));
        }
        let node_config = &self.scope.node_config;
        let is_windowed = node_config.is("materialized", "incremental")
            && node_config.is("incremental_strategy", "microbatch");
        Ok(Value::from_object(JinjaRelation {
            is_windowed,
            ..relation.clone()
        }))
    }

    fn declared_variable(&self, name: &str) -> Option<&Value> {
        let package = self.scope.package.as_ref();
        let vars = package.and_then(|package| self.globals.package_vars.get(package));
        let overridden = self.scope.overrides.vars.get(name);
        overridden.or(vars.unwrap_or(&self.globals.vars).get(name))
    }

    fn variable(
        self: &Arc<Self>,
        state: &State,
        name: &str,
        default: Option<Value>,
    ) -> Result<Value, Error> {
        let is_dbt = self.globals.is_dbt();
        let Some(value) = self.declared_variable(name) else {
            let problem = Problem::new(format!("the variable `{name}` is not set")).help(format!(
                "pass `--var {name}=…`, or give a default, as in `var('{name}', 0)`"
            ));
            // dbt asks for it only once the model runs.
            let is_first_pass = is_dbt && !self.scope.execute && !self.scope.name.is_empty();
            return default.or(is_first_pass.then(|| ().into())).ok_or_else(|| {
                refuse(problem.suggest(name, self.globals.vars.keys().map(String::as_str)))
            });
        };
        match value.as_str().filter(|text| is_dbt && has_tags(text)) {
            // The result is text, even if it spells `False`.
            Some(text) => Ok(self.nested(|| self.render_text(state.env(), text))?.into()),
            None => Ok(mutable::deep_copy(value)),
        }
    }

    fn environment_variable(&self, name: &str, default: Option<Value>) -> Result<Value, Error> {
        if name.starts_with("DBT_ENV_SECRET") && !self.globals.reads_secrets {
            return Err(invalid(format!(
                "`{name}` is a secret, which only profiles.yml may read"
            )));
        }
        let overridden = self.scope.overrides.env_vars.get(name).cloned();
        let value = overridden.or_else(|| std::env::var(name).ok().map(Value::from));
        value.or(default).ok_or_else(|| {
            let problem = Problem::new(format!("the environment variable `{name}` is not set"));
            refuse(problem.help(format!(
                "set it, or give a default, as in `env_var('{name}', '')`"
            )))
        })
    }
}

/// The text inside a `{% call %}` block.
fn body(given: &CallArguments, state: &mut State) -> Result<String, Error> {
    let caller = given.by_name("caller");
    let caller = caller.ok_or_else(|| invalid("this must be called with `{% call %}`"))?;
    Ok(caller.call(state, &[])?.to_string())
}

fn try_or_refuse(given: &CallArguments, state: &mut State) -> Result<Value, Error> {
    let message = given.text(0, "message_if_exception")?;
    let rest = given.positional.get(2..).unwrap_or_default();
    given
        .required(1, "func")?
        .call(state, rest)
        .map_err(|error| match exit_of(&error) {
            Some(Exit::NeedsRun) => error,
            _ => invalid(message),
        })
}
