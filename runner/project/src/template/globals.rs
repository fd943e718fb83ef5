//! The values, functions and filters that are the same for every template of a run.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, OnceLock};

use chrono::{NaiveDateTime, SubsecRound, Utc};
use minijinja::value::{Serde, Value, ValueKind};
use minijinja::{Environment, Error, State, context};
use rowgate_constraints::lexer::quote;
use rowgate_constraints::{SearchPath, TableName};

use super::error::invalid;
use super::python::datetime::Zone;
use super::{JinjaRelation, RelationKind};
use crate::Config;
use crate::invocation::Invocation;

/// Defined while a value in a YAML file is rendered.
pub const IS_IN_YAML: &str = "__is_in_yaml";

pub type Vars = BTreeMap<String, Value>;

#[derive(Debug, Clone)]
pub struct Globals {
    pub vars: Vars,
    /// What the nodes of each installed package see in place of `vars`.
    pub package_vars: BTreeMap<String, Vars>,
    pub target: Value,
    /// The name of a dbt project.
    pub project: Option<String>,
    /// Whether `env_var` gives out the variables that dbt keeps to `profiles.yml`.
    pub reads_secrets: bool,
    /// Whether `exceptions.warn` is an error.
    pub warns_as_error: bool,
    pub full_refresh: bool,
    pub stores_failures: bool,
    /// Whether a relation's database, schema and identifier are in quotes.
    pub quotes: [bool; 3],
    /// Further names that every template sees.
    pub values: BTreeMap<&'static str, Value>,
    /// dbt's `graph`, once the whole project is read.
    pub graph: Arc<OnceLock<Value>>,
    pub invocation: Arc<Invocation>,
    started_at: NaiveDateTime,
    invocation_id: String,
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
            package_vars: BTreeMap::new(),
            target: context! { name => "default", type => if is_duckdb { "duckdb" } else { "spark" }, database, schema },
            project: None,
            reads_secrets: false,
            warns_as_error: false,
            stores_failures: false,
            full_refresh: config.full_refresh,
            quotes: [true; 3],
            values: BTreeMap::new(),
            graph: Arc::default(),
            invocation: Arc::default(),
            started_at: Utc::now().naive_utc().trunc_subsecs(6),
            invocation_id: random_uuid(),
            search_path: search_path.clone(),
            attached: config.attach.keys().cloned().collect(),
            is_duckdb,
        }
    }

    pub fn is_dbt(&self) -> bool {
        self.project.is_some()
    }

    fn quote_mark(&self) -> char {
        if self.is_duckdb { '"' } else { '`' }
    }

    pub fn identifier(&self, name: &str) -> String {
        quote(name, self.quote_mark())
    }

    /// The relation for a table. Its SQL always names the schema, so that no CTE can hide it.
    /// Outside a dbt project it names the project's own database only where the schema could be
    /// taken for a database, so that views still work once the file is renamed.
    pub fn relation(&self, database: Option<&str>, schema: &str, table: &str) -> JinjaRelation {
        let own = &self.search_path.database;
        let database = database.unwrap_or(own);
        let is_ambiguous = self
            .attached
            .iter()
            .chain([own])
            .any(|name| name.eq_ignore_ascii_case(schema));
        let needed = (self.is_duckdb && (is_ambiguous || !database.eq_ignore_ascii_case(own)))
            .then_some(database);
        JinjaRelation {
            database: database.to_owned(),
            includes: [needed.is_some() || self.is_dbt(), true, true],
            ..self.as_written(needed, schema, table)
        }
        .respelt()
    }

    /// A relation whose SQL has exactly these parts.
    pub fn as_written(&self, database: Option<&str>, schema: &str, table: &str) -> JinjaRelation {
        let parts = database
            .into_iter()
            .chain([schema, table])
            .map(str::to_owned);
        JinjaRelation {
            database: self.search_path.database.clone(),
            schema: schema.to_owned(),
            identifier: table.to_owned(),
            kind: RelationKind::Table(TableName {
                parts: parts.collect(),
            }),
            includes: [database.is_some(), true, true],
            ..self.blank_relation()
        }
        .respelt()
    }

    /// A relation that has no name yet.
    pub fn blank_relation(&self) -> JinjaRelation {
        JinjaRelation {
            kind: RelationKind::Table(TableName { parts: Vec::new() }),
            includes: [true; 3],
            quotes: self.quotes,
            quote_mark: self.quote_mark(),
            ..JinjaRelation::default()
        }
    }

    /// Adds the values and filters that need no context.
    pub fn register(&self, environment: &mut Environment) {
        environment.add_global("invocation_id", self.invocation_id.as_str());
        environment.add_global("run_started_at", Zone::utc().at(self.started_at));
        environment.add_global(
            "flags",
            context! {
                FULL_REFRESH => self.full_refresh,
                WHICH => "build",
                EMPTY => false,
                STORE_FAILURES => self.stores_failures,
                WARN_ERROR => self.warns_as_error,
            },
        );
        for (name, value) in &self.values {
            environment.add_global(*name, value.clone());
        }
        // In dbt, these filters do nothing in a model or a macro.
        let is_dbt = self.is_dbt();
        let converts = move |state: &State| !is_dbt || state.lookup(IS_IN_YAML).is_some();
        environment.add_filter("as_text", move |state: &State, value: Value| {
            if converts(state) {
                value.to_string().into()
            } else {
                value
            }
        });
        environment.add_filter("as_native", move |state: &State, value: Value| {
            literal(&value).filter(|_| converts(state)).unwrap_or(value)
        });
        for (name, kind) in [
            ("as_bool", ValueKind::Bool),
            ("as_number", ValueKind::Number),
        ] {
            environment.add_filter(name, move |state: &State, value: Value| {
                if converts(state) {
                    literal_of(&value, kind)
                } else {
                    Ok(value)
                }
            });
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
        Some("None") => Some(().into()),
        // Python prints a list of strings with single quotes.
        Some(text) if text.starts_with(['[', '{']) => serde_saphyr::from_str(text).ok(),
        Some(text) => serde_json::from_str(text).ok(),
        None => Some(value.clone()),
    }
}

fn literal_of(value: &Value, kind: ValueKind) -> Result<Value, Error> {
    literal(value)
        .filter(|value| value.kind() == kind)
        .ok_or_else(|| invalid(format!("this is not a {kind}")))
}
