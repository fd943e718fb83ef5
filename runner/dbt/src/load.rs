//! The steps that turn a dbt project into a [`Project`].

use std::collections::HashMap;
use std::sync::Arc;

use rowgate_constraints::Parser;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::loader::{LoadedNodes, Loader};
use rowgate_project::macros::PREFIX;
use rowgate_project::template::{Library, Names, Templates};
use rowgate_project::values::texts;
use rowgate_project::write::ModelKind;
use rowgate_project::{Config, Graph, Macros, Project, SourceFile, privacy_of_tags};

use crate::contents::Contents;
use crate::data_tests::gates::Gates;
use crate::data_tests::{TestReader, stand_ins};
use crate::docs::Docs;
use crate::model::{self, Model};
use crate::reader::Reader;
use crate::sources::SourceTable;
use crate::{Setup, graph, names, run_hooks, unsupported};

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
    let (macros, library) = read_macros(setup, problems);
    unsupported::refuse_own_internals(&library, &setup.own.name, problems);
    let mut globals = setup.globals(config, parser.search_path());
    let in_project_file = Templates::new(Library::default(), globals.clone());
    let given = std::mem::take(&mut globals.vars);
    for package in setup.packages() {
        let vars = setup
            .vars_for(package)
            .into_iter()
            .chain(given.clone())
            .collect();
        match package.installed_name() {
            Some(name) => drop(globals.package_vars.insert(name.to_owned(), vars)),
            None => globals.vars = vars,
        }
    }
    let library = Arc::new(library);
    let in_properties = Vec::from_iter(setup.packages().map(|package| {
        let mut globals = globals.clone();
        globals.vars = globals
            .package_vars
            .remove(&package.name)
            .unwrap_or(globals.vars);
        Templates::new(Arc::clone(&library), globals)
    }));
    let templates = Arc::new(Templates::new(library, globals));
    let loader = Loader {
        config,
        parser,
        macros: &macros,
        templates: &templates,
        default_kind: Some(ModelKind::View),
    };
    let docs = Docs::read(setup.packages());
    let readers = Vec::from_iter(setup.packages().zip(&in_properties).map(
        |(package, in_properties)| Reader {
            setup,
            package,
            loader: &loader,
            in_project_file: &in_project_file,
            in_properties,
            docs: &docs,
        },
    ));
    read_packages(&readers, problems)
}

/// The first reader is that of the project itself.
fn read_packages(readers: &[Reader], problems: &mut Problems) -> Project {
    let Reader { setup, loader, .. } = readers[0];
    let mut warnings = Vec::new();
    let properties = Vec::from_iter(readers.iter().map(|reader| reader.properties(problems)));
    let mut packages = Vec::new();
    for (reader, own) in readers.iter().zip(&properties) {
        reader.refuse_functions(own, problems);
        packages.push(Contents {
            reader: *reader,
            properties: own,
            models: reader.models(own, &properties[0], &mut warnings, problems),
            sources: reader.sources(own, &mut warnings, problems),
        });
    }
    let names = Arc::new(names::assign(&mut packages, problems));
    let models = Vec::from_iter(packages.iter().flat_map(|package| &package.models));
    let sources = Vec::from_iter(packages.iter().flat_map(|package| &package.sources));
    let mut loaded = load_models(&models, &sources, &names, loader, problems);

    let mut tests = Vec::new();
    for package in &packages {
        let mut reader = TestReader {
            reader: package.reader,
            names: &names,
            ephemerals: &loaded.ephemerals,
            warnings: &mut warnings,
            problems,
        };
        tests.extend(reader.unit_tests(package.properties, &Vec::from_iter(&package.models)));
        tests.extend(reader.data_tests(package.properties, &package.sources));
    }
    stand_ins::add(&tests, &sources, &mut loaded, loader.parser, problems);
    if loaded.nodes.is_empty() && problems.0.is_empty() {
        problems.push(Problem::new(
            "this dbt project has no enabled model or seed",
        ));
    }
    let effects = std::mem::take(&mut loaded.effects);
    let mut project = project_of(loaded, loader, problems);
    let gates = Gates {
        parser: loader.parser,
        warnings_block: setup.flags.fails_on_test_warning,
    };
    gates.attach(&tests, &mut project, problems);
    graph::describe(&mut project, &packages, &tests, &effects, &names);

    let has_node_hooks = project.nodes.iter().any(|node| !node.hooks.is_empty());
    let privacy = |source: &&SourceTable| {
        let privacy = privacy_of_tags(
            &source.tags,
            &source.described.private_columns(loader.templates),
        );
        Some((source.relation.as_ref()?.identifier.clone(), privacy))
    };
    warnings.dedup();
    Project {
        hooks: run_hooks::read(readers, &names, has_node_hooks, problems),
        selections: readers[0].selections(problems),
        private_sources: sources.iter().filter_map(privacy).collect(),
        warnings,
        ..project
    }
}

/// Jinja's macros, and the DuckDB macros that stand beside the project's own.
pub fn read_macros(setup: &Setup, problems: &mut Problems) -> (Macros, Library) {
    let mut macros = Macros::default();
    let installed = Vec::from_iter(setup.packages().map(|package| package.name.as_str()));
    let mut library = Library::built_in(&installed);
    for package in setup.packages() {
        // A package's macro that cannot be read is an error where it is called.
        let problems = if package.is_installed {
            &mut Problems::default()
        } else {
            &mut *problems
        };
        for path in package.macro_files(problems) {
            let Some(file) = problems.note(SourceFile::read(&path)) else {
                continue;
            };
            let outside_blocks = library.add_file(file, package.installed_name(), problems);
            // dbt ignores whatever is outside its blocks, so only a custom constraint counts there.
            if !package.is_installed
                && outside_blocks
                    .text
                    .to_lowercase()
                    .contains(&format!("macro {PREFIX}"))
            {
                macros.add_file(&outside_blocks, problems);
            }
        }
    }
    for rule in setup.own.project.list("dispatch", problems) {
        if let (Some(namespace), Some(order)) =
            (rule.raw_text("macro_namespace"), rule.get("search_order"))
        {
            library
                .dispatch_orders
                .insert(namespace, texts(&order.value()));
        }
    }
    (macros, library)
}

fn load_models(
    models: &[&Model],
    sources: &[&SourceTable],
    names: &Arc<Names>,
    loader: &Loader,
    problems: &mut Problems,
) -> LoadedNodes {
    let mut loaded = loader.load(models.iter().map(|model| &model.node), names, problems);
    let by_id: HashMap<&str, &Model> = models
        .iter()
        .filter(|model| model.node.node_config.is_enabled())
        .map(|model| (model.node.labels.id.as_str(), *model))
        .collect();
    let unreadable = Vec::from_iter(sources.iter().filter_map(|source| {
        Some((
            source.relation.as_ref()?.node.as_ref()?,
            source.unsupported.as_ref()?,
        ))
    }));
    let project = loader
        .templates
        .globals()
        .project
        .as_deref()
        .unwrap_or_default();
    for node in &mut loaded.nodes {
        let effects = loaded.effects.entry(node.labels.id.clone()).or_default();
        if let Some(model) = by_id.get(node.labels.id.as_str()) {
            model::complete(node, model, loader.templates, names, effects);
            model.resource.set_dependencies(effects, project);
        }
        for (table, problem) in &unreadable {
            if node.bodies().any(|body| body.named.contains(table)) {
                node.unsupported.push(Problem::clone(problem));
            }
        }
    }
    loaded
}

fn project_of(mut loaded: LoadedNodes, loader: &Loader, problems: &mut Problems) -> Project {
    let graph = Graph::new(&loaded.nodes, loader.macros, loader.parser, problems);
    // dbt builds the other models in spite of a syntax error.
    for (node, problem) in &graph.syntax_errors {
        loaded.nodes[*node].refusal = Some(problem.clone());
        loaded.node_errors.push(problem.clone());
    }
    Project {
        node_errors: loaded.node_errors,
        invocation: Arc::clone(&loader.templates.globals().invocation),
        ..Project::new(loaded.nodes, loader.macros.clone(), graph, loaded.findings)
    }
}
