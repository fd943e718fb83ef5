//! Reads a dbt-duckdb project. What would change a table or a verdict is honoured as dbt does, or refused by name.

mod catalogue;
mod gates;
mod listed;
mod packages;
mod properties;
mod seed;
mod setup;
mod tests;
mod unsupported;
mod yaml;

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::{Value, context};

pub use setup::Setup;

use super::configs::Configs;
use super::loader::{Entry, Loader};
use super::template::{Arguments, Library, Names, Reference, Scope, Templates};
use super::{Config, Graph, Privacy, Project, read_macros};
use crate::engine::Parser;
use crate::problem::{Problem, Problems, Result};
use properties::{Described, Properties, Source, name_place};
use seed::Seeds;

pub const FILE_NAME: &str = "dbt_project.yml";

struct Reader<'a> {
    setup: &'a Setup,
    loader: Loader<'a>,
    /// Renders the values in `dbt_project.yml`.
    in_project_file: Templates,
}

pub fn read(setup: &Setup, config: &Config, parser: &dyn Parser, problems: &mut Problems) -> Project {
    problems.0.extend(setup.problems.iter().cloned());
    if config.engine.is_some() {
        problems.push(Problem::new("a dbt project runs on DuckDB only").help("pass --engine duckdb"));
    }
    let (mut macros, mut library) = read_macros(config, problems);
    packages::read(setup, &config.root, &mut library, problems);
    let mut globals = setup.globals(config, parser.home());
    let in_project_file = Templates::new(Library::default(), globals.clone());
    globals.vars = setup.vars().chain(globals.vars).collect();
    let templates = Templates::new(library, globals);
    let loader = Loader { config, parser, macros: &macros, templates: &templates };
    let reader = Reader { setup, loader, in_project_file };
    unsupported::refuse(&reader, problems);

    let properties = reader.properties(problems);
    let entries = reader.entries(&properties, problems);
    let names = Arc::new(names(&entries, &properties, problems));
    let mut loaded = reader.loader.models(entries, &names, problems);
    let tests = reader.tests(&properties, &names, &loaded.ephemerals, problems);
    gates::add_stand_ins(&tests, &properties.sources, &mut loaded, parser, problems);
    if loaded.models.is_empty() && problems.0.is_empty() {
        problems.push(Problem::new("this dbt project has no enabled model or seed"));
    }
    let mut graph = Graph::new(&loaded.models, &macros, parser, problems);
    gates::attach(&tests, &mut loaded.models, &mut graph, &mut macros, parser, problems);
    let privacy = |source: &Source| {
        let privacy = Privacy::new(&source.tags, &source.described.private_columns(&templates));
        Some((source.relation.as_ref()?.identifier.clone(), privacy))
    };
    let private_sources = properties.sources.iter().filter_map(privacy).collect();
    Project { models: loaded.models, macros, graph, findings: loaded.findings, private_sources }
}

fn names(entries: &[Entry], properties: &Properties, problems: &mut Problems) -> Names {
    let mut names = Names::default();
    for entry in entries {
        if !names.add_model(&entry.name, entry.reference()) {
            let problem = Problem::new(format!("another model or seed is called `{}` too", entry.name));
            problems.push(problem.help("rename one of the two").at(entry.file.place(0..0)));
        }
    }
    for source in &properties.sources {
        let Described { name, node, .. } = &source.described;
        if !names.add_source(name, source.relation.clone().map_or(Reference::Disabled, Reference::To)) {
            problems.push(Problem::new(format!("the source `{name}` is declared twice")).at(name_place(node)));
        }
    }
    names
}

impl Reader<'_> {
    /// The settings that the project's file hands down to what is at this path under the section.
    fn inherited(&self, section: &str, path: &[String], problems: &mut Problems) -> Configs {
        let (mut configs, mut level) = (Configs::default(), self.setup.project.get(section));
        let mut steps = std::iter::once(&self.setup.name).chain(path);
        while let Some(node) = level {
            for (key, value) in node.entries() {
                // Without a plus, a map is a folder, and null is a folder that sets nothing.
                if key.starts_with('+') || !value.is_map() && !value.is_null() {
                    value.configure(key.trim_start_matches(['+', ' ']), &mut configs, &self.in_project_file, problems);
                }
            }
            level = steps.next().and_then(|step| node.get(step));
        }
        configs
    }

    /// The seeds and the models, each with its table named.
    fn entries(&self, properties: &Properties, problems: &mut Problems) -> Vec<Entry> {
        let (loader, mut entries, mut seeds) = (&self.loader, Vec::new(), None);
        let mut described = HashMap::<String, Vec<&Described>>::new();
        for model in &properties.models {
            described.entry(model.name.to_lowercase()).or_default().push(model);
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
                    "seeds" => Some(self.seed(&path, name, configs, &private_columns, &mut seeds, problems)),
                    _ => loader.entry(&path, name, configs, problems),
                };
                let Some(mut entry) = entry else { continue };
                let named = self.name_table(&mut entry, kind.trim_end_matches('s'), &parts);
                entry.is_broken |= entry.configs.is_enabled() && problems.note(named).is_none();
                entries.push(Entry { private_columns, ..entry });
            }
        }
        entries
    }

    fn seed(
        &self,
        path: &std::path::Path,
        name: String,
        mut configs: Configs,
        private_columns: &[String],
        seeds: &mut Option<Seeds>,
        problems: &mut Problems,
    ) -> Entry {
        let in_project = self.loader.in_project(path);
        let mut query = || {
            let seeds = match seeds {
                Some(seeds) => seeds,
                None => seeds.insert(Seeds::new()?),
            };
            seeds.query(path, &in_project, &configs, private_columns)
        };
        let file = if configs.is_enabled() { problems.note(query()) } else { None };
        let is_broken = file.is_none();
        let file = file.unwrap_or_else(|| super::SourceFile::new(in_project.display().to_string(), String::new()));
        seed::SETTINGS.iter().for_each(|name| configs.remove(name));
        configs.set("materialized", "table".into(), file.place(0..0));
        Entry { is_broken, ..Entry::new(name, in_project, file, configs) }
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
            let arguments =
                Arguments { in_order: vec![entry.configs.text(part).into(), node.clone()], named: Vec::new() };
            let (name, _) =
                self.loader.templates.call(&format!("generate_{part}_name"), arguments, &place, Scope::default());
            let empty =
                || Problem::new(format!("`generate_{part}_name` gives no name for this {kind}")).at(place.clone());
            Some(name?.to_string().trim().to_owned()).filter(|name| !name.is_empty()).ok_or_else(empty)
        };
        let (schema, table, database) = (generate("schema")?, generate("alias")?, generate("database")?);
        let database_place = entry.configs.place("database").unwrap_or(place);
        entry.configs.set("database", database.into(), database_place);
        self.loader.name_table(entry, Some(schema).filter(|schema| *schema != self.loader.parser.home().schema), table)
    }
}
