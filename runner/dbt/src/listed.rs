//! A generic test as a YAML file lists it: which test it is, its settings and its arguments.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::Value;
use minijinja::value::ValueKind;
use regex::Regex;
use rowgate_constraints::problem::{Place, Problems, Result};
use rowgate_project::node_config::{NodeConfig, pairs};
use rowgate_project::regex;
use rowgate_project::template::{Effects, Relation, Scope, Templates, has_tags};

use crate::properties::{Described, Source};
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
pub struct Owner<'a> {
    pub described: &'a Described,
    pub source: Option<&'a Source>,
    pub relation: &'a Relation,
    /// In lower case.
    pub private_columns: Vec<String>,
}

pub struct Listed<'a> {
    pub kind: String,
    pub node: &'a Yaml,
    pub place: Place,
    column: Option<&'a Yaml>,
    arguments: BTreeMap<&'a str, &'a Yaml>,
    quotes_column: bool,
}

impl<'a> Listed<'a> {
    pub fn read(node: &'a Yaml, column: Option<&'a Yaml>) -> Result<Self> {
        let (kind, node) = kind_of(node)?;
        let column_name = column.map(|column| {
            column
                .get("name")
                .ok_or_else(|| column.problem("a column needs a `name`"))
        });
        let nested = node.get("arguments");
        // As in dbt, the column overrides what stands beside `arguments`, but not what stands under it.
        let arguments = (node
            .entries()
            .chain(column_name.transpose()?.map(|name| (COLUMN, name))))
        .chain(nested.into_iter().flat_map(Yaml::entries))
        .filter(|(key, _)| !SETTINGS.contains(key) && !OTHER_KEYS.contains(key))
        .collect();
        let quotes_column = column
            .and_then(|column| column.get("quote"))
            .is_some_and(Yaml::is_set)
            && nested.is_none_or(|nested| nested.get(COLUMN).is_none());
        let place = node.get("test_name").unwrap_or(node).place();
        Ok(Self {
            kind,
            node,
            place,
            column,
            arguments,
            quotes_column,
        })
    }

    /// The name that dbt makes up for it, by which `dbt_project.yml` may configure it.
    pub fn dbt_name(&self, owner: &Owner) -> String {
        let words = self
            .arguments
            .iter()
            .flat_map(|(key, node)| match node.value() {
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
    pub fn configs(&self, templates: &Templates, problems: &mut Problems) -> NodeConfig {
        let mut configs = NodeConfig::default();
        if let Some(column) = self.column {
            configs.set(
                "tags",
                column
                    .configs(&["tags"], templates, problems)
                    .texts("tags")
                    .into(),
                self.place.clone(),
            );
        }
        for part in [self.node].into_iter().chain(self.node.get("arguments")) {
            configs.extend(part.configs(&SETTINGS, templates, problems));
        }
        configs
    }

    pub fn arguments(
        &self,
        templates: &Templates,
        scope: &Scope,
        effects: &mut Effects,
    ) -> Result<Vec<(String, Value)>> {
        let mut render = |node: &Yaml, text: &str| {
            let text = if BARE_CALL.is_match(text) {
                format!("{{{{ {} }}}}", text.trim())
            } else {
                text.to_owned()
            };
            if !has_tags(&text) {
                return Ok(text.into());
            }
            let (value, more) = templates.evaluate(&text, &node.place(), scope.clone());
            effects.add(more);
            value
        };
        let argument = |(key, node): (&&str, &&Yaml)| {
            let (value, is_quoted) = (
                node.map_texts(&mut render)?,
                *key == COLUMN && self.quotes_column,
            );
            Ok((
                key.to_string(),
                if is_quoted {
                    templates.globals().identifier(&value.to_string()).into()
                } else {
                    value
                },
            ))
        };
        self.arguments.iter().map(argument).collect()
    }
}

/// Which test it is, and the node that holds its arguments.
fn kind_of(node: &Yaml) -> Result<(String, &Yaml)> {
    let entries: Vec<_> = node.entries().collect();
    match (
        node.get("test_name"),
        entries.as_slice(),
        node.value().as_str(),
    ) {
        (Some(name), ..) => Ok((name.value().to_string(), node)),
        (_, [(kind, arguments)], _) if arguments.is_map() || arguments.is_null() => {
            Ok(((*kind).to_owned(), arguments))
        }
        (_, _, Some(kind)) => Ok((kind.to_owned(), node)),
        _ => Err(node
            .problem("a test is a name, or a name with a map under it")
            .help("indent its arguments further than its name")),
    }
}
