//! Where a project is, and what its `rowgate.toml` says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rowgate_constraints::file;
use serde::Deserialize;

use super::{SourceFile, dbt};
use crate::cli::Common;
use crate::problem::{Problem, Result};

const FILE_NAME: &str = "rowgate.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The project's folder, as the user would reach it.
    #[serde(skip)]
    pub root: PathBuf,
    pub(super) database: Option<PathBuf>,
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
    /// The database, once the command line has had its say.
    #[serde(skip)]
    pub database_path: PathBuf,
    /// Present where the folder has a `dbt_project.yml`.
    #[serde(skip)]
    pub(super) dbt: Option<dbt::Setup>,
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
    /// The project's configuration, overridden by the command line. A folder with no project has the defaults.
    pub fn load(common: &Common) -> Result<Self> {
        let root = match &common.project {
            Some(folder) if !folder.is_dir() => {
                return Err(Problem::new(format!("there is no folder {}", folder.display())));
            }
            Some(folder) => folder.clone(),
            None => nearest_project(),
        };
        let mut config =
            if root.join(FILE_NAME).exists() { Self::read(&root.join(FILE_NAME))? } else { Self::default() };
        config.root = root;
        config.vars.extend(common.vars.iter().map(|(name, text)| (name.clone(), variable(text))));
        config.dbt = dbt::Setup::read(&mut config, common.db.is_some())?;
        let in_project = config.root.join(config.database.as_deref().unwrap_or("warehouse.duckdb".as_ref()));
        config.database_path = database_path(common.db.as_ref().unwrap_or(&in_project))?;
        config.files.encoding = common.encoding.clone().or(config.files.encoding);
        if !common.nulls.is_empty() {
            config.files.null = Some(OneOrMany::Many(common.nulls.clone()));
        }
        config.engine = common.engine.clone().or(config.engine).filter(|engine| engine != "duckdb");
        config.settings.extend(common.memory_limit.clone().map(|limit| ("memory_limit".to_owned(), limit.into())));
        config.settings.extend(common.threads.map(|threads| ("threads".to_owned(), threads.to_string().into())));
        Ok(config)
    }

    pub fn file_options(&self) -> Result<file::Options> {
        let nulls = match &self.files.null {
            None => Vec::new(),
            Some(OneOrMany::One(null)) => vec![null.clone()],
            Some(OneOrMany::Many(nulls)) => nulls.clone(),
        };
        let threads =
            self.settings.get("threads").and_then(|threads| threads.to_string().trim_matches('"').parse().ok());
        let threads = threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Ok(file::Options::new(self.files.encoding.as_deref(), nulls, threads)?)
    }

    fn read(path: &Path) -> Result<Self> {
        let file = SourceFile::read(path)?;
        toml::from_str(&file.text)
            .map_err(|error| Problem::new(error.message()).at(file.place(error.span().unwrap_or(0..0))))
    }

    /// Makes the project's folder the working one, which is where relative paths in its SQL start.
    pub fn enter(&mut self) -> Result<()> {
        std::env::set_current_dir(&self.root).map_err(|error| Problem::io("enter", &self.root, &error))?;
        self.root = PathBuf::from(".");
        Ok(())
    }
}

/// A number, a boolean or a list where the text is plainly one, so that `--var full=false` is false and `007` stays.
fn variable(text: &str) -> toml::Value {
    let is_as_written = |value: &toml::Value| !value.is_str() && !value.is_datetime() && *value.to_string() == *text;
    let value = match text {
        "True" | "False" => Some((text == "True").into()),
        _ if text.starts_with('[') => serde_saphyr::from_str(text).ok(),
        _ => text.parse().ok().filter(is_as_written),
    };
    value.unwrap_or_else(|| text.into())
}

/// Taken for a path, DuckDB's `:memory:` would make a file of that name.
fn database_path(path: &Path) -> Result<PathBuf> {
    if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(":memory:")) {
        return Err(Problem::new("`:memory:` is no database file, and would keep nothing")
            .help("`rowgate run --dry-run` keeps nothing either, and a file is checked with no database"));
    }
    absolute(path)
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| Problem::io("find", path, &error))
}

fn nearest_project() -> PathBuf {
    let here = PathBuf::from(".");
    if here.join("models").is_dir() {
        return here;
    }
    let current = std::env::current_dir().unwrap_or_default();
    let is_project = |folder: &Path| [FILE_NAME, dbt::FILE_NAME].iter().any(|name| folder.join(name).is_file());
    match current.ancestors().position(is_project) {
        Some(levels) if levels > 0 => std::iter::repeat_n("..", levels).collect(),
        _ => here,
    }
}
