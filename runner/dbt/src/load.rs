//! The steps that turn a dbt project into a [`Project`].

use std::sync::Arc;

use rowgate_constraints::Parser;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::loader::{DiscoveredNode, Loader};
use rowgate_project::macros::PREFIX;
use rowgate_project::template::{Library, Names, Reference, Templates};
use rowgate_project::write::ModelKind;
use rowgate_project::{Config, Graph, Macros, Project, SourceFile, file, privacy_of_tags};

use crate::properties::{Properties, ResourceProperties, SourceTable, name_place};
use crate::reader::Reader;
use crate::{Setup, data_tests, gates, packages, stand_ins, unsupported};

/// As much of the project as can be read.
pub fn read(
    setup: &Setup,
    config: &Config,
    parser: &dyn Parser,
    problems: &mut Problems,
) -> Project {
    problems.0.extend(setup.problems.iter().cloned());
    if config.is_on_spark() {
        problems
            .push(Problem::new("a dbt project runs on DuckDB only").help("pass --engine duckdb"));
    }
    let (macros, mut library) = read_macros(setup, config, problems);
    packages::read(setup, &config.root, &mut library, problems);
    let mut globals = setup.globals(config, parser.search_path());
    let in_project_file = Templates::new(Library::default(), globals.clone());
    globals.vars = setup.vars().chain(globals.vars).collect();
    let templates = Templates::new(library, globals);
    let loader = Loader {
        config,
        parser,
        macros: &macros,
        templates: &templates,
        default_kind: Some(ModelKind::View),
    };
    let reader = Reader {
        setup,
        loader,
        in_project_file,
    };
    unsupported::refuse(&reader, problems);

    let properties = reader.properties(problems);
    let all_discovered = reader.discover(&properties, problems);
    let names = Arc::new(names(&all_discovered, &properties, problems));
    let mut loaded = reader.loader.load(all_discovered, &names, problems);
    let tests = reader.tests(&properties, &names, &loaded.ephemerals, problems);
    stand_ins::add(&tests, &properties.sources, &mut loaded, parser, problems);
    if loaded.nodes.is_empty() && problems.0.is_empty() {
        problems.push(Problem::new(
            "this dbt project has no enabled model or seed",
        ));
    }
    let mut graph = Graph::new(&loaded.nodes, &macros, parser, problems);
    gates::attach(&tests, &mut loaded.nodes, &mut graph, parser, problems);
    let privacy = |source: &SourceTable| {
        let privacy = privacy_of_tags(&source.tags, &source.described.private_columns(&templates));
        Some((source.relation.as_ref()?.identifier.clone(), privacy))
    };
    let private_sources = properties.sources.iter().filter_map(privacy).collect();
    let warnings = properties
        .warnings
        .into_iter()
        .chain(data_tests::store_failures_warning(&tests))
        .collect();
    Project {
        private_sources,
        warnings,
        ..Project::new(loaded.nodes, macros, graph, loaded.findings)
    }
}

/// Jinja's macros, and the DuckDB macros that stand beside them.
pub fn read_macros(setup: &Setup, config: &Config, problems: &mut Problems) -> (Macros, Library) {
    let mut macros = Macros::default();
    let mut library = Library::built_in();
    for folder in setup.macro_folders() {
        for path in file::find(&config.root.join(folder), &["sql"], problems) {
            let Some(file) = problems.note(SourceFile::read(&path)) else {
                continue;
            };
            let outside_blocks = library.add_file(file, None, problems);
            // dbt ignores whatever is outside its blocks, so only a custom constraint counts there.
            if outside_blocks
                .text
                .to_lowercase()
                .contains(&format!("macro {PREFIX}"))
            {
                macros.add_file(&outside_blocks, problems);
            }
        }
    }
    (macros, library)
}

fn names(
    all_discovered: &[DiscoveredNode],
    properties: &Properties,
    problems: &mut Problems,
) -> Names {
    let mut names = Names::default();
    for discovered in all_discovered {
        if !names.add_model(&discovered.name, discovered.reference()) {
            let problem = Problem::new(format!(
                "another model or seed is called `{}` too",
                discovered.name
            ));
            problems.push(
                problem
                    .help("rename one of the two")
                    .at(discovered.file.place(0..0)),
            );
        }
    }
    for source in &properties.sources {
        let ResourceProperties { name, yaml, .. } = &source.described;
        if !names.add_source(
            name,
            source
                .relation
                .clone()
                .map_or(Reference::Disabled, Reference::To),
        ) {
            problems.push(
                Problem::new(format!("the source `{name}` is declared twice")).at(name_place(yaml)),
            );
        }
    }
    names
}
