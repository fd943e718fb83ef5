//! `graph`, which shows templates the whole project, and the parts of it that no run builds.

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::{Value, context};
use rowgate_constraints::Parser;
use rowgate_constraints::problem::Problems;
use rowgate_project::template::{Effects, JinjaRelation, Names, Scope};
use rowgate_project::values::pairs;
use rowgate_project::{Labels, Landmark, NodeKind, Project};

use crate::contents::Contents;
use crate::data_tests::Test;
use crate::model::Model;
use crate::properties::Properties;
use crate::reader::Reader;
use crate::resource::Resource;
use crate::yaml::Yaml;

/// The keys of `graph` besides `nodes`, each with the `resource_type` of its entries.
const SECTIONS: [(&str, &str); 6] = [
    ("sources", "source"),
    ("exposures", "exposure"),
    ("metrics", "metric"),
    ("groups", "group"),
    ("semantic_models", "semantic_model"),
    ("saved_queries", "saved_query"),
];

/// An exposure, a metric or the like, which only describes the project.
struct Description {
    resource: Resource,
    used: Vec<JinjaRelation>,
}

impl Reader<'_> {
    fn descriptions(&self, properties: &Properties, names: &Arc<Names>) -> Vec<Description> {
        let scope = Scope {
            names: Some(Arc::clone(names)),
            ..self.scope()
        };
        // These change no table and no verdict, so their mistakes are left to dbt.
        let unreported = &mut Problems::default();
        let mut all = Vec::new();
        for (section, kind) in &SECTIONS[1..] {
            for described in properties.under(std::slice::from_ref(section)) {
                let yaml = &described.yaml;
                let mut node_config = self.inherited(section, &described.parts(), unreported);
                node_config.extend(yaml.node_config(
                    &["meta", "tags"],
                    self.in_properties,
                    unreported,
                ));
                if !node_config.is_enabled() {
                    continue;
                }
                let mut effects = Effects::default();
                let calls = yaml.get("depends_on").or(yaml.get("model"));
                for call in calls.into_iter().flat_map(Yaml::members) {
                    effects.add(call.evaluate(self.loader.templates, scope.clone()).1);
                }
                let mut as_written = pairs(&yaml.value());
                as_written.retain(|(key, _)| key.as_str() != Some("depends_on"));
                let resource =
                    Resource::new(kind, self.package, &described.parts(), &described.path)
                        .with(&Value::from_pairs(as_written))
                        .with_properties(yaml, self.docs)
                        .with_config(&node_config, &context! {});
                resource.set_dependencies(&effects, &self.package.name);
                all.push(Description {
                    resource,
                    used: effects.used,
                });
            }
        }
        all
    }
}

/// Gives templates their `graph`, and selectors the parts of it that are no nodes.
pub fn describe(
    project: &mut Project,
    packages: &[Contents],
    tests: &[Test],
    effects: &HashMap<String, Effects>,
    names: &Arc<Names>,
) {
    let loader = packages[0].reader.loader;
    let descriptions = Vec::from_iter(
        packages
            .iter()
            .flat_map(|package| package.reader.descriptions(package.properties, names)),
    );
    let mut resources = Vec::new();
    let mut landmarks = Vec::new();
    let mut add = |labels, own, used: &[_]| {
        landmarks.push(landmark(labels, own, used, project, loader.parser))
    };
    for Model { node, resource, .. } in packages.iter().flat_map(|package| &package.models) {
        let Some(effects) = effects
            .get(&node.labels.id)
            .filter(|_| node.node_config.is_enabled())
        else {
            continue;
        };
        resources.push(resource);
        if node.kind == NodeKind::Ephemeral {
            add(node.labels.clone(), Some(&node.relation), &effects.used);
        }
    }
    for source in packages
        .iter()
        .flat_map(|package| &package.sources)
        .filter(|source| source.relation.is_some())
    {
        source.resource.set_dependencies(&Effects::default(), "");
        resources.push(&source.resource);
        add(source.labels(), source.relation.as_ref(), &[]);
    }
    for description in &descriptions {
        resources.push(&description.resource);
        if description.resource.text("resource_type") == "exposure" {
            let mut labels = description.resource.labels();
            labels.add("exposure", description.resource.text("name"));
            add(labels, None, &description.used);
        }
    }
    resources.extend(tests.iter().filter_map(|test| test.resource.as_ref()));
    loader
        .templates
        .globals()
        .graph
        .get_or_init(|| value(resources.into_iter()));
    project.landmarks = landmarks;
}

fn value<'a>(resources: impl Iterator<Item = &'a Resource>) -> Value {
    let mut entries = vec![Vec::new(); SECTIONS.len() + 1];
    for resource in resources {
        let kind = resource.text("resource_type");
        let section = SECTIONS
            .iter()
            .position(|(_, own)| *own == kind)
            .unwrap_or(SECTIONS.len());
        entries[section].push((resource.text("unique_id"), resource.value()));
    }
    let keys = SECTIONS.iter().map(|(key, _)| *key).chain(["nodes"]);
    Value::from_pairs(keys.zip(entries.into_iter().map(Value::from_pairs)))
}

/// What selectors can start from. `own` is the relation by which nodes read it, and `used` are those
/// that it reads.
fn landmark(
    labels: Labels,
    own: Option<&JinjaRelation>,
    used: &[JinjaRelation],
    project: &Project,
    parser: &dyn Parser,
) -> Landmark {
    let own = own.and_then(|relation| relation.node.as_ref());
    let reads_it = |node: &usize| {
        own.is_some_and(|own| {
            project.nodes[*node]
                .bodies()
                .any(|body| body.named.contains(own))
        })
    };
    Landmark {
        labels,
        parents: used
            .iter()
            .filter_map(|relation| project.graph.find(relation.node.as_ref()?, parser))
            .collect(),
        children: (0..project.nodes.len()).filter(reads_it).collect(),
    }
}
