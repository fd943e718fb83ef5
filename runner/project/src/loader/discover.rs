//! The first pass: a node's settings and the name of its table.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Parser, TableName};

use crate::node_config::NodeConfig;
use crate::snapshot::Snapshot;
use crate::template::{
    EPHEMERAL_PREFIX, JinjaRelation, Names, Reference, RelationKind, Scope, Templates,
};
use crate::write::ModelKind;
use crate::{Config, Labels, Macros, NodeKind, OWN_SCHEMA, SourceFile, view_for_checks};

pub struct Loader<'a> {
    pub config: &'a Config,
    pub parser: &'a dyn Parser,
    pub macros: &'a Macros,
    pub templates: &'a Arc<Templates>,
    /// The kind of a model that names none, where that is not a table.
    pub default_kind: Option<ModelKind>,
}

/// A node after the first pass: its configuration and its table are known, but not its query.
pub struct DiscoveredNode {
    pub kind: NodeKind,
    pub name: String,
    pub path: PathBuf,
    pub file: Arc<SourceFile>,
    pub is_template: bool,
    pub node_config: NodeConfig,
    pub labels: Labels,
    /// What its templates see besides its name, its table and its settings.
    pub scope: Scope,
    pub private_columns: Vec<String>,
    /// How it keeps versions, if its settings make it a snapshot.
    pub snapshot: Option<Snapshot>,
    pub table: TableName,
    pub relation: JinjaRelation,
    /// Whether an error in it has been reported. It keeps its name, so that a `ref` to it is not a
    /// second error.
    pub is_broken: bool,
    /// As [`crate::Node::unsupported`].
    pub unsupported: Vec<Problem>,
}

impl DiscoveredNode {
    pub fn new(name: String, path: PathBuf, file: SourceFile, node_config: NodeConfig) -> Self {
        Self {
            kind: NodeKind::Model,
            labels: Labels {
                id: name.clone(),
                ..Labels::default()
            },
            name,
            path,
            file: Arc::new(file),
            is_template: false,
            node_config,
            scope: Scope::default(),
            private_columns: Vec::new(),
            snapshot: None,
            table: TableName { parts: Vec::new() },
            relation: JinjaRelation::default(),
            is_broken: false,
            unsupported: Vec::new(),
        }
    }

    pub fn reference(&self) -> Reference {
        Reference::of(self.node_config.is_enabled().then(|| self.relation.clone()))
    }

    /// The scope of the second pass.
    pub fn scope_with(&self, names: &Arc<Names>) -> Scope {
        Scope {
            name: self.name.clone(),
            execute: true,
            names: Some(Arc::clone(names)),
            this: Some(self.relation.clone()),
            node_config: self.node_config.clone(),
            ..self.scope.clone()
        }
    }
}

impl Loader<'_> {
    pub fn in_project(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.config.root)
            .unwrap_or(path)
            .to_owned()
    }

    /// Adds the file's `config()` to what the node inherits. A disabled node has no errors.
    pub fn read_config(&self, discovered: &mut DiscoveredNode) -> Result<()> {
        let file = &discovered.file;
        discovered.is_template = self
            .templates
            .is_template(&file.text, self.parser.lexicon());
        if !discovered.is_template {
            return Ok(());
        }
        let scope = Scope {
            name: discovered.name.clone(),
            node_config: discovered.node_config.clone(),
            ..discovered.scope.clone()
        };
        let (rendered, effects) = self.templates.render(file, scope);
        discovered.node_config.extend(effects.node_config(file));
        if discovered.node_config.is_enabled() {
            rendered?;
        }
        Ok(())
    }

    /// Gives the node its table, and the relation that a `ref` to it renders as. `attached` is its
    /// database, unless that is the project's own.
    pub fn name_table(
        &self,
        discovered: &mut DiscoveredNode,
        attached: Option<String>,
        schema: Option<String>,
        table: String,
    ) -> Result<()> {
        if schema
            .as_ref()
            .is_some_and(|schema| schema.eq_ignore_ascii_case(OWN_SCHEMA))
        {
            return Err(
                Problem::new(format!("the schema {OWN_SCHEMA} is rowgate's own"))
                    .help("rename the folder")
                    .at(discovered.file.place(0..0)),
            );
        }
        let search_path = self.parser.search_path();
        let globals = self.templates.globals();
        let schema_name = schema.as_ref().unwrap_or(&search_path.schema).clone();
        let mut relation = globals.relation(attached.as_deref(), &schema_name, &table);
        let parts = match attached {
            Some(database) => vec![database, schema_name, table],
            None => schema.into_iter().chain([table]).collect(),
        };
        discovered.table = TableName { parts };
        if discovered.node_config.is("materialized", "ephemeral") {
            discovered.kind = NodeKind::Ephemeral;
            discovered.table = view_for_checks(&discovered.name);
            relation.kind = RelationKind::Ephemeral;
            relation.identifier = format!("{EPHEMERAL_PREFIX}{}", discovered.name);
            relation.sql = globals.identifier(&relation.identifier);
        }
        discovered.relation = JinjaRelation {
            id: discovered.labels.id.clone(),
            event_time: discovered.node_config.text("event_time"),
            node_kind: Some(discovered.kind),
            node: Some(search_path.full_name(&discovered.table)),
            ..relation
        };
        Ok(())
    }
}
