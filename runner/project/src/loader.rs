//! Turns files into nodes, in two passes. The first learns the name of every node's table, which
//! the second needs to resolve each `ref`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_constraints::{Parser, Rule, TableName};

use crate::ephemeral::{Ephemeral, Ephemerals};
use crate::keyless::{self, Finding};
use crate::node_config::NodeConfig;
use crate::snapshot::Snapshot;
use crate::template::{
    self, Effects, JinjaRelation, Names, Reference, RelationKind, Scope, Templates,
};
use crate::write::{ModelKind, Write, WriteSettings};
use crate::{
    Body, Compile, Config, Declared, Macros, Node, NodeKind, OWN_SCHEMA, SourceFile, Stage,
    annotations, quarantine, view_for_checks,
};

pub struct Loader<'a> {
    pub config: &'a Config,
    pub parser: &'a dyn Parser,
    pub macros: &'a Macros,
    pub templates: &'a Templates,
    /// The kind of a model that names none, where that is not a table.
    pub default_kind: Option<ModelKind>,
}

/// A node after the first pass: its configuration and its table are known, but not its query.
pub struct DiscoveredNode {
    pub kind: NodeKind,
    pub compiler: Option<Arc<dyn Compile>>,
    pub name: String,
    pub path: PathBuf,
    pub file: Arc<SourceFile>,
    pub is_template: bool,
    pub node_config: NodeConfig,
    pub private_columns: Vec<String>,
    pub table: TableName,
    pub relation: JinjaRelation,
    /// Whether an error in it has been reported. It keeps its name, so that a `ref` to it is not a
    /// second error.
    pub is_broken: bool,
}

impl DiscoveredNode {
    pub fn new(name: String, path: PathBuf, file: SourceFile, node_config: NodeConfig) -> Self {
        Self {
            kind: NodeKind::Model,
            compiler: None,
            name,
            path,
            file: Arc::new(file),
            is_template: false,
            node_config,
            private_columns: Vec::new(),
            table: TableName { parts: Vec::new() },
            relation: JinjaRelation::default(),
            is_broken: false,
        }
    }

    pub fn reference(&self) -> Reference {
        if self.node_config.is_enabled() {
            Reference::To(self.relation.clone())
        } else {
            Reference::Disabled
        }
    }
}

/// What the second pass gives.
pub struct LoadedNodes {
    pub nodes: Vec<Node>,
    pub findings: Vec<Finding>,
    pub ephemerals: Ephemerals,
}

impl LoadedNodes {
    /// An ephemeral model is built, as a view, only so that it can be checked.
    pub fn drop_unchecked_ephemerals(&mut self, is_tested: impl Fn(&Node) -> bool) {
        self.nodes.retain(|node| {
            node.kind != NodeKind::Ephemeral || !node.body.checks.is_empty() || is_tested(node)
        });
    }
}

/// One rendering of a node, with its directives read.
struct Rendering {
    body: Body,
    settings: WriteSettings,
    effects: Effects,
}

impl Loader<'_> {
    pub fn in_project(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.config.root)
            .unwrap_or(path)
            .to_owned()
    }

    /// Reads a file and its `config()`, which overrides what it inherits.
    pub fn discover(
        &self,
        path: &Path,
        name: String,
        inherited: NodeConfig,
        problems: &mut Problems,
    ) -> Option<DiscoveredNode> {
        let file = problems.note(SourceFile::read(path))?;
        let is_template = self
            .templates
            .is_template(&file.text, self.parser.lexicon());
        let mut discovered = DiscoveredNode {
            is_template,
            ..DiscoveredNode::new(name, self.in_project(path), file, inherited)
        };
        if is_template {
            let scope = Scope {
                name: discovered.name.clone(),
                node_config: discovered.node_config.clone(),
                ..Scope::default()
            };
            let (rendered, effects) = self.templates.render(&discovered.file, scope);
            discovered
                .node_config
                .extend(effects.node_config(&discovered.file));
            discovered.is_broken =
                discovered.node_config.is_enabled() && problems.note(rendered).is_none();
        }
        Some(discovered)
    }

    /// Gives the node its table, and the relation that a `ref` to it renders as.
    pub fn name_table(
        &self,
        discovered: &mut DiscoveredNode,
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
        discovered.relation = self.templates.globals().relation(
            None,
            schema.as_ref().unwrap_or(&search_path.schema),
            &table,
        );
        discovered.relation.event_time = discovered.node_config.text("event_time");
        discovered.table = TableName {
            parts: schema.into_iter().chain([table]).collect(),
        };
        if discovered.node_config.is("materialized", "ephemeral") {
            discovered.kind = NodeKind::Ephemeral;
            discovered.table = view_for_checks(&discovered.name);
            discovered.relation.kind = RelationKind::Ephemeral;
            discovered.relation.sql = self
                .templates
                .globals()
                .identifier(&format!("__dbt__cte__{}", discovered.name));
        }
        discovered.relation.node_kind = Some(discovered.kind);
        discovered.relation.node = Some(search_path.full_name(&discovered.table));
        Ok(())
    }

    /// The second pass: renders each enabled node, reads its directives and inlines its CTEs.
    pub fn load(
        &self,
        all_discovered: Vec<DiscoveredNode>,
        names: &Arc<Names>,
        problems: &mut Problems,
    ) -> LoadedNodes {
        let mut findings = Vec::new();
        let mut ephemerals = Vec::new();
        let mut rendered = Vec::new();
        for discovered in all_discovered
            .iter()
            .filter(|discovered| discovered.node_config.is_enabled())
        {
            discovered
                .node_config
                .refuse_unsupported_in_model(&self.parser.search_path().database, problems);
            let Some((node, used)) = self.node(discovered, names, &mut findings, problems) else {
                continue;
            };
            if node.kind == NodeKind::Ephemeral {
                ephemerals.push(Ephemeral::new(
                    &node.name,
                    &discovered.relation,
                    &node.body,
                    &used[0],
                ));
            }
            rendered.push((node, used));
        }
        let ephemerals = Ephemerals::new(ephemerals);
        let mut nodes = Vec::new();
        for (mut node, used) in rendered {
            for (body, used) in node.bodies_mut().zip(used) {
                problems.note(ephemerals.inline(body, &used));
            }
            nodes.push(node);
        }
        LoadedNodes {
            nodes,
            findings,
            ephemerals,
        }
    }

    /// The node, and for each of its bodies the relations that it refers to.
    fn node(
        &self,
        discovered: &DiscoveredNode,
        names: &Arc<Names>,
        findings: &mut Vec<Finding>,
        problems: &mut Problems,
    ) -> Option<(Node, Vec<Vec<JinjaRelation>>)> {
        let known_problems = problems.0.len();
        let first = self.render(discovered, names, false, problems)?;
        let directive_places = first.settings.places.clone();
        let mut settings = first.settings;
        // A directive that could not be read would only be reported again, as a missing setting.
        if problems.0.len() > known_problems && settings.write().is_err() {
            settings = WriteSettings::default();
        }
        let is_keyless = problems.note(
            discovered
                .node_config
                .fill(&mut settings, self.default_kind),
        )?;
        let write = problems.note(settings.write())?;

        let mut used = vec![first.effects.used];
        let mut incremental_body = None;
        if write.kind.is_incremental() && first.effects.asked_if_incremental {
            let incremental = self.render(discovered, names, true, problems)?;
            for (name, place) in &incremental.settings.places {
                if directive_places.get(name) != Some(place) {
                    let message = format!("`{name}` cannot depend on `is_incremental()`");
                    problems.push(Problem::new(message).at(place.clone()));
                }
            }
            used.push(incremental.effects.used);
            incremental_body = Some(incremental.body);
        }

        let mut node = Node {
            kind: discovered.kind,
            compiler: discovered.compiler.clone(),
            name: discovered.name.clone(),
            table: discovered.table.clone(),
            path: discovered.path.clone(),
            write: write.clone(),
            tags: settings.tags.clone(),
            private_columns: discovered.private_columns.clone(),
            body: first.body,
            incremental_body,
            refusal: None,
        };
        for body in node.bodies_mut() {
            imply_key(&write, &mut body.checks);
            for check in &mut body.checks {
                check.rule.versions = write.snapshot.as_ref().map(Snapshot::versions);
            }
        }
        for body in node.bodies() {
            quarantine::refuse_misuse(&body.checks, node.is_view(), problems);
        }
        if let Some(place) = settings
            .places
            .get("quarantine_limit")
            .filter(|_| !node.has_quarantine_rules())
        {
            let problem = Problem::new(
                "`quarantine_limit` does nothing for a model with no `@quarantine` rule",
            );
            problems.push(problem.help("remove it").at(place.clone()));
        }
        for check in node.checks_mut() {
            check.notes.inherit_privacy(&settings.tags);
        }
        if is_keyless {
            let finding = self.keyless_finding(discovered, &node);
            node.refusal = finding.refusal();
            findings.push(finding);
        }
        Some((node, used))
    }

    fn keyless_finding(&self, discovered: &DiscoveredNode, node: &Node) -> Finding {
        let query = node
            .body_when(true)
            .query()
            .replace(&discovered.relation.sql, keyless::THIS);
        let place = discovered.node_config.place("materialized");
        Finding::of_keyless(&node.name, Some(&query), self.parser.lexicon(), place)
    }

    fn render(
        &self,
        discovered: &DiscoveredNode,
        names: &Arc<Names>,
        is_incremental: bool,
        problems: &mut Problems,
    ) -> Option<Rendering> {
        if discovered.is_broken {
            return None;
        }
        let (file, effects) = if discovered.is_template {
            problems.note(template::refuse_hidden_directive(&discovered.file));
            let scope = Scope {
                name: discovered.name.clone(),
                names: Some(Arc::clone(names)),
                this: Some(discovered.relation.clone()),
                node_config: discovered.node_config.clone(),
                is_incremental,
            };
            let (rendered, effects) = self.templates.render(&discovered.file, scope);
            (problems.note(rendered)?, effects)
        } else {
            (SourceFile::clone(&discovered.file), Effects::default())
        };
        let mut settings = WriteSettings::default();
        let lexicon = self.parser.lexicon();
        let reader = annotations::Reader {
            file: &file,
            customs: &self.macros.customs,
            lexicon,
        };
        let checks = reader.read(&mut settings, problems);
        Some(Rendering {
            body: problems.note(Body::new(file, checks, lexicon))?,
            settings,
            effects,
        })
    }
}

/// The key of a merge or a snapshot is a primary key, whether or not the model says so.
fn imply_key(write: &Write, checks: &mut Vec<Declared>) {
    if !write.kind.updates_by_key() {
        return;
    }
    let rule = Rule::primary_key(write.key.clone());
    let is_key = |check: &&mut Declared| {
        check.stage == Stage::Constraint && check.rule.text.eq_ignore_ascii_case(&rule.text)
    };
    match checks.iter_mut().find(is_key) {
        Some(written) => written.is_merge_key = true,
        None => {
            let implied = Declared::new(rule, Stage::Constraint, write.key_place.clone());
            checks.insert(
                0,
                Declared {
                    is_merge_key: true,
                    ..implied
                },
            );
        }
    }
}
