//! The names that a template sees, and what calling them does.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Object, ObjectRepr, Value, from_args};
use minijinja::{Environment, Error, ErrorKind, State, context};
use rowgate_constraints::problem::Problem;

use super::calls::{self, Returned, at_caller, split};
use super::{Globals, Library, Names, Relation, has_tags, mutable, refuse};
use crate::SourceFile;
use crate::node_config::{NodeConfig, pairs};

const MAX_CALL_DEPTH: usize = 50;
const FUNCTIONS: [&str; 13] = [
    "config",
    "ref",
    "source",
    "var",
    "env_var",
    "is_incremental",
    "return",
    "log",
    "print",
    "doc",
    "adapter",
    "exceptions",
    "builtins",
];
/// The rest of dbt's context. Left undefined, these would print as nothing and test as false.
const UNSUPPORTED_VALUES: [&str; 11] = [
    "graph",
    "flags",
    "modules",
    "api",
    "results",
    "schemas",
    "selected_resources",
    "invocation_args_dict",
    "dbt_version",
    "context",
    "thread_id",
];
const NEED_THE_DATABASE: [&str; 8] = [
    "run_query",
    "statement",
    "load_result",
    "load_relation",
    "load_cached_relation",
    "get_columns_in_relation",
    "get_columns_in_query",
    "should_full_refresh",
];

/// What one rendering is for.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub name: String,
    /// Absent in the first pass, where `execute` is false and every name is taken on trust.
    pub names: Option<Arc<Names>>,
    pub this: Option<Relation>,
    pub configs: NodeConfig,
    pub is_incremental: bool,
}

/// What a rendering did besides giving text.
#[derive(Debug, Default)]
pub struct Effects {
    pub settings: Vec<(String, Value)>,
    pub used: Vec<Relation>,
    pub asked_if_incremental: bool,
    pub used_disabled: bool,
}

impl Effects {
    pub fn add(&mut self, more: Self) {
        self.settings.extend(more.settings);
        self.used.extend(more.used);
        self.used_disabled |= more.used_disabled;
    }

    /// What `config()` set, each at the place where the file spells its name.
    pub fn configs(&self, file: &SourceFile) -> NodeConfig {
        let (mut configs, call) = (
            NodeConfig::default(),
            file.text.find("config(").unwrap_or(0),
        );
        for (name, value) in &self.settings {
            let span = file.text[call..]
                .find(name)
                .map_or(call..call, |at| call + at..call + at + name.len());
            configs.set(name, value.clone(), file.place(span));
        }
        configs
    }
}

pub fn is_built_in(name: &str) -> bool {
    FUNCTIONS.contains(&name)
        || [
            "this",
            "target",
            "invocation_id",
            "run_started_at",
            "dbt",
            "dbt_utils",
        ]
        .contains(&name)
}

#[derive(Debug)]
pub struct Context {
    library: Arc<Library>,
    globals: Arc<Globals>,
    scope: Scope,
    effects: Mutex<Effects>,
    depth: AtomicUsize,
}

impl Object for Context {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let (name, scope) = (key.as_str()?, &self.scope);
        let this = || {
            scope
                .this
                .clone()
                .unwrap_or_else(|| self.globals.relation(None, "main", &scope.name))
        };
        let is_callable = FUNCTIONS.contains(&name)
            || NEED_THE_DATABASE.contains(&name)
            || self.library.has_package(name)
            || self.globals.project.as_deref() == Some(name)
            || self.library.find(name, &self.globals).is_some();
        Some(match name {
            "this" => Value::from_object(this()),
            "target" => self.globals.target.clone(),
            "execute" => scope.names.is_some().into(),
            "project_name" => self.globals.project.clone()?.into(),
            "schema" => this().schema.into(),
            "database" => this().database.into(),
            "model" => {
                let Relation {
                    database,
                    schema,
                    identifier: alias,
                    ..
                } = this();
                context! { name => scope.name.as_str(), database, schema, alias, config => scope.configs.to_value() }
            }
            _ if is_callable => self.callable(name.to_owned()),
            _ if UNSUPPORTED_VALUES.contains(&name) => unsupported(name).into(),
            _ => return None,
        })
    }
}

impl Context {
    pub fn new(library: Arc<Library>, globals: Arc<Globals>, scope: Scope) -> Self {
        Self {
            library,
            globals,
            scope,
            effects: Mutex::default(),
            depth: AtomicUsize::new(0),
        }
    }

    fn effects(&self) -> MutexGuard<'_, Effects> {
        self.effects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take_effects(&self) -> Effects {
        std::mem::take(&mut self.effects())
    }

    fn callable(self: &Arc<Self>, name: String) -> Value {
        Value::from_object(Callable {
            context: Arc::clone(self),
            name,
        })
    }

    pub fn call(
        self: &Arc<Self>,
        name: &str,
        state: &mut State,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        if let Some(found) = self.library.find(name, &self.globals) {
            return self.deeper(|| {
                calls::call(
                    Value::from_dyn_object(Arc::clone(self)),
                    found,
                    state,
                    arguments,
                )
            });
        }
        let (values, named) = split(arguments);
        let argument = |at: usize, name: &str| {
            values
                .get(at)
                .or(named
                    .iter()
                    .find(|(own, _)| own == name)
                    .map(|(_, value)| value))
                .cloned()
        };
        let text = |at: usize, name: &str| {
            argument(at, name)
                .map(|value| value.to_string())
                .ok_or(Error::new(ErrorKind::MissingArgument, name.to_owned()))
        };
        Ok(match name.trim_start_matches("builtins.") {
            "config" => {
                let given = arguments
                    .iter()
                    .flat_map(pairs)
                    .map(|(name, value)| (name.to_string(), value));
                self.effects().settings.extend(given);
                "".into()
            }
            "config.get" => self
                .setting(&text(0, "name")?)
                .or(argument(1, "default"))
                .into(),
            "config.meta_get" => {
                let found = self
                    .setting("meta")
                    .unwrap_or_default()
                    .get_attr(&text(0, "name")?)
                    .ok();
                found
                    .filter(|value| !value.is_undefined())
                    .or(argument(1, "default"))
                    .into()
            }
            "config.require" => {
                let name = text(0, "name")?;
                self.setting(&name).ok_or_else(|| {
                    refuse(Problem::new(format!("the setting `{name}` is required")))
                })?
            }
            "ref" if named.iter().any(|(_, version)| !version.is_none()) => {
                return Err(refuse(Problem::new(
                    "a `ref` with a `version` is not supported",
                )));
            }
            "ref" => self.model(from_args(values)?)?,
            "source" => self.source(&text(0, "source_name")?, &text(1, "table_name")?)?,
            "var" => self.variable(state, &text(0, "var_name")?, argument(1, "default"))?,
            "var.has_var" => self.globals.vars.contains_key(&text(0, "var_name")?).into(),
            "env_var" => self.environment_variable(&text(0, "var")?, argument(1, "default"))?,
            "is_incremental" | "dbt.is_incremental" => {
                self.effects().asked_if_incremental = true;
                self.scope.is_incremental.into()
            }
            "return" => {
                let error = Error::new(
                    ErrorKind::InvalidOperation,
                    "`return` only works in a macro in a macro folder",
                );
                return Err(error.with_source(Returned(argument(0, "data").into())));
            }
            "log" | "print" | "doc" | "exceptions.warn" => "".into(),
            "exceptions.raise_compiler_error" => return Err(refuse(Problem::new(text(0, "msg")?))),
            "adapter.type" => self.globals.target.get_attr("type")?,
            "adapter.quote" => self.globals.identifier(&text(0, "identifier")?).into(),
            "adapter.dispatch" => {
                let (name, package) = (
                    text(0, "macro_name")?,
                    text(1, "macro_namespace").unwrap_or("dbt".to_owned()),
                );
                let found = self.library.dispatch(&name, Some(&package));
                self.callable(
                    found
                        .ok_or_else(|| unsupported(&format!("{package}.{name}")))?
                        .key
                        .clone(),
                )
            }
            _ if name.starts_with("adapter.") || NEED_THE_DATABASE.contains(&name) => {
                return Err(unsupported(name));
            }
            _ => {
                let problem =
                    Problem::new(format!("the macro `{name}` is unknown or not supported"));
                return Err(refuse(problem.suggest(name, self.library.names())));
            }
        })
    }

    fn setting(&self, name: &str) -> Option<Value> {
        let own = self
            .effects()
            .settings
            .iter()
            .rfind(|(own, _)| own == name)
            .map(|(_, value)| value.clone());
        self.scope.configs.get(name).cloned().or(own)
    }

    fn model(&self, (first, second): (&str, Option<&str>)) -> Result<Value, Error> {
        let name = match second {
            None => first.to_owned(),
            Some(name) if self.globals.project.as_deref() == Some(first) => name.to_owned(),
            Some(name) => format!("{first}.{name}"),
        };
        match &self.scope.names {
            Some(names) => self.refer(&name, names.model(&name).map_err(refuse)?),
            None => self.refer(&name, Some(&self.globals.relation(None, "main", &name))),
        }
    }

    /// Outside a dbt project no file declares sources, so the two names are a schema or database and a table.
    fn source(&self, source: &str, table: &str) -> Result<Value, Error> {
        let name = format!("{source}.{table}");
        match self
            .scope
            .names
            .as_ref()
            .filter(|_| self.globals.project.is_some())
        {
            Some(names) => self.refer(&name, names.source(&name).map_err(refuse)?),
            None => self.refer(&name, Some(&self.globals.as_written(None, source, table))),
        }
    }

    fn refer(&self, name: &str, relation: Option<&Relation>) -> Result<Value, Error> {
        let Some(relation) = relation else {
            self.effects().used_disabled = true;
            return Err(refuse(
                Problem::new(format!("`{name}` is disabled"))
                    .help("enable it, or disable what reads it"),
            ));
        };
        let mut effects = self.effects();
        if !effects
            .used
            .iter()
            .any(|known| known.sql == relation.sql && known.node == relation.node)
        {
            effects.used.push(relation.clone());
        }
        let configs = &self.scope.configs;
        let is_windowed = configs.is("materialized", "incremental")
            && configs.is("incremental_strategy", "microbatch");
        Ok(Value::from_object(Relation {
            is_windowed,
            ..relation.clone()
        }))
    }

    fn variable(
        self: &Arc<Self>,
        state: &State,
        name: &str,
        default: Option<Value>,
    ) -> Result<Value, Error> {
        let Some(value) = self.globals.vars.get(name) else {
            let problem = Problem::new(format!("the variable `{name}` is not set")).help(format!(
                "pass `--var {name}=…`, or give a default, as in `var('{name}', 0)`"
            ));
            return default.ok_or_else(|| {
                refuse(problem.suggest(name, self.globals.vars.keys().map(String::as_str)))
            });
        };
        match value
            .as_str()
            .filter(|text| self.globals.project.is_some() && has_tags(text))
        {
            Some(text) => self.deeper(|| evaluate(state.env(), text, self)),
            None => Ok(mutable::copy(value)),
        }
    }

    fn environment_variable(&self, name: &str, default: Option<Value>) -> Result<Value, Error> {
        if name.starts_with("DBT_ENV_SECRET") && !self.globals.reads_secrets {
            return Err(refuse(Problem::new(format!(
                "`{name}` is a secret, which only profiles.yml may read"
            ))));
        }
        std::env::var(name)
            .ok()
            .map(Value::from)
            .or(default)
            .ok_or_else(|| {
                refuse(
                    Problem::new(format!("the environment variable `{name}` is not set")).help(
                        format!("set it, or give a default, as in `env_var('{name}', '')`"),
                    ),
                )
            })
    }

    fn deeper(&self, work: impl FnOnce() -> Result<Value, Error>) -> Result<Value, Error> {
        let result = match self.depth.fetch_add(1, Ordering::Relaxed) < MAX_CALL_DEPTH {
            true => work(),
            false => Err(refuse(Problem::new(format!(
                "macros call each other deeper than the limit of {MAX_CALL_DEPTH}"
            )))),
        };
        self.depth.fetch_sub(1, Ordering::Relaxed);
        result
    }
}

/// A short text's value, which is not made text if all of it is one expression.
pub fn evaluate(
    environment: &Environment,
    text: &str,
    context: &Arc<Context>,
) -> Result<Value, Error> {
    let context = Value::from_dyn_object(Arc::clone(context));
    let expression = text
        .strip_prefix("{{")
        .and_then(|rest| rest.strip_suffix("}}"));
    match expression
        .filter(|inner| !inner.contains("}}") && !inner.starts_with('-') && !inner.ends_with('-'))
    {
        Some(expression) => environment
            .compile_expression_owned(expression.to_owned())
            .and_then(|compiled| compiled.eval(context)),
        None => environment.render_str(text, context).map(Value::from),
    }
    .map_err(|error| {
        if error.name().is_some_and(|name| name.starts_with('<')) {
            at_caller(&error)
        } else {
            error
        }
    })
}

fn unsupported(name: &str) -> Error {
    let help = "templates are rendered before anything runs, so they see neither the database nor dbt's own state";
    refuse(Problem::new(format!("`{name}` is not supported")).help(help))
}

/// A function, a macro or a package of them, by its dotted name.
#[derive(Debug)]
struct Callable {
    context: Arc<Context>,
    name: String,
}

impl Object for Callable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let (context, name) = (&self.context, format!("{}.{key}", self.name));
        match context.library.find(&name, &context.globals) {
            Some(_) => Some(context.callable(name)),
            None => FUNCTIONS
                .contains(&self.name.as_str())
                .then(|| unsupported(&name).into()),
        }
    }

    fn call(self: &Arc<Self>, state: &mut State, arguments: &[Value]) -> Result<Value, Error> {
        self.context.call(&self.name, state, arguments)
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        self.context
            .call(&format!("{}.{method}", self.name), state, arguments)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "<macro {}>", self.name)
    }
}
