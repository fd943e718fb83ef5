//! The second pass: renders each enabled node, and inlines its ephemeral models.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use rowgate_constraints::Rule;
use rowgate_constraints::problem::{Problem, Problems};

use super::discover::{DiscoveredNode, Loader};
use crate::ephemeral::{Ephemeral, Ephemerals, LateBody};
use crate::keyless::{self, Finding};
use crate::late_template::LateTemplate;
use crate::snapshot::Snapshot;
use crate::template::{Effects, Names};
use crate::write::{Write, WriteSettings};
use crate::{Declared, Node, NodeKind, Stage, quarantine, template_hook};

/// What the second pass gives.
#[derive(Default)]
pub struct LoadedNodes {
    pub nodes: Vec<Node>,
    pub findings: Vec<Finding>,
    pub ephemerals: Arc<Ephemerals>,
    /// What each node and its hooks refer to, by the node's id.
    pub effects: HashMap<String, Effects>,
    /// As [`crate::Project::node_errors`].
    pub node_errors: Problems,
}

impl LoadedNodes {
    /// An ephemeral model is built, as a view, only so that it can be checked.
    pub fn drop_unchecked_ephemerals(&mut self, is_tested: impl Fn(&Node) -> bool) {
        self.nodes.retain(|node| {
            node.kind != NodeKind::Ephemeral || !node.body.checks.is_empty() || is_tested(node)
        });
    }
}

impl Loader<'_> {
    pub fn load<'d>(
        &self,
        all_discovered: impl IntoIterator<Item = &'d DiscoveredNode>,
        names: &Arc<Names>,
        problems: &mut Problems,
    ) -> LoadedNodes {
        let mut loaded = LoadedNodes::default();
        let mut ephemerals = Vec::new();
        let mut rendered = Vec::new();
        for discovered in all_discovered {
            if !discovered.node_config.is_enabled() {
                continue;
            }
            let Some((node, template)) = self.node(discovered, names, &mut loaded, problems) else {
                continue;
            };
            if node.kind == NodeKind::Ephemeral {
                ephemerals.push(Ephemeral {
                    name: node.name.clone(),
                    relation: discovered.relation.clone(),
                    body: node.body.clone(),
                    template: node.body.is_provisional.then(|| Arc::clone(&template)),
                    used: template.used.clone(),
                });
            }
            rendered.push((node, template));
        }
        loaded.ephemerals = Arc::new(Ephemerals::new(ephemerals));
        for (mut node, template) in rendered {
            for body in node.bodies_mut() {
                problems.note(loaded.ephemerals.inline(body, &template.used, None));
                if body.is_provisional {
                    self.add_tables_in_text(body, &[]);
                }
            }
            if node.bodies().any(|body| body.is_provisional) {
                let ephemerals = Arc::clone(&loaded.ephemerals);
                node.compiler = Some(Arc::new(LateBody {
                    template,
                    ephemerals,
                }));
            }
            loaded.nodes.push(node);
        }
        loaded
    }

    /// The node, and what would render it again when it runs.
    fn node(
        &self,
        discovered: &DiscoveredNode,
        names: &Arc<Names>,
        loaded: &mut LoadedNodes,
        problems: &mut Problems,
    ) -> Option<(Node, Arc<LateTemplate>)> {
        let known_problems = problems.0.len();
        let mut scope = discovered.scope_with(names);
        let first = self.render(discovered, &scope, problems)?;
        let directive_places = first.settings.places.clone();
        let mut settings = first.settings;
        // A directive that could not be read would only be reported again, as a missing setting.
        if problems.0.len() > known_problems && settings.write().is_err() {
            settings = WriteSettings::default();
        }
        settings.snapshot = discovered.snapshot.clone().unwrap_or(settings.snapshot);
        let is_keyless = problems.note(
            discovered
                .node_config
                .fill(&mut settings, self.default_kind),
        )?;
        let write = problems.note(settings.write())?;
        let (name, table) = (discovered.name.clone(), discovered.table.clone());
        let mut node = Node {
            path: discovered.path.clone(),
            tags: settings.tags.clone(),
            private_columns: discovered.private_columns.clone(),
            labels: discovered.labels.clone(),
            unsupported: discovered.unsupported.clone(),
            ..Node::new(discovered.kind, name, table, write, first.body)
        };

        let mut effects = first.effects;
        let mut directives = [first.directives.clone(), first.directives];
        let mut error = first.error;
        if node.write.kind.is_incremental() && effects.asked_if_incremental {
            scope.is_incremental = true;
            let incremental = self.render(discovered, &scope, problems)?;
            for (name, place) in &incremental.settings.places {
                if directive_places.get(name) != Some(place) {
                    let message = format!("`{name}` cannot depend on `is_incremental()`");
                    problems.push(Problem::new(message).at(place.clone()));
                }
            }
            effects.add(incremental.effects);
            directives[1] = incremental.directives;
            error = error.or(incremental.error);
            node.incremental_body = Some(incremental.body);
        }
        loaded
            .node_errors
            .0
            .extend(error.filter(|_| node.unsupported.is_empty()));
        self.complete_checks(&mut node, &settings, problems);
        if is_keyless {
            let finding = self.keyless_finding(discovered, &node);
            node.refusal = finding.refusal();
            loaded.findings.push(finding);
        }

        let template = LateTemplate {
            templates: Arc::clone(self.templates),
            file: Arc::clone(&discovered.file),
            scope,
            customs: self.macros.customs.clone(),
            used: effects.used.clone(),
            directives,
            rendered: OnceLock::new(),
        };
        self.add_hooks(&mut node, &template, &mut effects);
        loaded.effects.insert(node.labels.id.clone(), effects);
        Some((node, Arc::new(template)))
    }

    /// The node also waits for what its hooks refer to. An ephemeral model has no write, and so no
    /// hooks.
    fn add_hooks(&self, node: &mut Node, template: &LateTemplate, effects: &mut Effects) {
        if !node.is_published() {
            return;
        }
        let scope = &template.scope;
        let (hooks, of_hooks) = template_hook::of_node(self.templates, &scope.node_config, scope);
        node.hooks = hooks;
        let tables = of_hooks
            .used
            .iter()
            .filter_map(|relation| relation.node.clone());
        node.body.named.extend(tables);
        effects.add(of_hooks);
    }

    fn complete_checks(&self, node: &mut Node, settings: &WriteSettings, problems: &mut Problems) {
        let write = node.write.clone();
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
    }

    fn keyless_finding(&self, discovered: &DiscoveredNode, node: &Node) -> Finding {
        let query = node
            .body_when(true)
            .query()
            .replace(&discovered.relation.sql, keyless::THIS);
        let place = discovered.node_config.place("materialized");
        Finding::of_keyless(&node.name, Some(&query), self.parser.lexicon(), place)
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
