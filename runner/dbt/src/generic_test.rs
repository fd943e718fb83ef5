//! A generic test as a YAML file lists it: which test it is, its settings and its arguments.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::Value;
use minijinja::value::ValueKind;
use regex::Regex;
use rowgate_constraints::problem::{Place, Problems, Result};
use rowgate_project::node_config::{NodeConfig, pairs};
use rowgate_project::regex;
use rowgate_project::template::{Effects, JinjaRelation, Scope, Templates, has_tags};

use crate::properties::{ResourceProperties, SourceTable};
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
pub const COLUMN: &str = "column_name";

/// An argument of this form is Jinja even without braces.
static BARE_CALL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^\s*(?:env_var|ref|var|source|doc)\s*\(.+\)\s*$"));
static PUNCTUATION: LazyLock<Regex> = LazyLock::new(|| regex("[^0-9a-zA-Z_]+"));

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

    /// The name that dbt makes up for it, by which `dbt_project.yml` may configure it.
    pub fn dbt_name(&self, owner: &TestedResource) -> String {
        let words = self
            .arguments
            .iter()
            .flat_map(|(key, yaml)| match yaml.value() {
                name if *key == COLUMN && self.quotes_column => vec![format!("\"{name}\"").into()],
                map if map.kind() == ValueKind::Map => {
                    pairs(&map).into_iter().map(|(_, value)| value).collect()
                }
                list if list.kind() == ValueKind::Seq => {
                    list.try_iter().into_iter().flatten().collect()
                }
                single => vec![single],
            });
        let words: Vec<_> = words
            .map(|word| PUNCTUATION.replace_all(&word.to_string(), "_").into_owned())
            .collect();
        let (package, kind) = self
            .kind
            .split_at(self.kind.find('.').map_or(0, |dot| dot + 1));
        let source = if owner.source.is_some() {
            "source_"
        } else {
            ""
        };
        format!(
            "{package}{source}{kind}_{}_{}",
            owner.described.name,
            words.join("__")
        )
        .replace('.', "_")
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

    /// Its arguments, with their Jinja rendered.
    pub fn arguments(
        &self,
        templates: &Templates,
        scope: &Scope,
        effects: &mut Effects,
    ) -> Result<Vec<(String, Value)>> {
        let mut render = |yaml: &Yaml, text: &str| {
            let text = if BARE_CALL.is_match(text) {
                format!("{{{{ {} }}}}", text.trim())
            } else {
                text.to_owned()
            };
            if !has_tags(&text) {
                return Ok(text.into());
            }
            let (value, more) = templates.evaluate(&text, &yaml.place(), scope.clone());
            effects.add(more);
            value
        };
        let mut arguments = Vec::new();
        for (&key, yaml) in &self.arguments {
            let mut value = yaml.map_texts(&mut render)?;
            if key == COLUMN && self.quotes_column {
                value = templates.globals().identifier(&value.to_string()).into();
            }
            arguments.push((key.to_owned(), value));
        }
        Ok(arguments)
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
