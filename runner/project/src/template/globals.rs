//! The values, functions and filters that are the same for every template of a run.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use minijinja::value::{Object, ObjectRepr, Serde, Value, ValueKind};
use minijinja::{Environment, Error, State, context};
use rowgate_constraints::dialect::{DuckDb, Spark};
use rowgate_constraints::problem::Problem;
use rowgate_constraints::{Dialect, SearchPath, TableName};

use super::error::refuse;
use super::{JinjaRelation, RelationKind};
use crate::Config;

#[derive(Debug, Clone)]
pub struct Globals {
    pub vars: BTreeMap<String, Value>,
    pub target: Value,
    /// The name of a dbt project.
    pub project: Option<String>,
    /// Whether `env_var` gives out the variables that dbt keeps to `profiles.yml`.
    pub reads_secrets: bool,
    search_path: SearchPath,
    attached: Vec<String>,
    is_duckdb: bool,
}

impl Globals {
    pub fn of(config: &Config, search_path: &SearchPath) -> Self {
        let database = search_path.database.as_str();
        let schema = search_path.schema.as_str();
        let is_duckdb = !config.is_on_spark();
        Self {
            vars: config
                .vars
                .iter()
                .map(|(name, value)| (name.clone(), from_toml(value)))
                .collect(),
            target: context! { name => "default", type => if is_duckdb { "duckdb" } else { "spark" }, database, schema },
            project: None,
            reads_secrets: false,
            search_path: search_path.clone(),
            attached: config.attach.keys().cloned().collect(),
            is_duckdb,
        }
    }

    pub fn identifier(&self, name: &str) -> String {
        let dialect: &dyn Dialect = if self.is_duckdb { &DuckDb } else { &Spark };
        dialect.identifier(name)
    }

    /// The relation for a table. Its SQL always names the schema, so that no CTE can hide it. It
    /// names the project's own database only where the schema could be taken for a database, so
    /// that views still work once the file is renamed.
    pub fn relation(&self, database: Option<&str>, schema: &str, table: &str) -> JinjaRelation {
        let own = &self.search_path.database;
        let database = database.unwrap_or(own);
        let is_ambiguous = self
            .attached
            .iter()
            .chain([own])
            .any(|name| name.eq_ignore_ascii_case(schema));
        let shown = (self.is_duckdb && (is_ambiguous || !database.eq_ignore_ascii_case(own)))
            .then_some(database);
        JinjaRelation {
            database: database.to_owned(),
            ..self.as_written(shown, schema, table)
        }
    }

    /// A relation whose SQL has exactly these parts.
    pub fn as_written(&self, database: Option<&str>, schema: &str, table: &str) -> JinjaRelation {
        let parts: Vec<String> = database
            .into_iter()
            .chain([schema, table])
            .map(str::to_owned)
            .collect();
        JinjaRelation {
            database: self.search_path.database.clone(),
            schema: schema.to_owned(),
            identifier: table.to_owned(),
            sql: parts
                .iter()
                .map(|part| self.identifier(part))
                .collect::<Vec<_>>()
                .join("."),
            kind: RelationKind::Table(TableName { parts }),
            ..JinjaRelation::default()
        }
    }
}

fn from_toml(value: &toml::Value) -> Value {
    match value {
        toml::Value::Datetime(timestamp) => timestamp.to_string().into(),
        toml::Value::Array(items) => items.iter().map(from_toml).collect(),
        toml::Value::Table(table) => Value::from_pairs(
            table
                .iter()
                .map(|(key, item)| (key.as_str(), from_toml(item))),
        ),
        scalar => Serde(scalar).into(),
    }
}

/// Adds the values, functions and filters that need no context.
pub fn register(environment: &mut Environment) {
    environment.add_global("invocation_id", random_uuid());
    environment.add_global(
        "run_started_at",
        Value::from_object(RunStartedAt(Utc::now())),
    );
    environment.add_function("fromjson", |text: &str| {
        serde_json::from_str::<Value>(text).unwrap_or(().into())
    });
    environment.add_function("tojson", |value: Value| {
        serde_json::to_string(&value).unwrap_or_default()
    });
    environment.add_function("zip", |state: &mut State, one: Value, other: Value| {
        state.apply_filter("zip", &[one, other])
    });
    environment.add_filter("as_text", |value: Value| value);
    environment.add_filter("as_native", |value: Value| literal(&value).unwrap_or(value));
    environment.add_filter("as_bool", |value: Value| {
        literal_of(&value, ValueKind::Bool)
    });
    environment.add_filter("as_number", |value: Value| {
        literal_of(&value, ValueKind::Number)
    });
}

/// A version 4 UUID, from the random keys of the standard hasher.
fn random_uuid() -> String {
    let random = |salt: u8| RandomState::new().hash_one(salt);
    let hex = format!("{:016x}{:016x}", random(0), random(1));
    format!(
        "{}-{}-4{}-8{}-{}",
        &hex[..8],
        &hex[8..12],
        &hex[13..16],
        &hex[17..20],
        &hex[20..]
    )
}

/// The value that a text spells, for the filters `as_native`, `as_bool` and `as_number`.
fn literal(value: &Value) -> Option<Value> {
    match value.as_str().map(str::trim) {
        Some("True") => Some(true.into()),
        Some("False") => Some(false.into()),
        Some(text) => serde_json::from_str(text).ok(),
        None => Some(value.clone()),
    }
}

fn literal_of(value: &Value, kind: ValueKind) -> Result<Value, Error> {
    literal(value)
        .filter(|value| value.kind() == kind)
        .ok_or_else(|| refuse(Problem::new(format!("this is not a {kind}"))))
}

#[derive(Debug)]
struct RunStartedAt(DateTime<Utc>);

fn unsupported(member: &str) -> Error {
    refuse(
        Problem::new(format!("`run_started_at.{member}` is not supported")).help("use `strftime`"),
    )
}

impl Object for RunStartedAt {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(unsupported(&key.to_string()).into())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let format = match (method, arguments) {
            ("strftime", [format]) => format.to_string().replace("%f", "%6f"),
            ("isoformat", []) => "%FT%T%.6f%:z".to_owned(),
            ("date", []) => "%F".to_owned(),
            _ => return Err(unsupported(method)),
        };
        let mut text = String::new();
        write!(text, "{}", self.0.format(&format)).map_err(|_| {
            refuse(Problem::new(format!(
                "`{format}` is not a format for a time"
            )))
        })?;
        Ok(text.into())
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0.format("%F %T%.6f%:z"))
    }
}
