//! Reads a project in rowgate's own layout: `models/` and `macros/`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowgate_constraints::Parser;
use rowgate_constraints::problem::{Problem, Problems};

use crate::loader::{DiscoveredNode, Loader};
use crate::node_config::NodeConfig;
use crate::template::{self, Globals, Library, Names, ResourceName, Templates};
use crate::{Config, Graph, Macros, Project, SourceFile, export, macros, paths};

const MODELS: &str = "models";

pub fn is_at(root: &Path) -> bool {
    root.join(MODELS).is_dir()
}

/// As much of the project as can be read.
pub fn read(config: &Config, parser: &dyn Parser, problems: &mut Problems) -> Project {
    let (macros, library) = read_macros(config, problems);
    let templates = Arc::new(Templates::new(
        library,
        Globals::of(config, parser.search_path()),
    ));
    let loader = Loader {
        config,
        parser,
        macros: &macros,
        templates: &templates,
        default_kind: None,
    };
    let folder = config.root.join(MODELS);
    let paths = paths::find(&folder, &["sql"], problems);
    if paths.is_empty() {
        problems.push(Problem::new(format!(
            "there are no .sql files in {}",
            folder.display()
        )));
    }
    let models: Vec<DiscoveredNode> = paths
        .iter()
        .filter_map(|path| discover(&loader, path, &folder, problems))
        .collect();
    let mut names = Names::default();
    for model in &models {
        names.models.add(
            None,
            ResourceName::new(&model.name, None),
            model.reference(),
        );
    }
    // A model in a folder also goes by its bare name, as it would in dbt.
    names.models.add_short_names();
    for model in models.iter().filter(|model| model.node_config.is_enabled()) {
        model
            .node_config
            .refuse_unsupported_in_model(&parser.search_path().database, problems);
    }
    let mut loaded = loader.load(&models, &Arc::new(names), problems);
    loaded.drop_unchecked_ephemerals(|_| false);
    let models: Vec<_> = (loaded.nodes.iter())
        .map(|node| {
            (
                node.name.as_str(),
                node.body.query(),
                &node.write.exports[..],
            )
        })
        .collect();
    export::refuse_overwrites(&models, parser.lexicon(), problems);
    let graph = Graph::new(&loaded.nodes, &macros, parser, problems);
    for (_, problem) in &graph.syntax_errors {
        problems.push(problem.clone());
    }
    Project {
        invocation: Arc::clone(&templates.globals().invocation),
        ..Project::new(loaded.nodes, macros, graph, loaded.findings)
    }
}

/// The first folder is the schema. Deeper ones only keep files tidy.
fn discover(
    loader: &Loader,
    path: &Path,
    folder: &Path,
    problems: &mut Problems,
) -> Option<DiscoveredNode> {
    let mut parts = paths::name_parts(path, folder);
    let stem = parts.pop()?;
    let name = parts
        .first()
        .map_or(stem.clone(), |schema| format!("{schema}.{stem}"));
    let file = problems.note(SourceFile::read(path))?;
    let mut model = DiscoveredNode::new(name, loader.in_project(path), file, NodeConfig::default());
    model.is_broken = problems.note(loader.read_config(&mut model)).is_none();
    let schema = model
        .node_config
        .text("schema")
        .or(parts.into_iter().next());
    let table = model.node_config.text("alias").unwrap_or(stem);
    problems.note(loader.name_table(&mut model, None, schema, table))?;
    Some(model)
}

/// DuckDB's macros and Jinja's, which share their folders and may share a file.
pub fn read_macros(config: &Config, problems: &mut Problems) -> (Macros, Library) {
    let mut macros = Macros::default();
    let mut library = Library::built_in(&[]);
    for folder in macros::FOLDERS {
        for path in paths::find(&config.root.join(folder), &["sql"], problems) {
            let Some(mut file) = problems.note(SourceFile::read(&path)) else {
                continue;
            };
            if template::has_tags_in_code(&file.text, Default::default()) {
                file = library.add_file(file, None, problems);
            }
            macros.add_file(&file, problems);
        }
    }
    (macros, library)
}

/// Every file that may hold a template.
pub fn template_files(config: &Config) -> Vec<PathBuf> {
    let folders = [MODELS].into_iter().chain(macros::FOLDERS);
    // A folder that cannot be listed is reported when the models are read.
    folders
        .flat_map(|folder| {
            paths::find(
                &config.root.join(folder),
                &["sql"],
                &mut Problems::default(),
            )
        })
        .collect()
}
