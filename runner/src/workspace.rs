//! The folder that a command works in: its configuration, its project if it has one, and its
//! engine.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rowgate_constraints::Parser;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_engine::{Access, Capabilities, Engine, EngineConfig};
use rowgate_project::config::{self, Overrides, absolute};
use rowgate_project::macros::{Macro, PREFIX};
use rowgate_project::{Config, Macros, Project, json_checks, native, template};

use crate::arguments::Common;
use crate::interrupt;
use crate::report::Output;

pub struct Workspace {
    pub config: Config,
    /// Present where the folder has a `dbt_project.yml`.
    dbt: Option<rowgate_dbt::Setup>,
    wait: Duration,
    /// The attached databases that the project writes to, once it is loaded.
    writable: OnceCell<Vec<String>>,
    /// It is started only for a command that reads the project.
    parser: OnceCell<Box<dyn Parser>>,
}

impl Workspace {
    pub fn open(common: &Common) -> Result<Self> {
        let mut config = Config::read(root(common)?)?;
        let declared_vars = config.vars.keys().cloned().collect();
        for (name, text) in &common.vars {
            config.set_var(name, text);
        }
        let dbt = rowgate_dbt::Setup::read(&mut config, common.db.is_some())?;
        config.apply(Overrides {
            database: common.db.clone(),
            engine: common.engine.clone(),
            encoding: common.encoding.clone(),
            nulls: common.nulls.clone(),
            memory_limit: common.memory_limit.clone(),
            threads: common.threads,
        })?;
        let workspace = Self {
            config,
            dbt,
            wait: common.wait,
            writable: OnceCell::new(),
            parser: OnceCell::new(),
        };
        workspace.refuse_mistyped_vars(common, declared_vars)?;
        Ok(workspace)
    }

    fn refuse_mistyped_vars(&self, common: &Common, mut declared: Vec<String>) -> Result<()> {
        let given: Vec<&str> = common.vars.iter().map(|(name, _)| name.as_str()).collect();
        if given.is_empty() {
            return Ok(());
        }
        let templates = match &self.dbt {
            Some(setup) => {
                declared.extend(setup.var_names());
                setup.template_files(&self.config)
            }
            None => native::template_files(&self.config),
        };
        template::refuse_mistyped_vars(&self.config, &given, declared, &templates)
    }

    /// Makes the project's folder the working one, which is where relative paths in its SQL start.
    pub fn enter(&mut self) -> Result<()> {
        let root = &self.config.root;
        std::env::set_current_dir(root).map_err(|error| Problem::io("enter", root, &error))?;
        self.config.root = PathBuf::from(".");
        Ok(())
    }

    pub fn has_project(&self) -> bool {
        self.dbt.is_some() || native::is_at(&self.config.root)
    }

    pub fn parser(&self) -> Result<&dyn Parser> {
        if let Some(parser) = self.parser.get() {
            return Ok(parser.as_ref());
        }
        let parser = rowgate_engine::parser(&self.engine_config(&Macros::default())?)?;
        Ok(self.parser.get_or_init(|| parser).as_ref())
    }

    /// The project, or every mistake in it that can be found without running anything.
    pub fn load_project(&self, output: &Output) -> std::result::Result<Project, Problems> {
        let (project, mut problems) = self.read(output)?;
        if let Some(setup) = &self.dbt {
            self.writable
                .get_or_init(|| setup.writable_databases(&project));
            problems.0.extend(setup.no_database.clone());
        }
        problems.or(project)
    }

    /// As much of the project as can be read, and what is wrong with the rest.
    pub fn read_project(&self, output: &Output) -> Result<(Project, Problems)> {
        let (project, mut problems) = self.read(output)?;
        problems.0.extend(project.node_problems().cloned());
        Ok((project, problems))
    }

    /// The problems leave out those that stop only their own node.
    fn read(&self, output: &Output) -> Result<(Project, Problems)> {
        let config = &self.config;
        let parser = self.parser()?;
        if !self.has_project() {
            let folder = absolute(&config.root)?;
            return Err(Problem::new(format!(
                "{} is not a project: it has no `models` folder",
                folder.display()
            ))
            .help("start one with `rowgate init`, or name one with --project"));
        }
        let mut problems = Problems::default();
        let mut project = match &self.dbt {
            Some(setup) => rowgate_dbt::read(setup, config, parser, &mut problems),
            None => native::read(config, parser, &mut problems),
        };
        json_checks::add_to(&mut project, config, parser, &mut problems);
        project.mask_reconciliations(parser);
        for warning in &project.warnings {
            output.warn(warning);
        }
        Ok((project, problems))
    }

    pub fn read_macros(&self, problems: &mut Problems) -> Macros {
        let (macros, _) = match &self.dbt {
            Some(setup) => rowgate_dbt::read_macros(setup, problems),
            None => native::read_macros(&self.config, problems),
        };
        macros
    }

    pub fn connect(&self, macros: &Macros, access: Access) -> Result<Box<dyn Engine>> {
        rowgate_engine::connect(&self.engine_config(macros)?, access, interrupt::monitor())
    }

    pub fn capabilities(&self) -> Capabilities {
        Capabilities::of(self.config.engine.as_deref())
    }

    /// The access for a command that reads a table. The table may be in an attached database, and
    /// the project's own then need not exist.
    pub fn access_to_tables(&self) -> Access {
        if self.config.attach.is_empty() {
            Access::Read
        } else {
            Access::ReadIfThere
        }
    }

    pub fn require_history(&self) -> Result<()> {
        if !self.capabilities().keeps_history {
            return Err(Problem::new("history is kept only in a DuckDB database")
                .help("pass --engine duckdb"));
        }
        Ok(())
    }

    fn engine_config(&self, macros: &Macros) -> Result<EngineConfig> {
        let config = &self.config;
        // A target that is no file in the project is left to DuckDB, as `sqlite:a.db` must be.
        let attachment = |(name, target): (&String, &String)| {
            let in_project = config.root.join(target);
            let target = if in_project.exists() {
                in_project.display().to_string()
            } else {
                target.clone()
            };
            (name.clone(), target)
        };
        let for_engine = |Macro { name, sql, place }: &Macro| rowgate_engine::Macro {
            is_constraint: name.to_lowercase().contains(PREFIX),
            name: name.clone(),
            sql: sql.clone(),
            place: place.clone(),
        };
        Ok(EngineConfig {
            spark_address: config.engine.clone(),
            database_path: config.database_path.clone(),
            storage_version: config.storage_version.clone(),
            extensions: config.extensions.clone(),
            attach: config.attach.iter().map(attachment).collect(),
            writable: self.writable.get().cloned().unwrap_or_default(),
            open_settings: config.open_settings.clone(),
            settings: config.setting_texts(),
            files: config.file_options()?,
            wait: self.wait,
            macros: macros.all.iter().map(for_engine).collect(),
        })
    }
}

/// What reports call the project: the name of its folder.
pub fn project_name(common: &Common) -> String {
    let folder = root(common)
        .ok()
        .or_else(|| common.project.clone())
        .unwrap_or_default();
    let folder = folder.canonicalize().unwrap_or(folder);
    folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The project's folder: the one that was named, this one, or the nearest above that has a
/// project's file.
fn root(common: &Common) -> Result<PathBuf> {
    if let Some(folder) = &common.project {
        if !folder.is_dir() {
            return Err(Problem::new(format!(
                "there is no folder {}",
                folder.display()
            )));
        }
        return Ok(folder.clone());
    }
    let here = PathBuf::from(".");
    if native::is_at(&here) {
        return Ok(here);
    }
    let has_project_file = |folder: &Path| {
        [config::FILE_NAME, rowgate_dbt::FILE_NAME]
            .iter()
            .any(|name| folder.join(name).is_file())
    };
    let working_folder = std::env::current_dir().unwrap_or_default();
    match working_folder.ancestors().position(has_project_file) {
        Some(levels @ 1..) => Ok(std::iter::repeat_n("..", levels).collect()),
        _ => Ok(here),
    }
}
