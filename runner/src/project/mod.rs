//! Reads a project's files into models, and puts them in order. Nothing here touches the database.

pub mod annotations;
pub mod config;
mod configs;
mod dbt;
mod enforcement;
mod ephemeral;
pub mod file;
pub mod graph;
mod home;
mod inputs;
pub mod keyless;
mod loader;
pub mod macros;
mod model;
mod privacy;
mod select;
pub mod settings;
pub mod template;
mod views;
pub mod window;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use regex::Regex;
use rowgate_constraints::TableName;

pub use config::Config;
pub use enforcement::Enforcement;
pub use file::SourceFile;
pub use graph::Graph;
pub use home::{Home, TableKey};
pub use macros::Macros;
pub use model::{Body, Declared, Model, Notes, Severity, Stage};
pub use privacy::{PII, Privacy, has_pii};
pub use select::Selectors;
pub use views::HandMadeViews;

use crate::engine::Parser;
use crate::problem::{Problem, Problems};
use crate::report::{Format, Output};
use configs::Configs;
use keyless::Finding;
use loader::{Entry, Loader};
use template::{Globals, Library, Names, Templates};

/// Holds rowgate's own tables.
pub const OWN_SCHEMA: &str = "_rowgate";

pub struct Project {
    pub models: Vec<Model>,
    pub macros: Macros,
    pub graph: Graph,
    pub findings: Vec<Finding>,
    /// What is private in each of dbt's sources, by the bare name of its table.
    private_sources: Vec<(String, Privacy)>,
}

impl Project {
    pub fn is_at(config: &Config) -> bool {
        config.dbt.is_some() || config.root.join("models").is_dir()
    }

    /// Reads every file, and reports every mistake that can be found without running anything.
    pub(crate) fn load(config: &Config, parser: &dyn Parser) -> Result<Self, Problems> {
        let (project, mut problems) = Self::read(config, parser)?;
        problems.0.extend(config.dbt.iter().filter_map(|setup| setup.no_database.clone()));
        problems.or(project)
    }

    /// As much of the project as can be read, and what is wrong with the rest.
    pub(crate) fn read(config: &Config, parser: &dyn Parser) -> Result<(Self, Problems), Problem> {
        if !Self::is_at(config) {
            let problem = Problem::new(format!(
                "{} is not a project: it has no `models` folder",
                config::absolute(&config.root)?.display()
            ));
            return Err(problem.help("start one with `rowgate init`, or name one with --project"));
        }
        let mut problems = Problems::default();
        let project = match &config.dbt {
            Some(setup) => dbt::read(setup, config, parser, &mut problems),
            None => Self::read_own(config, parser, &mut problems),
        };
        Ok((project, problems))
    }

    fn read_own(config: &Config, parser: &dyn Parser, problems: &mut Problems) -> Self {
        let (macros, library) = read_macros(config, problems);
        let templates = Templates::new(library, Globals::of(config, parser.home()));
        let loader = Loader { config, parser, macros: &macros, templates: &templates };
        let folder = config.root.join("models");
        let paths = file::find(&folder, &["sql"], problems);
        if paths.is_empty() {
            problems.push(Problem::new(format!("there are no .sql files in {}", folder.display())));
        }
        let mut names = Names::default();
        let entries: Vec<Entry> = paths.iter().filter_map(|path| own_entry(&loader, path, &folder, problems)).collect();
        for entry in &entries {
            names.add_model(&entry.name, entry.reference());
        }
        // A model in a folder also goes by its bare name, as it would in dbt.
        names.add_short_names();
        let mut loaded = loader.models(entries, &Arc::new(names), problems);
        loaded.drop_stand_ins(|_| false);
        let graph = Graph::new(&loaded.models, &macros, parser, problems);
        Self { models: loaded.models, macros, graph, findings: loaded.findings, private_sources: Vec::new() }
    }

    /// The schemas that its models are in or read from, in lower case.
    pub(crate) fn schemas(&self, home: &Home) -> BTreeSet<String> {
        let built = self.models.iter().filter_map(|model| home.key_of_model(model));
        let read = self.graph.names_read().filter_map(|name| home.key(name));
        built.chain(read).map(|key| key.schema).collect()
    }

    pub(crate) fn checks_mut(&mut self) -> impl Iterator<Item = &mut Declared> {
        let bodies = self.models.iter_mut().flat_map(Model::bodies_mut);
        bodies.flat_map(|body| &mut body.checks)
    }

    /// What the table's model or source keeps private.
    pub(crate) fn privacy_of(&self, table: &TableName, parser: &dyn Parser) -> Privacy {
        if let Some(index) = self.graph.find(table, parser) {
            return self.models[index].privacy(parser.lexicon());
        }
        let sources = self.private_sources.iter().filter(|(name, _)| name.eq_ignore_ascii_case(table.table()));
        match sources.map(|(_, privacy)| privacy).filter(|privacy| **privacy != Privacy::Nothing).collect::<Vec<_>>()[..]
        {
            [] => Privacy::Nothing,
            [only] => only.clone(),
            _ => Privacy::Everything,
        }
    }
}

/// The first folder is the schema. Deeper ones only keep files tidy.
fn own_entry(loader: &Loader, path: &Path, folder: &Path, problems: &mut Problems) -> Option<Entry> {
    let mut parts = file::name_parts(path, folder);
    let stem = parts.pop()?;
    let name = parts.first().map_or(stem.clone(), |schema| format!("{schema}.{stem}"));
    let mut entry = loader.entry(path, name, Configs::default(), problems)?;
    let schema = entry.configs.text("schema").or(parts.into_iter().next());
    let table = entry.configs.text("alias").unwrap_or(stem);
    problems.note(loader.name_table(&mut entry, schema, table))?;
    Some(entry)
}

pub fn load_macros(config: &Config, problems: &mut Problems) -> Macros {
    read_macros(config, problems).0
}

/// DuckDB's macros and Jinja's, which share their folders and may share a file.
fn read_macros(config: &Config, problems: &mut Problems) -> (Macros, Library) {
    let (mut macros, mut library) = (Macros::default(), Library::built_in());
    let folders = config.dbt.as_ref().map_or(macros::FOLDERS.map(str::to_owned).to_vec(), dbt::Setup::macro_folders);
    for folder in folders {
        for path in file::find(&config.root.join(folder), &["sql"], problems) {
            let Some(mut file) = problems.note(SourceFile::read(&path)) else { continue };
            if config.dbt.is_some() || template::has_tags_in_code(&file.text, Default::default()) {
                file = library.add_file(file, None, problems);
            }
            // dbt ignores whatever is outside its blocks.
            if config.dbt.is_none() || file.text.to_lowercase().contains(&format!("macro {}", macros::PREFIX)) {
                macros.add_file(&file, problems);
            }
        }
    }
    (macros, library)
}

/// Tells of something that is left out and changes no table or verdict.
fn warn_left_out(notice: &Problem) {
    Output::new(Format::Text, None).warn(notice);
}

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}
