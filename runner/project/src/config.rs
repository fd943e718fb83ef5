//! Where a project is, and what its `rowgate.toml` says.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use rowgate_constraints::dialect::{DuckDb, Spark};
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Dialect, file};
use serde::Deserialize;

use crate::SourceFile;

pub const FILE_NAME: &str = "rowgate.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The project's folder, as the user would reach it.
    #[serde(skip)]
    pub root: PathBuf,
    pub database: Option<PathBuf>,
    pub engine: Option<String>,
    /// The oldest DuckDB that must be able to open a database that rowgate creates.
    pub storage_version: Option<String>,
    pub extensions: Vec<String>,
    /// Databases that models may read, by the name that they have in SQL.
    pub attach: BTreeMap<String, String>,
    pub settings: BTreeMap<String, toml::Value>,
    pub files: FileSettings,
    pub vars: BTreeMap<String, toml::Value>,
    /// The table that each `container_id` of a JSON check stands for.
    pub containers: BTreeMap<String, String>,
    /// The database's absolute path, after the command line's overrides.
    #[serde(skip)]
    pub database_path: PathBuf,
    /// Settings that DuckDB gets before it opens the file.
    #[serde(skip)]
    pub open_settings: Vec<(String, String)>,
    /// Whether the command line has --full-refresh, which templates can see.
    #[serde(skip)]
    pub full_refresh: bool,
}

/// What the command line says instead of the project's files.
#[derive(Default)]
pub struct Overrides {
    pub database: Option<PathBuf>,
    pub engine: Option<String>,
    pub encoding: Option<String>,
    pub nulls: Vec<String>,
    pub memory_limit: Option<String>,
    pub threads: Option<NonZeroUsize>,
}

/// How text and JSON files are read.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FileSettings {
    encoding: Option<String>,
    null: Option<OneOrMany>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a text, or a list of texts")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl Config {
    /// A folder with no `rowgate.toml` has the defaults.
    pub fn read(root: PathBuf) -> Result<Self> {
        let path = root.join(FILE_NAME);
        if !path.exists() {
            return Ok(Self {
                root,
                ..Self::default()
            });
        }
        let file = SourceFile::read(&path)?;
        match toml::from_str(&file.text) {
            Ok(config) => Ok(Self { root, ..config }),
            Err(error) => {
                Err(Problem::new(error.message()).at(file.place(error.span().unwrap_or(0..0))))
            }
        }
    }

    /// Sets a variable from its text on the command line.
    pub fn set_var(&mut self, name: &str, text: &str) {
        self.vars.insert(name.to_owned(), variable(text));
    }

    pub fn apply(&mut self, overrides: Overrides) -> Result<()> {
        let in_project = self.root.join(
            self.database
                .as_deref()
                .unwrap_or("warehouse.duckdb".as_ref()),
        );
        self.database_path = database_path(&overrides.database.unwrap_or(in_project))?;
        self.engine = overrides
            .engine
            .or(self.engine.take())
            .filter(|engine| engine != "duckdb");
        self.files.encoding = overrides.encoding.or(self.files.encoding.take());
        if !overrides.nulls.is_empty() {
            self.files.null = Some(OneOrMany::Many(overrides.nulls));
        }
        if let Some(limit) = overrides.memory_limit {
            self.settings
                .insert("memory_limit".to_owned(), limit.into());
        }
        if let Some(threads) = overrides.threads {
            self.settings
                .insert("threads".to_owned(), threads.to_string().into());
        }
        Ok(())
    }

    pub fn is_on_spark(&self) -> bool {
        self.engine.is_some()
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        if self.is_on_spark() { &Spark } else { &DuckDb }
    }

    /// The engine's settings, each as a name and its text.
    pub fn setting_texts(&self) -> Vec<(String, String)> {
        self.settings
            .iter()
            .flat_map(|(name, value)| self.flatten_setting(name, value))
            .collect()
    }

    fn flatten_setting(&self, name: &str, value: &toml::Value) -> Vec<(String, String)> {
        match value {
            // Spark's names have dots, and TOML reads a dotted key without quotes as tables inside
            // tables.
            toml::Value::Table(table) if self.is_on_spark() => table
                .iter()
                .flat_map(|(part, value)| self.flatten_setting(&format!("{name}.{part}"), value))
                .collect(),
            toml::Value::String(text) => vec![(name.to_owned(), text.clone())],
            other => vec![(name.to_owned(), other.to_string())],
        }
    }

    pub fn file_options(&self) -> Result<file::Options> {
        let nulls = match &self.files.null {
            None => Vec::new(),
            Some(OneOrMany::One(null)) => vec![null.clone()],
            Some(OneOrMany::Many(nulls)) => nulls.clone(),
        };
        let threads = self
            .settings
            .get("threads")
            .and_then(|threads| threads.to_string().trim_matches('"').parse().ok());
        let threads =
            threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Ok(file::Options::new(
            self.files.encoding.as_deref(),
            nulls,
            threads,
        )?)
    }
}

/// A `--var`'s value. It is a number, a boolean or a list only where the text is plainly one, so
/// that `false` is false and `007` stays text.
fn variable(text: &str) -> toml::Value {
    let is_as_written = |value: &toml::Value| {
        !value.is_str() && !value.is_datetime() && *value.to_string() == *text
    };
    let value = match text {
        "True" | "False" => Some((text == "True").into()),
        _ if text.starts_with('[') => serde_saphyr::from_str(text).ok(),
        _ => text.parse().ok().filter(is_as_written),
    };
    value.unwrap_or_else(|| text.into())
}

/// Refuses DuckDB's `:memory:`, which as an absolute path would make a file of that name.
fn database_path(path: &Path) -> Result<PathBuf> {
    if path
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(":memory:"))
    {
        return Err(Problem::new("`:memory:` is no database file, and would keep nothing")
            .help("`rowgate run --dry-run` keeps nothing either, and a file is checked with no database"));
    }
    absolute(path)
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| Problem::io("find", path, &error))
}
