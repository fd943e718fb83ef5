//! The names that a template sees, and how a call finds its macro or function.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Object, ObjectRepr, Value};
use minijinja::{Environment, Error, State, context};

use super::error::{at_caller, invalid, known_at_run_time, unsupported};
use super::{Effects, Globals, JinjaRelation, Library, Scope, SearchOrder, calls, prepare};
use crate::SourceFile;

const MAX_CALL_DEPTH: usize = 50;
/// The functions, and the objects that hold only functions, which are not macros.
const FUNCTIONS: [&str; 22] = [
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
    "render",
    "run_query",
    "statement",
    "load_result",
    "store_result",
    "set_sql_header",
    "try_or_compiler_error",
    "write",
    "adapter",
    "api",
    "exceptions",
    "builtins",
];
/// The functions that dbt lists among the macros which a node depends on.
const MACROS_IN_DBT: [&str; 4] = ["is_incremental", "run_query", "statement", "set_sql_header"];
/// The values of dbt's context that are refused. Left undefined, they would print as nothing and
/// test as false.
const UNSUPPORTED_VALUES: [&str; 3] = ["toyaml", "load_agate_table", "submit_python_job"];

pub fn is_built_in(name: &str) -> bool {
    let values = [
        "this",
        "target",
        "invocation_id",
        "run_started_at",
        "modules",
    ];
    FUNCTIONS.contains(&name) || values.contains(&name) || ["dbt", "dbt_utils"].contains(&name)
}

#[derive(Debug)]
pub struct Context {
    pub library: Arc<Library>,
    pub globals: Arc<Globals>,
    pub scope: Scope,
    effects: Mutex<Effects>,
    /// What each named `statement` gave.
    results: Mutex<HashMap<String, Value>>,
    depth: AtomicUsize,
}

impl Object for Context {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        let scope = &self.scope;
        if let Some(value) = scope.values.get(name) {
            return Some(value.clone());
        }
        Some(match name {
            "this" => Value::from_object(self.this()),
            "target" => self.globals.target.clone(),
            "execute" => scope.execute.into(),
            "project_name" => self.globals.project.clone()?.into(),
            "schema" => self.this().schema.into(),
            "database" => self.this().database.into(),
            "context" => Value::from_dyn_object(Arc::clone(self)),
            "model" => {
                let this = self.this();
                context! {
                    name => scope.name.as_str(),
                    database => this.database,
                    schema => this.schema,
                    alias => this.identifier,
                    config => scope.node_config.to_value(),
                }
            }
            "graph" if !self.globals.is_dbt() => unsupported(name).into(),
            "graph" => self.of_run(context! {}, || self.globals.graph.get().cloned()),
            "selected_resources" => self.of_run(Vec::<Value>::new().into(), || {
                Some(self.globals.invocation.chosen.get()?.iter().collect())
            }),
            _ if self.is_callable(name) => self.callable(name.to_owned()),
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
            results: Mutex::default(),
            depth: AtomicUsize::new(0),
        }
    }

    pub fn effects(&self) -> MutexGuard<'_, Effects> {
        self.effects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take_effects(&self) -> Effects {
        std::mem::take(&mut self.effects())
    }

    pub fn results(&self) -> MutexGuard<'_, HashMap<String, Value>> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn search_order(&self) -> SearchOrder<'_> {
        SearchOrder {
            project: self.globals.project.as_deref(),
            first: self.scope.package.as_deref(),
            last: self.scope.test_package.as_deref(),
        }
    }

    fn this(&self) -> JinjaRelation {
        let schema = || self.globals.target.get_attr("schema").unwrap_or_default();
        let unnamed = || {
            self.globals
                .relation(None, &schema().to_string(), &self.scope.name)
        };
        self.scope.this.clone().unwrap_or_else(unnamed)
    }

    /// A value that only a run has. It is `empty` while `execute` is false.
    fn of_run(&self, empty: Value, value: impl Fn() -> Option<Value>) -> Value {
        match (self.scope.execute, &self.scope.link) {
            (false, _) => empty,
            (true, None) => known_at_run_time(),
            (true, Some(_)) => value().unwrap_or(empty),
        }
    }

    fn is_callable(&self, name: &str) -> bool {
        // Those that a template is rewritten to call are looked up most often.
        !name.starts_with("__")
            && (FUNCTIONS.contains(&name)
                || self.library.has_package(name)
                || self.globals.project.as_deref() == Some(name)
                || self.library.find(name, self.search_order()).is_some())
    }

    pub fn callable(self: &Arc<Self>, name: String) -> Value {
        Value::from_object(Callable {
            context: Arc::clone(self),
            name,
        })
    }

    /// Calls a macro or a function by its dotted name.
    pub fn call(
        self: &Arc<Self>,
        name: &str,
        state: &mut State,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let overridden = &self.scope.overrides.macros;
        if let Some(result) = overridden.get(name.trim_start_matches("dbt.")) {
            return Ok(result.clone());
        }
        let is_direct = self.depth.load(Ordering::Relaxed) == 0;
        let Some(found) = self.library.find(name, self.search_order()) else {
            if is_direct && MACROS_IN_DBT.contains(&name) {
                self.effects().add_direct_macro(&format!("dbt.{name}"));
            }
            return self.call_function(name, state, arguments);
        };
        self.effects().macros.insert(found.key.clone());
        if is_direct && found.package() != Some("adapter") {
            self.effects().add_direct_macro(&found.key);
        }
        let context = Value::from_dyn_object(Arc::clone(self));
        self.nested(|| calls::call(context, found, state, arguments))
    }

    /// Runs `work` one call deeper, unless that passes the limit.
    pub fn nested<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let depth = self.depth.fetch_add(1, Ordering::Relaxed);
        let result = if depth < MAX_CALL_DEPTH {
            work()
        } else {
            Err(invalid(format!(
                "macros call each other deeper than the limit of {MAX_CALL_DEPTH}"
            )))
        };
        self.depth.fetch_sub(1, Ordering::Relaxed);
        result
    }

    /// Renders a short text. If all of it is one `{{ }}` expression, the value keeps its type.
    pub fn evaluate(
        self: &Arc<Self>,
        environment: &Environment,
        text: &str,
    ) -> Result<Value, Error> {
        let prepared = prepared(text);
        let Some(expression) = sole_expression(&prepared) else {
            return self.render_text(environment, text).map(Value::from);
        };
        environment
            .compile_expression_owned(expression.to_owned())
            .and_then(|compiled| compiled.eval(Value::from_dyn_object(Arc::clone(self))))
            .map_err(outside_text)
    }

    pub fn render_text(
        self: &Arc<Self>,
        environment: &Environment,
        text: &str,
    ) -> Result<String, Error> {
        environment
            .render_str(&prepared(text), Value::from_dyn_object(Arc::clone(self)))
            .map_err(outside_text)
    }
}

fn prepared(text: &str) -> String {
    prepare::whole(&Arc::new(SourceFile::new(String::new(), text.to_owned()))).text
}

/// minijinja calls a text that is in no file `<string>` or `<expression>`.
fn outside_text(error: Error) -> Error {
    let is_in_text = error.name().is_some_and(|name| name.starts_with('<'));
    if is_in_text { at_caller(&error) } else { error }
}

fn sole_expression(text: &str) -> Option<&str> {
    let inner = text.strip_prefix("{{")?.strip_suffix("}}")?;
    let trims_space = inner.starts_with('-') || inner.ends_with('-');
    (!inner.contains("}}") && !trims_space).then_some(inner)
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
        let is_function = ["api", "builtins", "exceptions"].contains(&self.name.as_str())
            || name == "adapter.dispatch";
        if is_function
            || context
                .library
                .find(&name, context.search_order())
                .is_some()
        {
            return Some(context.callable(name));
        }
        (self.name == "adapter").then(|| unsupported(&name).into())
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
        let (context, name) = (&self.context, format!("{}.{method}", self.name));
        // A package is a map in dbt, so macros look into it with `get`.
        if let ("get", [key, default @ ..]) = (method, arguments)
            && !FUNCTIONS.contains(&self.name.as_str())
            && context
                .library
                .find(&name, context.search_order())
                .is_none()
        {
            return Ok(self.get_value(key).or(default.first().cloned()).into());
        }
        context.call(&name, state, arguments)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<macro {}>", self.name)
    }
}
