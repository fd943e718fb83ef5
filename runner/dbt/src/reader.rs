//! Turns a dbt project's files into nodes.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use minijinja::{Value, context};
use rowgate_constraints::Parser;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::loader::{Entry, Loader};
use rowgate_project::macros::PREFIX;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Arguments, Library, Names, Reference, Scope, Templates};
use rowgate_project::write::ModelKind;
use rowgate_project::{
    Compile, Config, Graph, Macros, NodeKind, Project, SourceFile, file, privacy_of_tags,
};

use crate::properties::{Described, Properties, Source, name_place};
use crate::seed::{self, Seed};
use crate::{Setup, data_tests, gates, packages, unsupported};

pub struct Reader<'a> {
    pub setup: &'a Setup,
    pub loader: Loader<'a>,
    /// Renders the values in `dbt_project.yml`.
    in_project_file: Templates,
}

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
    let entries = reader.entries(&properties, problems);
    let names = Arc::new(names(&entries, &properties, problems));
    let mut loaded = reader.loader.models(entries, &names, problems);
    let tests = reader.tests(&properties, &names, &loaded.ephemerals, problems);
    gates::add_nodes_for_tests(&tests, &properties.sources, &mut loaded, parser, problems);
    if loaded.nodes.is_empty() && problems.0.is_empty() {
        problems.push(Problem::new(
            "this dbt project has no enabled model or seed",
        ));
    }
    let mut graph = Graph::new(&loaded.nodes, &macros, parser, problems);
    gates::attach(&tests, &mut loaded.nodes, &mut graph, parser, problems);
    let privacy = |source: &Source| {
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
    let (mut macros, mut library) = (Macros::default(), Library::built_in());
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

fn names(entries: &[Entry], properties: &Properties, problems: &mut Problems) -> Names {
    let mut names = Names::default();
    for entry in entries {
        if !names.add_model(&entry.name, entry.reference()) {
            let problem = Problem::new(format!(
                "another model or seed is called `{}` too",
                entry.name
            ));
            problems.push(
                problem
                    .help("rename one of the two")
                    .at(entry.file.place(0..0)),
            );
        }
    }
    for source in &properties.sources {
        let Described { name, node, .. } = &source.described;
        if !names.add_source(
            name,
            source
                .relation
                .clone()
                .map_or(Reference::Disabled, Reference::To),
        ) {
            problems.push(
                Problem::new(format!("the source `{name}` is declared twice")).at(name_place(node)),
            );
        }
    }
    names
}

impl Reader<'_> {
    /// The settings that the project's file hands down to what is at this path under the section.
    pub fn inherited(&self, section: &str, path: &[String], problems: &mut Problems) -> NodeConfig {
        let (mut configs, mut level) = (NodeConfig::default(), self.setup.project.get(section));
        let mut steps = std::iter::once(&self.setup.name).chain(path);
        while let Some(node) = level {
            for (key, value) in node.entries() {
                // Without a plus, a map is a folder, and null is a folder that sets nothing.
                if key.starts_with('+') || !value.is_map() && !value.is_null() {
                    value.configure(
                        key.trim_start_matches(['+', ' ']),
                        &mut configs,
                        &self.in_project_file,
                        problems,
                    );
                }
            }
            level = steps.next().and_then(|step| node.get(step));
        }
        configs
    }

    /// The seeds and the models, each with its table named.
    fn entries(&self, properties: &Properties, problems: &mut Problems) -> Vec<Entry> {
        let (loader, mut entries) = (&self.loader, Vec::new());
        let mut described = HashMap::<String, Vec<&Described>>::new();
        for model in &properties.models {
            described
                .entry(model.name.to_lowercase())
                .or_default()
                .push(model);
            if let Some(versions) = model.node.get("versions") {
                problems.push(versions.problem("model `versions` are not supported"));
            }
        }
        for (kind, ending) in [("seeds", "csv"), ("models", "sql")] {
            for (path, parts) in self.files(kind, &[ending], problems) {
                let name = parts.last().cloned().unwrap_or_default();
                let mut configs = self.inherited(kind, &parts, problems);
                let mut private_columns = Vec::new();
                for model in described.get(&name.to_lowercase()).into_iter().flatten() {
                    configs.extend(model.node.configs(&[], loader.templates, problems));
                    private_columns.extend(model.private_columns(loader.templates));
                }
                let entry = match kind {
                    "seeds" => Some(self.seed(&path, name, configs, problems)),
                    _ => loader.entry(&path, name, configs, problems),
                };
                let Some(mut entry) = entry else { continue };
                let named = self.name_table(&mut entry, kind.trim_end_matches('s'), &parts);
                entry.is_broken |= entry.configs.is_enabled() && problems.note(named).is_none();
                entries.push(Entry {
                    private_columns,
                    ..entry
                });
            }
        }
        entries
    }

    fn seed(
        &self,
        path: &Path,
        name: String,
        mut configs: NodeConfig,
        problems: &mut Problems,
    ) -> Entry {
        let in_project = self.loader.in_project(path);
        let seed = if configs.is_enabled() {
            problems.note(Seed::read(path, &in_project, &configs))
        } else {
            None
        };
        let file = match &seed {
            Some(seed) => seed.query_as_text(),
            None => SourceFile::new(in_project.display().to_string(), String::new()),
        };
        for name in seed::SETTINGS {
            configs.remove(name);
        }
        configs.set("materialized", "table".into(), file.place(0..0));
        Entry {
            kind: NodeKind::Seed,
            is_broken: seed.is_none(),
            compiler: seed.map(|seed| Arc::new(seed) as Arc<dyn Compile>),
            ..Entry::new(name, in_project, file, configs)
        }
    }

    /// Asks the project's `generate_schema_name` and its siblings, or dbt's own.
    fn name_table(&self, entry: &mut Entry, kind: &str, parts: &[String]) -> Result<()> {
        let (project, place) = (&self.setup.name, entry.file.place(0..0));
        let node = context! {
            name => &entry.name,
            resource_type => kind,
            package_name => project,
            unique_id => format!("{kind}.{project}.{}", entry.name),
            fqn => std::iter::once(project).chain(parts).collect::<Value>(),
            path => entry.path.iter().skip(entry.path.iter().count() - parts.len()).collect::<std::path::PathBuf>().display().to_string(),
            original_file_path => entry.path.display().to_string(),
            tags => entry.configs.texts("tags"),
            meta => entry.configs.get("meta").cloned().unwrap_or(context! {}),
            config => entry.configs.to_value(),
            version => (),
        };
        let generate = |part: &str| {
            let arguments = Arguments {
                in_order: vec![entry.configs.text(part).into(), node.clone()],
                named: Vec::new(),
            };
            let (name, _) = self.loader.templates.call(
                &format!("generate_{part}_name"),
                arguments,
                &place,
                Scope::default(),
            );
            let empty = || {
                Problem::new(format!(
                    "`generate_{part}_name` gives no name for this {kind}"
                ))
                .at(place.clone())
            };
            Some(name?.to_string().trim().to_owned())
                .filter(|name| !name.is_empty())
                .ok_or_else(empty)
        };
        let (schema, table, database) = (
            generate("schema")?,
            generate("alias")?,
            generate("database")?,
        );
        let database_place = entry.configs.place("database").unwrap_or(place);
        entry
            .configs
            .set("database", database.into(), database_place);
        self.loader.name_table(
            entry,
            Some(schema).filter(|schema| *schema != self.loader.parser.search_path().schema),
            table,
        )
    }
}
