//! The names that a template sees, and what calling them does.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Object, ObjectRepr, Value, from_args};
use minijinja::{Environment, Error, ErrorKind, State, context};
use rowgate_constraints::problem::Problem;

use super::calls::{self, CallArguments, Returned};
use super::config_spans::ConfigSpans;
use super::error::{at_caller, refuse};
use super::{Globals, JinjaRelation, Library, Names, has_tags, mutable};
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
/// The values of dbt's context that are refused. Left undefined, they would print as nothing and
/// test as false.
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
    /// Absent in the first pass, where `execute` is false and a `ref` is not looked up.
    pub names: Option<Arc<Names>>,
    pub this: Option<JinjaRelation>,
    pub node_config: NodeConfig,
    pub is_incremental: bool,
}

/// What a rendering did besides giving text.
#[derive(Debug, Default)]
pub struct Effects {
    pub settings: Vec<(String, Value)>,
    /// The relations that `ref()` and `source()` gave.
    pub used: Vec<JinjaRelation>,
    pub asked_if_incremental: bool,
    /// Whether it referred to something that is disabled.
    pub used_disabled: bool,
}

impl Effects {
    pub fn add(&mut self, more: Self) {
        self.settings.extend(more.settings);
        self.used.extend(more.used);
        self.used_disabled |= more.used_disabled;
    }

    /// What `config()` set, each at the place where the file spells its name.
    pub fn node_config(&self, file: &SourceFile) -> NodeConfig {
        let mut node_config = NodeConfig::default();
        if self.settings.is_empty() {
            return node_config;
        }
        let spans = ConfigSpans::of(&file.text);
        for (name, value) in &self.settings {
            node_config.set(name, value.clone(), file.place(spans.span(name)));
        }
        node_config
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
        let name = key.as_str()?;
        let scope = &self.scope;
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
                let JinjaRelation {
                    database,
                    schema,
                    identifier: alias,
                    ..
                } = this();
                context! { name => scope.name.as_str(), database, schema, alias, config => scope.node_config.to_value() }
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
            return self.nested(|| {
                calls::call(
                    Value::from_dyn_object(Arc::clone(self)),
                    found,
                    state,
                    arguments,
                )
            });
        }
        let given = CallArguments::of(arguments);
        Ok(match name.trim_start_matches("builtins.") {
            "config" => {
                for (name, value) in arguments.iter().flat_map(pairs) {
                    self.effects().settings.push((name.to_string(), value));
                }
                "".into()
            }
            "config.get" => self
                .setting(&given.text(0, "name")?)
                .or(given.get(1, "default"))
                .into(),
            "config.meta_get" => self
                .meta(&given.text(0, "name")?)
                .or(given.get(1, "default"))
                .into(),
            "config.require" => {
                let name = given.text(0, "name")?;
                self.setting(&name).ok_or_else(|| {
                    refuse(Problem::new(format!("the setting `{name}` is required")))
                })?
            }
            "ref" if given.named.iter().any(|(_, version)| !version.is_none()) => {
                return Err(refuse(Problem::new(
                    "a `ref` with a `version` is not supported",
                )));
            }
            "ref" => self.model(from_args(given.positional)?)?,
            "source" => self.source(
                &given.text(0, "source_name")?,
                &given.text(1, "table_name")?,
            )?,
            "var" => self.variable(state, &given.text(0, "var_name")?, given.get(1, "default"))?,
            "var.has_var" => self
                .globals
                .vars
                .contains_key(&given.text(0, "var_name")?)
                .into(),
            "env_var" => {
                self.environment_variable(&given.text(0, "var")?, given.get(1, "default"))?
            }
            "is_incremental" | "dbt.is_incremental" => {
                self.effects().asked_if_incremental = true;
                self.scope.is_incremental.into()
            }
            "return" => {
                let error = Error::new(
                    ErrorKind::InvalidOperation,
                    "`return` only works in a macro in a macro folder",
                );
                return Err(error.with_source(Returned(given.get(0, "data").into())));
            }
            "log" | "print" | "doc" | "exceptions.warn" => "".into(),
            "exceptions.raise_compiler_error" => {
                return Err(refuse(Problem::new(given.text(0, "msg")?)));
            }
            "adapter.type" => self.globals.target.get_attr("type")?,
            "adapter.quote" => self
                .globals
                .identifier(&given.text(0, "identifier")?)
                .into(),
            "adapter.dispatch" => {
                let name = given.text(0, "macro_name")?;
                let package = given.text(1, "macro_namespace").unwrap_or("dbt".to_owned());
                let Some(found) = self.library.dispatch(&name, Some(&package)) else {
                    return Err(unsupported(&format!("{package}.{name}")));
                };
                self.callable(found.key.clone())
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
        self.scope.node_config.get(name).cloned().or(own)
    }

    fn meta(&self, key: &str) -> Option<Value> {
        let value = self.setting("meta")?.get_attr(key).ok()?;
        (!value.is_undefined()).then_some(value)
    }

    /// `ref(name)`, or `ref(package, name)`.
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

    /// `source(source, table)`. Outside a dbt project no file declares sources, so `source` is a
    /// schema or a database.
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

    /// Records that the template reads a relation, which is `None` if it is disabled.
    fn refer(&self, name: &str, relation: Option<&JinjaRelation>) -> Result<Value, Error> {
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
        let node_config = &self.scope.node_config;
        let is_windowed = node_config.is("materialized", "incremental")
            && node_config.is("incremental_strategy", "microbatch");
        Ok(Value::from_object(JinjaRelation {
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
            Some(text) => self.nested(|| evaluate(state.env(), text, self)),
            None => Ok(mutable::copy(value)),
        }
    }

    fn environment_variable(&self, name: &str, default: Option<Value>) -> Result<Value, Error> {
        if name.starts_with("DBT_ENV_SECRET") && !self.globals.reads_secrets {
            return Err(refuse(Problem::new(format!(
                "`{name}` is a secret, which only profiles.yml may read"
            ))));
        }
        if let Ok(value) = std::env::var(name) {
            return Ok(value.into());
        }
        default.ok_or_else(|| {
            let problem = Problem::new(format!("the environment variable `{name}` is not set"));
            refuse(problem.help(format!(
                "set it, or give a default, as in `env_var('{name}', '')`"
            )))
        })
    }

    /// Runs `work` one call deeper, unless that passes the limit.
    fn nested(&self, work: impl FnOnce() -> Result<Value, Error>) -> Result<Value, Error> {
        let depth = self.depth.fetch_add(1, Ordering::Relaxed);
        let result = if depth < MAX_CALL_DEPTH {
            work()
        } else {
            Err(refuse(Problem::new(format!(
                "macros call each other deeper than the limit of {MAX_CALL_DEPTH}"
            ))))
        };
        self.depth.fetch_sub(1, Ordering::Relaxed);
        result
    }
}

/// Renders a short text. If all of it is one `{{ }}` expression, the value keeps its type.
pub fn evaluate(
    environment: &Environment,
    text: &str,
    context: &Arc<Context>,
) -> Result<Value, Error> {
    let context = Value::from_dyn_object(Arc::clone(context));
    let result = match sole_expression(text) {
        Some(expression) => environment
            .compile_expression_owned(expression.to_owned())
            .and_then(|compiled| compiled.eval(context)),
        None => environment.render_str(text, context).map(Value::from),
    };
    result.map_err(|error| {
        // minijinja calls a text that is in no file `<string>` or `<expression>`.
        let is_in_text = error.name().is_some_and(|name| name.starts_with('<'));
        if is_in_text { at_caller(&error) } else { error }
    })
}

fn sole_expression(text: &str) -> Option<&str> {
    let inner = text.strip_prefix("{{")?.strip_suffix("}}")?;
    let trims_space = inner.starts_with('-') || inner.ends_with('-');
    (!inner.contains("}}") && !trims_space).then_some(inner)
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
        let context = &self.context;
        let name = format!("{}.{key}", self.name);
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
