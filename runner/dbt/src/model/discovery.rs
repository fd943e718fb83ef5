//! The first pass over a package's models, seeds and snapshots: their settings and their tables.

use std::collections::HashMap;

use minijinja::{Value, context};
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::loader::DiscoveredNode;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::Effects;
use rowgate_project::{NodeKind, SourceFile};

use super::files::Definition;
use super::seed::Seed;
use super::settings;
use crate::package::Folder;
use crate::properties::{Properties, ResourceProperties};
use crate::reader::Reader;
use crate::resource::Resource;
use crate::versions::Version;
use crate::yaml::Yaml;

/// A model, a seed or a snapshot.
pub struct Model {
    pub node: DiscoveredNode,
    pub resource: Resource,
    /// What a `ref` calls it.
    pub name: String,
    pub version: Option<Version>,
    pub described: Option<Yaml>,
    /// Its settings as dbt has them. Those of `node` are what rowgate writes by.
    pub(super) settings: NodeConfig,
    pub(super) seed: Option<Seed>,
}

impl Reader<'_> {
    /// `of_project` may describe the models of an installed package too.
    pub fn models(
        &self,
        properties: &Properties,
        of_project: &Properties,
        warnings: &mut Vec<Problem>,
        problems: &mut Problems,
    ) -> Vec<Model> {
        let mut by_file_name = by_file_name(of_project);
        by_file_name.extend(self::by_file_name(properties));
        let mut models = Vec::new();
        for definition in self.definitions(properties, problems) {
            let file_name = definition.parts.last().map(|name| name.to_lowercase());
            let described = file_name.and_then(|name| by_file_name.get(&name));
            let mut model = self.model(definition, described.map_or(&[], Vec::as_slice), problems);
            if model.node.node_config.is_enabled() {
                settings::translate(&mut model.node, self, warnings, problems);
            }
            models.push(model);
        }
        models
    }

    fn model(
        &self,
        definition: Definition,
        described: &[&ResourceProperties],
        problems: &mut Problems,
    ) -> Model {
        let Definition {
            folder,
            path,
            mut parts,
            template,
            unsupported,
        } = definition;
        let first = described.first();
        let version = first.and_then(|described| described.version.clone());
        if let (Some(described), Some(_), Some(name)) = (first, &version, parts.last_mut()) {
            name.clone_from(&described.name);
        }
        let name = parts.last().cloned().unwrap_or_default();
        let mut resource =
            Resource::new(settings::resource_type(folder), self.package, &parts, &path);
        let mut shown_name = name.clone();
        if let Some(version) = &version {
            parts.push(format!("v{}", version.number));
            shown_name = format!("{name}.v{}", version.number);
        }
        resource = resource.with(&context! {
            unique_id => format!("{}.{}.{shown_name}", settings::resource_type(folder), self.package.name),
            fqn => std::iter::once(&self.package.name).chain(&parts).collect::<Value>(),
            version => version.as_ref().map(|version| version.number.clone()),
            latest_version => version.as_ref().map(|version| version.latest.clone()),
            deprecation_date => first.and_then(|described| described.yaml.raw_text("deprecation_date")),
            raw_code => template.as_ref().map_or("", |file| file.text.trim()),
            language => if path.extension().is_some_and(|end| end == "py") { "python" } else { "sql" },
        });

        let mut node_config = self.inherited(folder.name(), &parts, problems);
        let mut private_columns = Vec::new();
        for described in described {
            let older = ["meta", "access", "group", "docs"];
            node_config.extend(
                described
                    .yaml
                    .node_config(&older, self.in_properties, problems),
            );
            private_columns.extend(described.private_columns(self.in_properties));
            resource = resource.with_properties(&described.yaml, self.docs);
        }
        let in_project = self.loader.in_project(&path);
        let is_seed = template.is_none();
        let file = template.unwrap_or(SourceFile::new(
            in_project.display().to_string(),
            "SELECT 1".to_owned(),
        ));
        let mut model = Model {
            node: DiscoveredNode {
                private_columns,
                scope: self.scope(),
                unsupported: Vec::from_iter(unsupported),
                ..DiscoveredNode::new(shown_name, in_project, file, node_config)
            },
            resource,
            name,
            version,
            described: first.map(|described| described.yaml.clone()),
            settings: NodeConfig::default(),
            seed: None,
        };
        self.configure(&mut model, folder, &parts, problems);
        let is_enabled = model.settings.is_enabled();
        if is_seed && is_enabled {
            model.node.kind = NodeKind::Seed;
            model.seed = problems.note(Seed::read(&path, &model.node.path, &model.settings));
        }
        let named = self.name_table(&mut model);
        model.node.is_broken = is_enabled && problems.note(named).is_none();
        model
    }

    /// Adds the file's own `config()`, and then what the project imposes on a package.
    fn configure(
        &self,
        model: &mut Model,
        folder: Folder,
        parts: &[String],
        problems: &mut Problems,
    ) {
        let node = &mut model.node;
        let defaults = settings::defaults(folder);
        let provisional = model
            .resource
            .unlinked()
            .with_config(&node.node_config, &defaults);
        provisional.set_dependencies(&Effects::default(), &self.package.name);
        node.scope.values.insert("model", provisional.value());
        if let Err(problem) = self.loader.read_config(node)
            && node.unsupported.is_empty()
        {
            node.unsupported.push(problem);
        }
        node.node_config
            .extend(self.imposed(folder.name(), parts, problems));
        if folder != Folder::Models {
            let place = node.file.place(0..0);
            node.node_config.set(
                "materialized",
                settings::resource_type(folder).into(),
                place,
            );
        }
        model.settings = node.node_config.clone();
        model.resource = model
            .resource
            .clone()
            .with_config(&model.settings, &defaults);
        node.labels = model.resource.labels();
        if let Some(version) = &model.version {
            node.labels.add("version", version.standing());
            node.labels
                .add("name", format!("{}_v{}", model.name, version.number));
        }
    }

    fn name_table(&self, model: &mut Model) -> Result<()> {
        let place = model.node.file.place(0..0);
        let node = model.resource.value();
        let settings = &model.settings;
        let generate = |part: &str| self.generate(part, settings.text(part), &node, &place);
        // A snapshot's older settings name the schema and the database outright.
        let outright = |part: &str| {
            settings
                .text(&format!("target_{part}"))
                .filter(|_| settings.is("materialized", "snapshot"))
        };
        let database = outright("database").map_or_else(|| generate("database"), Ok)?;
        let schema = outright("schema").map_or_else(|| generate("schema"), Ok)?;
        let alias = generate("alias")?;

        let search_path = self.loader.parser.search_path();
        let attached = Some(database).filter(|name| !search_path.is_own_database(name));
        if let Some(problem) = attached
            .as_ref()
            .and_then(|name| self.refusal_to_write(name))
        {
            model
                .node
                .unsupported
                .push(problem.at(settings.place("database").unwrap_or(place)));
        }
        let schema = Some(schema).filter(|schema| *schema != search_path.schema);
        self.loader
            .name_table(&mut model.node, attached, schema, alias.clone())?;
        model.resource = model
            .resource
            .clone()
            .with_relation(&model.node.relation, &alias);
        model
            .node
            .scope
            .values
            .insert("model", model.resource.value());
        Ok(())
    }

    fn refusal_to_write(&self, database: &str) -> Option<Problem> {
        let mut writable = self.setup.target.writable.iter();
        if writable.any(|alias| alias.eq_ignore_ascii_case(database)) {
            return None;
        }
        self.setup.refusal_of_database(database).or_else(|| {
            let problem = Problem::new(format!(
                "no model can be built in the `database` {database}"
            ));
            Some(problem.help(
                "list it under `attach` in the profile, as a DuckDB file that is not `read_only`",
            ))
        })
    }
}

/// The properties for each name that a file or a snapshot's block may have, in lower case.
fn by_file_name(properties: &Properties) -> HashMap<String, Vec<&ResourceProperties>> {
    let mut by_name = HashMap::<String, Vec<_>>::new();
    for described in properties.of_tables() {
        let own_name = std::slice::from_ref(&described.name);
        for name in described
            .version
            .as_ref()
            .map_or(own_name, |version| &version.file_names)
        {
            by_name
                .entry(name.to_lowercase())
                .or_default()
                .push(described);
        }
    }
    by_name
}
