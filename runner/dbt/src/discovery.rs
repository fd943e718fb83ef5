//! The first pass over a dbt project's seeds and models, which names their tables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use minijinja::{Value, context};
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::loader::DiscoveredNode;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Arguments, Scope};
use rowgate_project::{Compile, NodeKind, SourceFile};

use crate::properties::{Properties, ResourceProperties};
use crate::reader::Reader;
use crate::seed::{self, Seed};
use crate::setup::Folder;

impl Reader<'_> {
    /// The seeds and the models, each with its table named.
    pub fn discover(
        &self,
        properties: &Properties,
        problems: &mut Problems,
    ) -> Vec<DiscoveredNode> {
        let loader = &self.loader;
        let mut all_discovered = Vec::new();
        let mut described = HashMap::<String, Vec<&ResourceProperties>>::new();
        for model in &properties.models {
            described
                .entry(model.name.to_lowercase())
                .or_default()
                .push(model);
            if let Some(versions) = model.yaml.get("versions") {
                problems.push(versions.problem("model `versions` are not supported"));
            }
        }
        for (folder, extension) in [(Folder::Seeds, "csv"), (Folder::Models, "sql")] {
            for (path, parts) in self.files(folder, &[extension], problems) {
                let name = parts.last().cloned().unwrap_or_default();
                let mut node_config = self.inherited(folder.name(), &parts, problems);
                let mut private_columns = Vec::new();
                for model in described.get(&name.to_lowercase()).into_iter().flatten() {
                    node_config.extend(model.yaml.node_config(&[], loader.templates, problems));
                    private_columns.extend(model.private_columns(loader.templates));
                }
                let discovered = match folder {
                    Folder::Seeds => Some(self.seed(&path, name, node_config, problems)),
                    _ => loader.discover(&path, name, node_config, problems),
                };
                let Some(mut discovered) = discovered else {
                    continue;
                };
                let named = self.name_table(&mut discovered, &parts);
                discovered.is_broken |=
                    discovered.node_config.is_enabled() && problems.note(named).is_none();
                all_discovered.push(DiscoveredNode {
                    private_columns,
                    ..discovered
                });
            }
        }
        all_discovered
    }

    fn seed(
        &self,
        path: &Path,
        name: String,
        mut node_config: NodeConfig,
        problems: &mut Problems,
    ) -> DiscoveredNode {
        let in_project = self.loader.in_project(path);
        let seed = if node_config.is_enabled() {
            problems.note(Seed::read(path, &in_project, &node_config))
        } else {
            None
        };
        let file = match &seed {
            Some(seed) => seed.query_as_text(),
            None => SourceFile::new(in_project.display().to_string(), String::new()),
        };
        for name in seed::SETTINGS {
            node_config.remove(name);
        }
        node_config.set("materialized", "table".into(), file.place(0..0));
        DiscoveredNode {
            kind: NodeKind::Seed,
            is_broken: seed.is_none(),
            compiler: seed.map(|seed| Arc::new(seed) as Arc<dyn Compile>),
            ..DiscoveredNode::new(name, in_project, file, node_config)
        }
    }

    /// Names the table through `generate_schema_name`, `generate_alias_name` and
    /// `generate_database_name`, which a project may override.
    fn name_table(&self, discovered: &mut DiscoveredNode, parts: &[String]) -> Result<()> {
        let project = &self.setup.name;
        let place = discovered.file.place(0..0);
        let kind = if discovered.kind == NodeKind::Seed {
            "seed"
        } else {
            "model"
        };
        let depth_of_folder = discovered.path.iter().count() - parts.len();
        let in_folder: PathBuf = discovered.path.iter().skip(depth_of_folder).collect();
        let node = context! {
            name => &discovered.name,
            resource_type => kind,
            package_name => project,
            unique_id => format!("{kind}.{project}.{}", discovered.name),
            fqn => std::iter::once(project).chain(parts).collect::<Value>(),
            path => in_folder.display().to_string(),
            original_file_path => discovered.path.display().to_string(),
            tags => discovered.node_config.texts("tags"),
            meta => discovered.node_config.get("meta").cloned().unwrap_or(context! {}),
            config => discovered.node_config.to_value(),
            version => (),
        };
        let generate = |part: &str| {
            let arguments = Arguments {
                in_order: vec![discovered.node_config.text(part).into(), node.clone()],
                named: Vec::new(),
            };
            let (name, _) = self.loader.templates.call(
                &format!("generate_{part}_name"),
                arguments,
                &place,
                Scope::default(),
            );
            let name = name?.to_string().trim().to_owned();
            if name.is_empty() {
                let message = format!("`generate_{part}_name` gives no name for this {kind}");
                return Err(Problem::new(message).at(place.clone()));
            }
            Ok(name)
        };
        let schema = generate("schema")?;
        let table = generate("alias")?;
        let database = generate("database")?;
        let database_place = discovered.node_config.place("database").unwrap_or(place);
        discovered
            .node_config
            .set("database", database.into(), database_place);
        self.loader.name_table(
            discovered,
            Some(schema).filter(|schema| *schema != self.loader.parser.search_path().schema),
            table,
        )
    }
}
