//! Reads a project's files into models, and puts them in order. Nothing here touches the database.

pub mod annotations;
pub mod config;
pub mod file;
mod graph;
pub mod macros;
mod model;
mod select;
pub mod settings;
pub mod window;

use std::path::Path;

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::{Rule, TableName, display_name};

pub use config::Config;
pub use file::SourceFile;
pub use graph::Graph;
pub use macros::Macros;
pub use model::{Body, Declared, Home, Model, Notes, Stage, TableKey};
pub use select::Selectors;

use crate::engine::Parser;
use crate::problem::{Problem, Problems, Result};
use settings::{Kind, Settings, Write};

/// Holds rowgate's own tables.
pub const OWN_SCHEMA: &str = "_rowgate";

pub struct Project {
    pub models: Vec<Model>,
    pub macros: Macros,
    pub graph: Graph,
}

impl Project {
    pub fn is_at(config: &Config) -> bool {
        config.root.join("models").is_dir()
    }

    /// Reads every file, and reports every mistake that can be found without running anything.
    pub(crate) fn load(config: &Config, parser: &dyn Parser) -> std::result::Result<Self, Problems> {
        let folder = config.root.join("models");
        if !Self::is_at(config) {
            let problem = Problem::new(format!(
                "{} is not a project: it has no `models` folder",
                config::absolute(&config.root)?.display()
            ));
            return Err(problem.help("start one with `rowgate init`, or name one with --project").into());
        }
        let mut problems = Problems::default();
        let macros = load_macros(config, &mut problems);
        let loader = Loader { config, macros: &macros, lexicon: parser.lexicon() };
        let paths = file::find(&folder, &["sql"], &mut problems);
        let models: Vec<Model> = paths.iter().filter_map(|path| loader.model(path, &folder, &mut problems)).collect();
        if paths.is_empty() {
            problems.push(Problem::new(format!("there are no .sql files in {}", folder.display())));
        }
        let graph = Graph::new(&models, &macros, parser, &mut problems);
        problems.or(Self { models, macros, graph })
    }
}

pub fn load_macros(config: &Config, problems: &mut Problems) -> Macros {
    let mut macros = Macros::default();
    for folder in macros::FOLDERS {
        for path in file::find(&config.root.join(folder), &["sql"], problems) {
            if let Some(file) = problems.note(SourceFile::read(&path)) {
                macros.add_file(&file, problems);
            }
        }
    }
    macros
}

struct Loader<'a> {
    config: &'a Config,
    macros: &'a Macros,
    lexicon: Lexicon,
}

impl Loader<'_> {
    fn model(&self, path: &Path, folder: &Path, problems: &mut Problems) -> Option<Model> {
        let file = problems.note(SourceFile::read(path))?;
        let mut settings = Settings::default();
        let known_problems = problems.0.len();
        let reader = annotations::Reader { file: &file, customs: &self.macros.customs, lexicon: self.lexicon };
        let mut checks = reader.read(&mut settings, problems);
        // A setting that could not be read would only be reported again as missing.
        let settings =
            if problems.0.len() > known_problems && settings.write().is_err() { Settings::default() } else { settings };
        let write = problems.note(settings.write())?;
        problems.note(imply_key(&write, &mut checks));
        let table = problems.note(
            table_name(path.strip_prefix(folder).unwrap_or(path)).map_err(|problem| problem.at(file.place(0..0))),
        )?;
        Some(Model {
            name: table.parts.join("."),
            table,
            path: path.strip_prefix(&self.config.root).unwrap_or(path).to_owned(),
            write,
            tags: settings.tags,
            body: problems.note(Body::new(file, checks, self.lexicon))?,
            incremental_body: None,
            refusal: None,
        })
    }
}

/// The first folder is the schema. Deeper ones only keep files tidy.
fn table_name(path: &Path) -> Result<TableName> {
    let schema = path.parent().and_then(|folders| folders.iter().next());
    if schema.is_some_and(|schema| schema.eq_ignore_ascii_case(OWN_SCHEMA)) {
        return Err(Problem::new(format!("the schema {OWN_SCHEMA} is rowgate's own")).help("rename the folder"));
    }
    Ok(TableName {
        parts: schema.into_iter().chain(path.file_stem()).map(|part| part.to_string_lossy().into_owned()).collect(),
    })
}

/// A merge's key is a primary key, whether or not the model says so.
fn imply_key(write: &Write, checks: &mut Vec<Declared>) -> Result<()> {
    if write.kind != Kind::Merge {
        return Ok(());
    }
    let columns: Vec<String> = write.key.iter().map(|name| display_name(name)).collect();
    let rule = Rule::parse(&format!("primary_key({})", columns.join(", ")))?;
    if !checks.iter().any(|check| check.stage == Stage::Constraint && check.rule.text.eq_ignore_ascii_case(&rule.text))
    {
        checks.insert(0, Declared::new(rule, Stage::Constraint, write.key_place.clone()));
    }
    Ok(())
}
