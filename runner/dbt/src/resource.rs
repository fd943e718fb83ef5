//! A node as templates see it: the value of `model`, and an entry of `graph`.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use minijinja::context;
use minijinja::value::{Enumerator, Object, Value};
use rowgate_project::Labels;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Effects, JinjaRelation, known_at_run_time};
use rowgate_project::template_hook;
use rowgate_project::values::{members, pairs, texts};

use crate::docs::Docs;
use crate::package::Package;
use crate::yaml::Yaml;

#[derive(Debug, Clone)]
pub struct Resource {
    fields: Vec<(String, Value)>,
    /// Known once the whole project is read. All copies of a resource share it.
    depends_on: Arc<OnceLock<Value>>,
}

impl Resource {
    /// `parts` are the folders below that of its kind, and then its name.
    pub fn new(kind: &str, package: &Package, parts: &[String], file: &Path) -> Self {
        let name = parts.last().map_or("", String::as_str);
        let original_path = package.in_package(file);
        let fields = context! {
            name,
            resource_type => kind,
            package_name => &package.name,
            unique_id => format!("{kind}.{}.{name}", package.name),
            fqn => std::iter::once(&package.name).chain(parts).collect::<Value>(),
            path => original_path.iter().skip(1).collect::<std::path::PathBuf>().display().to_string(),
            original_file_path => original_path.display().to_string(),
            description => "",
            columns => context! {},
        };
        let empty = Self {
            fields: Vec::new(),
            depends_on: Arc::default(),
        };
        empty.with(&fields)
    }

    /// A copy with dependencies of its own.
    pub fn unlinked(&self) -> Self {
        Self {
            fields: self.fields.clone(),
            depends_on: Arc::default(),
        }
    }

    /// With the entries of this map as further or changed fields.
    pub fn with(mut self, fields: &Value) -> Self {
        for (name, value) in pairs(fields) {
            let name = name.to_string();
            match self.fields.iter_mut().find(|(known, _)| *known == name) {
                Some((_, old)) => *old = value,
                None => self.fields.push((name, value)),
            }
        }
        self
    }

    /// With these settings, over the `defaults` that dbt has for its kind.
    pub fn with_config(self, node_config: &NodeConfig, defaults: &Value) -> Self {
        let common = context! {
            enabled => true, alias => (), schema => (), database => (), group => (),
            tags => Vec::<Value>::new(), meta => context! {},
        };
        let mut settings = [pairs(&common), pairs(defaults)].concat();
        for (name, value) in node_config.entries() {
            let entry = match name {
                "pre_hook" | "post_hook" => (name.replace('_', "-").into(), hook_list(value)),
                "contract" => {
                    let default = defaults.get_attr(name).unwrap_or_default();
                    (
                        name.into(),
                        Value::from_pairs([pairs(&default), pairs(value)].concat()),
                    )
                }
                _ => (name.into(), value.clone()),
            };
            settings.push(entry);
        }
        let config = Value::from_pairs(settings);
        let mut lifted = vec![("config", config.clone())];
        for name in ["tags", "meta", "group", "access", "contract", "docs"] {
            let value = config.get_attr(name).unwrap_or_default();
            lifted.extend((!value.is_undefined()).then_some((name, value)));
        }
        self.with(&Value::from_pairs(lifted))
    }

    /// With what a YAML file says of it and of its columns.
    pub fn with_properties(self, described: &Yaml, docs: &Docs) -> Self {
        let listed = described.members_of("columns");
        let columns = listed.iter().filter_map(|column| {
            let own = |key: &str| column.get(key).map(Yaml::value);
            let setting = |key: &str| {
                column
                    .get("config")
                    .and_then(|config| config.get(key))
                    .map(Yaml::value)
                    .or(own(key))
            };
            let name = own("name")?.to_string();
            let fields = context! {
                name => &name,
                description => docs.description(column),
                data_type => own("data_type"),
                quote => own("quote"),
                constraints => own("constraints").unwrap_or(Vec::<Value>::new().into()),
                meta => setting("meta").unwrap_or(context! {}),
                tags => setting("tags").map(|tags| texts(&tags)).unwrap_or_default(),
                config => context! {
                    meta => setting("meta").unwrap_or(context! {}),
                    tags => setting("tags").map(|tags| texts(&tags)).unwrap_or_default(),
                },
            };
            Some((name, fields))
        });
        self.with(&context! {
            description => docs.description(described),
            columns => Value::from_pairs(columns),
            constraints => described.get("constraints").map_or(Vec::<Value>::new().into(), Yaml::value),
        })
    }

    pub fn with_relation(self, relation: &JinjaRelation, alias: &str) -> Self {
        self.with(&context! {
            database => &relation.database,
            schema => &relation.schema,
            alias,
            relation_name => &relation.sql,
        })
    }

    /// `project` is the package of the macros whose keys name none.
    pub fn set_dependencies(&self, effects: &Effects, project: &str) {
        let id = |key: &String| match key.contains('.') {
            true => format!("macro.{key}"),
            false => format!("macro.{project}.{key}"),
        };
        // dbt looks up a node's sources before its `ref`s.
        let mut nodes: Vec<String> = effects
            .used
            .iter()
            .map(|relation| relation.id.clone())
            .collect();
        nodes.sort_by_key(|id| !id.starts_with("source."));
        let macros: Value = effects.direct_macros.iter().map(id).collect();
        self.depends_on.get_or_init(|| context! { macros, nodes });
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.fields.iter().find(|(own, _)| own == name)?;
        Some(value)
    }

    pub fn text(&self, name: &str) -> String {
        self.get(name).map(Value::to_string).unwrap_or_default()
    }

    pub fn value(&self) -> Value {
        Value::from_object(self.clone())
    }

    /// What dbt's selectors know it by.
    pub fn labels(&self) -> Labels {
        let mut labels = Labels {
            id: self.text("unique_id"),
            fqn: self.get("fqn").map(texts).unwrap_or_default(),
            properties: Vec::new(),
        };
        let methods = [
            ("name", "name"),
            ("resource_type", "resource_type"),
            ("package", "package_name"),
            ("path", "original_file_path"),
            ("tag", "tags"),
            ("group", "group"),
            ("access", "access"),
        ];
        for (method, field) in methods {
            for value in self.get(field).map(texts).unwrap_or_default() {
                labels.add(method, value);
            }
        }
        let path = self.text("original_file_path");
        let path = Path::new(&path);
        for name in [path.file_name(), path.file_stem()].into_iter().flatten() {
            labels.add("file", name.display());
        }
        add_settings(
            &mut labels,
            "config",
            &self.get("config").cloned().unwrap_or_default(),
        );
        labels
    }
}

/// Adds `config.materialized`, `config.meta.owner` and the like.
fn add_settings(labels: &mut Labels, method: &str, settings: &Value) {
    for (name, value) in pairs(settings).iter().filter(|(_, value)| !value.is_none()) {
        let method = format!("{method}.{name}");
        match value.kind() {
            minijinja::value::ValueKind::Map => add_settings(labels, &method, value),
            _ => members(value)
                .iter()
                .for_each(|member| labels.add(&method, member)),
        }
    }
}

fn hook_list(hooks: &Value) -> Value {
    let hooks = members(hooks);
    let hooks = hooks.iter().map(template_hook::read);
    hooks
        .map(|(sql, transaction)| context! { sql, transaction, index => () })
        .collect()
}

impl Object for Resource {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            "depends_on" => Some(
                self.depends_on
                    .get()
                    .cloned()
                    .unwrap_or_else(known_at_run_time),
            ),
            name => self.get(name).cloned(),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = self.fields.iter().map(|(name, _)| name.as_str());
        let known = self.depends_on.get().map(|_| "depends_on");
        Enumerator::Values(names.chain(known).map(Value::from).collect())
    }
}
