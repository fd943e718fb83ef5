//! A dbt project's sources: tables and files that others write.

use minijinja::context;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{JinjaRelation, RelationKind};
use rowgate_project::values::pairs;
use rowgate_project::{Labels, NodeKind, view_for_checks};

use crate::external_location::external_location;
use crate::package::PackageFile;
use crate::properties::{Properties, ResourceProperties, name_place};
use crate::reader::Reader;
use crate::resource::Resource;
use crate::setup::quotes;
use crate::yaml::Yaml;

/// One table of a dbt source.
pub struct SourceTable {
    /// Its name is `source.table`.
    pub described: ResourceProperties,
    pub resource: Resource,
    /// Absent if it is disabled.
    pub relation: Option<JinjaRelation>,
    /// The tags that its tests inherit.
    pub tags: Vec<String>,
    /// Why nothing that reads it can be built.
    pub unsupported: Option<Problem>,
}

impl SourceTable {
    pub fn labels(&self) -> Labels {
        let mut labels = self.resource.labels();
        // Only `source:` selects it by name.
        labels.fqn.clear();
        labels.properties.retain(|(method, _)| method != "name");
        let (package, table) = (self.resource.text("package_name"), &self.described.name);
        for name in [
            self.resource.text("source_name"),
            table.clone(),
            format!("{package}.{table}"),
        ] {
            labels.add("source", name);
        }
        labels
    }
}

impl Reader<'_> {
    pub fn sources(
        &self,
        properties: &Properties,
        warnings: &mut Vec<Problem>,
        problems: &mut Problems,
    ) -> Vec<SourceTable> {
        let mut all = Vec::new();
        for source in properties.under(&["sources"]) {
            let yaml = &source.yaml;
            yaml.refuse_near_misses(&["tables", "schema", "database"], problems);
            if let Some(overrides) = yaml.get("overrides") {
                problems.push(overrides.problem("a source's `overrides` is not supported"));
            }
            let file = PackageFile {
                path: source.path.clone(),
                parts: source.parts(),
            };
            let tables = self.listed(yaml, "tables", &file, problems);
            let levels = [source].into_iter().chain(&tables);
            if let Some(freshness) = levels.filter_map(|level| freshness(&level.yaml)).next()
                && !self.package.is_installed
            {
                let notice = freshness.problem(format!(
                    "the `freshness` of the source `{}` is not checked, as in `dbt build`",
                    source.name
                ));
                warnings.push(notice.help("a `dbt_utils.recency` test makes it a gate"));
            }
            all.extend(
                tables
                    .into_iter()
                    .map(|table| self.source(source, table, problems)),
            );
        }
        all
    }

    fn source(
        &self,
        source: &ResourceProperties,
        table: ResourceProperties,
        problems: &mut Problems,
    ) -> SourceTable {
        let parts = [source.parts(), vec![table.name.clone()]].concat();
        let mut node_config = self.inherited("sources", &parts, problems);
        for yaml in [&source.yaml, &table.yaml] {
            node_config.extend(yaml.node_config(&["meta", "tags"], self.in_properties, problems));
        }
        node_config.extend(self.imposed("sources", &parts, problems));
        node_config.refuse_bad_flags(problems);

        let name = format!("{}.{}", source.name, table.name);
        let mut relation = self.source_relation(source, &table, problems);
        relation.id = format!("source.{}.{name}", self.package.name);
        relation.event_time = node_config.text("event_time");
        relation.node_kind = Some(NodeKind::Source);
        let view = view_for_checks(&source_node_name(&name));
        relation.node = Some(self.loader.parser.search_path().full_name(&view));
        let mut unsupported = self.setup.refusal_of_database(&relation.database);
        match external_location(&table.name, &relation, &node_config) {
            Ok(Some(sql)) => {
                relation.sql = sql;
                relation.kind = RelationKind::External;
            }
            Ok(None) => {}
            Err(problem) => unsupported = Some(problem),
        }
        SourceTable {
            resource: self.source_resource(source, &table, &relation, &node_config),
            unsupported: unsupported.map(|problem| problem.at(name_place(&table.yaml))),
            relation: node_config.is_enabled().then_some(relation),
            tags: node_config.texts("tags"),
            described: ResourceProperties { name, ..table },
        }
    }

    fn source_relation(
        &self,
        source: &ResourceProperties,
        table: &ResourceProperties,
        problems: &mut Problems,
    ) -> JinjaRelation {
        let mut text = |owner: &ResourceProperties, key: &str| {
            owner.yaml.text(key, self.in_properties, problems)
        };
        let database = text(source, "database").or(self.setup.target.database.clone());
        let schema = text(source, "schema").unwrap_or(source.name.clone());
        let identifier = text(table, "identifier").unwrap_or(table.name.clone());
        // The project's own `quoting` does not reach its sources.
        let of_source = quotes(source.yaml.get("quoting"), [true; 3]);
        JinjaRelation {
            quotes: quotes(table.yaml.get("quoting"), of_source),
            ..self
                .loader
                .templates
                .globals()
                .relation(database.as_deref(), &schema, &identifier)
        }
        .respelt()
    }

    fn source_resource(
        &self,
        source: &ResourceProperties,
        table: &ResourceProperties,
        relation: &JinjaRelation,
        node_config: &NodeConfig,
    ) -> Resource {
        let setting = |key: &str| {
            let own = |yaml: &Yaml| {
                yaml.get("config")
                    .and_then(|config| config.get(key))
                    .or(yaml.get(key))
                    .map(Yaml::value)
            };
            own(&table.yaml).or(own(&source.yaml))
        };
        let limit = |name: &str| {
            let given = setting("freshness")
                .and_then(|all| all.get_attr(name).ok())
                .unwrap_or_default();
            minijinja::Value::from_pairs(
                [
                    pairs(&context! { count => (), period => () }),
                    pairs(&given),
                ]
                .concat(),
            )
        };
        let freshness = context! { warn_after => limit("warn_after"), error_after => limit("error_after"), filter => () };
        let parts = [source.parts(), vec![table.name.clone()]].concat();
        let resource = Resource::new("source", self.package, &parts, &table.path)
            .with_properties(&table.yaml, self.docs)
            .with_config(node_config, &context! { freshness => freshness.clone() });
        resource.with(&context! {
            unique_id => &relation.id,
            source_name => &source.name,
            source_description => self.docs.description(&source.yaml),
            source_meta => source.yaml.get("meta").map_or(context! {}, Yaml::value),
            loader => source.yaml.raw_text("loader").unwrap_or_default(),
            loaded_at_field => setting("loaded_at_field"),
            external => table.yaml.get("external").map(Yaml::value),
            database => &relation.database,
            schema => &relation.schema,
            identifier => &relation.identifier,
            relation_name => &relation.sql,
            freshness,
        })
    }
}

fn freshness(yaml: &Yaml) -> Option<&Yaml> {
    let in_config = yaml
        .get("config")
        .and_then(|config| config.get("freshness"));
    in_config.or(yaml.get("freshness"))
}

/// The name of the node through which the source table `source.table` is tested.
pub fn source_node_name(table: &str) -> String {
    format!("source:{table}")
}
