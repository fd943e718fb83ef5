//! A generic test as a YAML file lists it: which test it is, its settings and its arguments.

use std::collections::BTreeMap;

use minijinja::value::ValueKind;
use minijinja::{Value, context};
use rowgate_constraints::problem::{Place, Problems, Result};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::python::text;
use rowgate_project::template::{JinjaRelation, Templates};
use rowgate_project::values::pairs;

use super::query::{COLUMN, MacroCall};
use crate::docs::Docs;
use crate::properties::ResourceProperties;
use crate::resource::Resource;
use crate::sources::SourceTable;
use crate::yaml::Yaml;

pub const SETTINGS: [&str; 14] = [
    "severity",
    "where",
    "limit",
    "warn_if",
    "error_if",
    "fail_calc",
    "enabled",
    "tags",
    "meta",
    "store_failures",
    "store_failures_as",
    "database",
    "schema",
    "alias",
];
const OTHER_KEYS: [&str; 5] = ["config", "arguments", "name", "test_name", "description"];
/// From this length on, dbt shortens a test's name where it names a table.
const LONG_NAME: usize = 64;

/// The model, seed or source table that tests are listed under.
pub struct TestedResource<'a> {
    pub described: &'a ResourceProperties,
    pub source: Option<&'a SourceTable>,
    pub relation: &'a JinjaRelation,
    /// In lower case.
    pub private_columns: Vec<String>,
}

pub struct GenericTest<'a> {
    /// Which test it is, such as `unique` or `dbt_utils.recency`.
    pub kind: String,
    pub yaml: &'a Yaml,
    pub place: Place,
    column: Option<&'a Yaml>,
    arguments: BTreeMap<&'a str, &'a Yaml>,
    quotes_column: bool,
}

impl<'a> GenericTest<'a> {
    pub fn read(yaml: &'a Yaml, column: Option<&'a Yaml>) -> Result<Self> {
        let (kind, yaml) = kind_of(yaml)?;
        let nested = yaml.get("arguments");
        // As in dbt, the column overrides what stands beside `arguments`, but not what stands under
        // it.
        let mut arguments: BTreeMap<&str, &Yaml> = yaml.entries().collect();
        if let Some(column) = column {
            let name = column
                .get("name")
                .ok_or_else(|| column.problem("a column needs a `name`"))?;
            arguments.insert(COLUMN, name);
        }
        if let Some(nested) = nested {
            arguments.extend(nested.entries());
        }
        arguments.retain(|key, _| !SETTINGS.contains(key) && !OTHER_KEYS.contains(key));
        let quotes_column = column
            .and_then(|column| column.get("quote"))
            .is_some_and(Yaml::is_set)
            && nested.is_none_or(|nested| nested.get(COLUMN).is_none());
        let place = yaml.get("test_name").unwrap_or(yaml).place();
        Ok(Self {
            kind,
            yaml,
            place,
            column,
            arguments,
            quotes_column,
        })
    }

    /// Its arguments as written, in order of name.
    fn written_arguments(&self) -> impl Iterator<Item = (&str, Value)> {
        self.arguments
            .iter()
            .map(|(&name, yaml)| match yaml.value() {
                column if name == COLUMN && self.quotes_column => {
                    (name, format!("\"{column}\"").into())
                }
                value => (name, value),
            })
    }

    pub fn column_name(&self) -> Option<String> {
        let (_, column) = self.written_arguments().find(|(name, _)| *name == COLUMN)?;
        Some(column.to_string())
    }

    /// The package that it names, and its name in there.
    fn kind_parts(&self) -> (Option<&str>, &str) {
        match self.kind.split_once('.') {
            Some((package, name)) => (Some(package), name),
            None => (None, &self.kind),
        }
    }

    /// The name that dbt makes up for it, by which `dbt_project.yml` may configure it, and the form of
    /// that name which fits a table.
    pub fn dbt_names(&self, owner: &TestedResource) -> (String, String) {
        let words = self
            .written_arguments()
            .flat_map(|(_, value)| match value.kind() {
                ValueKind::Map => pairs(&value).into_iter().map(|(_, value)| value).collect(),
                ValueKind::Seq => value.try_iter().into_iter().flatten().collect(),
                _ => vec![value],
            });
        let words: Vec<String> = words
            .map(|word| without_punctuation(&text::str(&word)))
            .collect();
        let (package, kind) = self.kind_parts();
        let version = owner
            .described
            .version
            .as_ref()
            .map(|version| format!("v{}", version.number));
        let name = owner.described.name.replace('.', "_");
        let start = [
            package,
            owner.source.map(|_| "source"),
            Some(kind),
            Some(&name),
            version.as_deref(),
        ];
        let start = Vec::from_iter(start.into_iter().flatten()).join("_");
        let full = format!("{start}_{}", words.join("__"));
        if full.len() < LONG_NAME {
            return (full.clone(), full);
        }
        let short = format!(
            "{}_{:x}",
            String::from_iter(start.chars().take(30)),
            md5::compute(&full)
        );
        (full, short)
    }

    /// Adds what dbt's `graph` says of a generic test.
    pub fn describe(&self, resource: Resource, owner: &TestedResource, docs: &Docs) -> Resource {
        let name = &owner.described.name;
        let target = match (owner.source, &owner.described.version) {
            (Some(_), _) => format!("source('{}')", name.replacen('.', "', '", 1)),
            (None, Some(version)) => format!("ref('{name}', version='{}')", version.number),
            (None, None) => format!("ref('{name}')"),
        };
        let model = (
            "model",
            format!("{{{{ get_where_subquery({target}) }}}}").into(),
        );
        let (namespace, kind) = self.kind_parts();
        let test_metadata = context! {
            name => kind,
            kwargs => Value::from_pairs(self.written_arguments().chain([model])),
            namespace,
        };
        let hash = md5::compute(format!(
            "{}{:?}",
            resource.text("name"),
            hashable(&test_metadata)
        ));
        let unique_id = format!(
            "{}.{}",
            resource.text("unique_id"),
            &format!("{hash:x}")[22..]
        );
        resource.with(&context! {
            unique_id,
            test_metadata,
            description => docs.description(self.yaml),
            column_name => self.column_name(),
            attached_node => owner.source.is_none().then_some(&owner.relation.id),
            raw_code => "",
        })
    }

    pub fn call(&self, key: String, owner: &TestedResource) -> MacroCall {
        MacroCall {
            key,
            arguments: self
                .arguments
                .iter()
                .map(|(&name, &yaml)| (name.to_owned(), yaml.clone()))
                .collect(),
            quotes_column: self.quotes_column,
            subject: owner.relation.clone(),
            place: self.place.clone(),
        }
    }

    /// Its own settings, and its column's tags.
    pub fn node_config(&self, templates: &Templates, problems: &mut Problems) -> NodeConfig {
        let mut node_config = NodeConfig::default();
        if let Some(column) = self.column {
            node_config.set(
                "tags",
                column
                    .node_config(&["tags"], templates, problems)
                    .texts("tags")
                    .into(),
                self.place.clone(),
            );
        }
        for part in [self.yaml].into_iter().chain(self.yaml.get("arguments")) {
            node_config.extend(part.node_config(&SETTINGS, templates, problems));
        }
        node_config
    }
}

/// Each run of other characters than those of a name becomes one `_`.
fn without_punctuation(word: &str) -> String {
    let is_kept = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let runs = word
        .as_bytes()
        .chunk_by(|one, next| is_kept(one) == is_kept(next));
    runs.map(|run| {
        if is_kept(&run[0]) {
            String::from_utf8_lossy(run)
        } else {
            "_".into()
        }
    })
    .collect()
}

/// The form in which dbt hashes a test's arguments: keys in order, and every value as text.
fn hashable(value: &Value) -> Value {
    match value.kind() {
        ValueKind::Map => {
            let mut entries = pairs(value);
            entries.sort();
            Value::from_pairs(
                entries
                    .iter()
                    .map(|(key, value)| (key.clone(), hashable(value))),
            )
        }
        ValueKind::Seq => value
            .try_iter()
            .into_iter()
            .flatten()
            .map(|item| hashable(&item))
            .collect(),
        _ => text::str(value).into(),
    }
}

/// Which test it is, and the map that holds its arguments.
fn kind_of(item: &Yaml) -> Result<(String, &Yaml)> {
    if let Some(name) = item.get("test_name") {
        return Ok((name.value().to_string(), item));
    }
    if let [(kind, arguments)] = Vec::from_iter(item.entries())[..]
        && (arguments.is_map() || arguments.is_null())
    {
        return Ok((kind.to_owned(), arguments));
    }
    if let Some(kind) = item.value().as_str() {
        return Ok((kind.to_owned(), item));
    }
    Err(item
        .problem("a test is a name, or a name with a map under it")
        .help("indent its arguments further than its name"))
}
