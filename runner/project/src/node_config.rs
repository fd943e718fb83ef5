//! What `config()` and dbt's YAML files say about a node or a test, and what that means for the
//! write.

use std::collections::BTreeMap;

use minijinja::value::{Value, ValueKind};
use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_constraints::{closest, display_name};

use crate::write::{ModelKind, WriteSettings};

pub const MODEL_SETTINGS: [&str; 18] = [
    "materialized",
    "incremental_strategy",
    "unique_key",
    "partition_by",
    "event_time",
    "batch_size",
    "begin",
    "lookback",
    "on_schema_change",
    "schema",
    "alias",
    "database",
    "contract",
    "full_refresh",
    "indexes",
    "pre_hook",
    "post_hook",
    "sql_header",
];
const COMMON_SETTINGS: [&str; 2] = ["enabled", "tags"];
/// Settings that describe a model, or tune another warehouse. None changes a row or a verdict.
const WITHOUT_EFFECT: [&str; 19] = [
    "meta",
    "docs",
    "description",
    "persist_docs",
    "group",
    "access",
    "quoting",
    "grants",
    "concurrent_batches",
    "static_analysis",
    "on_configuration_change",
    "cluster_by",
    "sort",
    "dist",
    "bind",
    "transient",
    "copy_grants",
    "query_tag",
    "labels",
];
const HOOKS: [&str; 2] = ["pre_hook", "post_hook"];

#[derive(Debug, Clone, Default)]
pub struct NodeConfig(BTreeMap<String, (Value, Place)>);

impl NodeConfig {
    /// Overrides what was set before. As in dbt, tags and hooks add up, and so do the entries of
    /// some maps.
    pub fn set(&mut self, name: &str, value: Value, place: Place) {
        let name = name.replace('-', "_");
        let value = match (name.as_str(), self.get(&name)) {
            ("tags", old) => {
                let lists: Vec<String> = old.into_iter().chain([&value]).flat_map(texts).collect();
                lists
                    .iter()
                    .flat_map(|list| list.split(','))
                    .map(str::trim)
                    .filter(|tag| !tag.is_empty())
                    .collect()
            }
            ("column_types" | "contract" | "meta" | "quoting" | "docs", Some(old)) => {
                Value::from_pairs(pairs(old).into_iter().chain(pairs(&value)))
            }
            (name, Some(old)) if HOOKS.contains(&name) => {
                [members(old), members(&value)].concat().into()
            }
            _ => value,
        };
        self.0.insert(name, (value, place));
    }

    pub fn extend(&mut self, later: Self) {
        for (name, (value, place)) in later.0 {
            self.set(&name, value, place);
        }
    }

    /// Whether a setting is kept as written, because it is rendered later or not at all.
    pub fn is_left_unrendered(name: &str) -> bool {
        let name = name.replace('-', "_");
        HOOKS.contains(&name.as_str())
            || ["description", "docs", "grants", "sql_header", "location"].contains(&name.as_str())
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0
            .get(name)
            .map(|(value, _)| value)
            .filter(|value| !value.is_none() && !value.is_undefined())
    }

    pub fn place(&self, name: &str) -> Option<Place> {
        self.0.get(name).map(|(_, place)| place.clone())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)
            .map(|value| value.to_string().trim().to_owned())
            .filter(|text| !text.is_empty())
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        self.get(name).map(texts).unwrap_or_default()
    }

    pub fn is(&self, name: &str, text: &str) -> bool {
        self.text(name)
            .is_some_and(|own| own.eq_ignore_ascii_case(text))
    }

    pub fn is_enabled(&self) -> bool {
        !self.is("enabled", "false")
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0
            .iter()
            .map(|(name, (value, _))| (name.as_str(), value))
    }

    pub fn to_value(&self) -> Value {
        Value::from_pairs(self.entries().map(|(name, value)| (name, value.clone())))
    }

    pub fn refuse_bad_flags(&self, problems: &mut Problems) {
        for flag in ["enabled", "full_refresh"] {
            if self.get(flag).is_some() && !self.is(flag, "true") && !self.is(flag, "false") {
                problems.push(
                    Problem::new(format!("`{flag}` must be true or false")).at(self.place(flag)),
                );
            }
        }
    }

    /// Each setting that is neither known nor without effect, with any known one that it resembles.
    pub fn unknown<'a>(&'a self, known: &[&'a str]) -> Vec<(&'a str, Option<&'a str>, Place)> {
        let known = [known, &COMMON_SETTINGS, &WITHOUT_EFFECT].concat();
        let mut unknown = Vec::new();
        for (name, (value, place)) in &self.0 {
            let is_set = value.is_true() || value.kind() == ValueKind::Bool;
            if is_set && !known.contains(&name.as_str()) {
                unknown.push((
                    name.as_str(),
                    closest(name, known.iter().copied()),
                    place.clone(),
                ));
            }
        }
        unknown
    }

    /// For a model outside a dbt project.
    pub fn refuse_unsupported_in_model(&self, database: &str, problems: &mut Problems) {
        self.refuse_bad_flags(problems);
        for (name, near, place) in self.unknown(&MODEL_SETTINGS) {
            let help = match near {
                Some(near) => format!("did you mean `{near}`?"),
                None => {
                    "remove it, or move it under `meta` if only your own macros read it".to_owned()
                }
            };
            problems.push(
                Problem::new(format!("the setting `{name}` is not supported"))
                    .help(help)
                    .at(place),
            );
        }
        let has =
            |value: &Value, field: &str| value.get_attr(field).is_ok_and(|flag| flag.is_true());
        let mut refuse = |setting: &str, message: &str, help: &str| {
            problems.push(Problem::new(message).help(help).at(self.place(setting)));
        };
        if self
            .get("contract")
            .is_some_and(|contract| has(contract, "enforced"))
        {
            refuse(
                "contract",
                "an enforced `contract` is not supported",
                "set `enforced: false`, and declare its constraints as tests",
            );
        }
        if let Some(indexes) = self.get("indexes")
            && let Ok(mut indexes) = indexes.try_iter()
            && indexes.any(|index| has(&index, "unique"))
        {
            refuse(
                "indexes",
                "unique `indexes` are not supported",
                "declare the key as a `unique` test",
            );
        }
        if self.text("database").is_some() && !self.is("database", database) {
            refuse(
                "database",
                "a model in another `database` is not supported",
                "rowgate writes to one database; attached ones are only read",
            );
        }
    }

    /// Adds this configuration to what the directives have set. Returns whether the model appends
    /// only because it lacks a key.
    pub fn fill(&self, settings: &mut WriteSettings, default: Option<ModelKind>) -> Result<bool> {
        settings.tags.extend(self.texts("tags"));
        settings.full_refresh = self
            .text("full_refresh")
            .map(|_| !self.is("full_refresh", "false"));
        let declared = settings.kind;
        let has_key = !settings.unique_key.is_empty() || !self.texts("unique_key").is_empty();
        let kind = self.kind(declared, has_key)?.or(default);
        if self.text("materialized").is_none()
            && self.text("incremental_strategy").is_some()
            && default.is_none()
        {
            let problem = Problem::new("`incremental_strategy` does nothing here")
                .help("add `materialized='incremental'`");
            return Err(problem.at(self.place("incremental_strategy")));
        }
        if declared.is_none() {
            settings.kind = kind;
            let place = self
                .place("incremental_strategy")
                .or(self.place("materialized"));
            settings.places.extend(place.map(|place| ("kind", place)));
        }
        // Only the settings that the strategy uses are copied. dbt ignores the others, which a
        // folder may hand down to any model.
        let mut used = match kind {
            Some(kind) if !kind.is_incremental() => return Ok(false),
            Some(kind) => kind.required_settings().to_vec(),
            None => vec!["unique_key"],
        };
        if kind == Some(ModelKind::Microbatch) {
            used.push("lookback");
        }
        used.push("on_schema_change");
        for name in used {
            self.copy_setting(name, settings)?;
        }
        Ok(kind == Some(ModelKind::Append)
            && declared.is_none()
            && !self.is("incremental_strategy", "append"))
    }

    /// The kind that `materialized` and `incremental_strategy` stand for. `declared` is the
    /// `@kind`.
    fn kind(&self, declared: Option<ModelKind>, has_key: bool) -> Result<Option<ModelKind>> {
        let unsupported = |name: &str, known: &[&str]| {
            let text = self.text(name).unwrap_or_default();
            let problem = Problem::new(format!("`{name}: {text}` is not supported"));
            Err(problem
                .help(format!("use one of {}", known.join(", ")))
                .suggest(&text, known.iter().copied())
                .at(self.place(name)))
        };
        let kind = match (
            self.text("materialized").as_deref(),
            self.text("incremental_strategy").as_deref(),
        ) {
            (None, _) => return Ok(declared),
            (Some("table"), _) => ModelKind::Table,
            (Some("snapshot"), _) => ModelKind::Snapshot,
            (Some("view" | "ephemeral"), _) => ModelKind::View,
            (Some("incremental"), None) if declared.is_some_and(ModelKind::is_incremental) => {
                return Ok(declared);
            }
            (Some("incremental"), None | Some("default" | "merge" | "delete+insert"))
                if !has_key =>
            {
                ModelKind::Append
            }
            (Some("incremental"), None | Some("default")) => ModelKind::Merge,
            (Some("incremental"), Some(strategy)) => match ModelKind::parse(strategy) {
                Ok(kind) if kind.is_incremental() && kind != ModelKind::Snapshot => kind,
                _ => {
                    let known = [
                        "append",
                        "merge",
                        "delete+insert",
                        "insert_overwrite",
                        "microbatch",
                    ];
                    return unsupported("incremental_strategy", &known);
                }
            },
            (Some(_), _) => {
                return unsupported(
                    "materialized",
                    &["table", "view", "incremental", "ephemeral"],
                );
            }
        };
        match declared {
            Some(declared) if declared != kind => Err(Problem::new(format!(
                "this makes the kind `{}`, but `@kind` says `{}`",
                kind.name(),
                declared.name()
            ))
            .help("keep one of the two")
            .at(self.place("materialized"))),
            _ => Ok(Some(kind)),
        }
    }

    /// Gives one setting to the write, in the text that its directive would have.
    fn copy_setting(&self, name: &'static str, settings: &mut WriteSettings) -> Result<()> {
        let (Some(value), Some(place)) = (self.get(name), self.place(name)) else {
            return Ok(());
        };
        let quoted = |column: &String| {
            if column.starts_with('"') {
                column.clone()
            } else {
                display_name(column)
            }
        };
        let text = match value.kind() {
            ValueKind::Map => {
                return Err(
                    Problem::new(format!("`{name}` must be a name or a list of them")).at(place),
                );
            }
            ValueKind::Seq => texts(value)
                .iter()
                .map(quoted)
                .collect::<Vec<_>>()
                .join(", "),
            _ => value.to_string(),
        };
        // dbt's `ignore` silently drops a new column's values. Here such a batch is an error that
        // names it.
        if text.trim().is_empty() || name == "on_schema_change" && text == "ignore" {
            return Ok(());
        }
        settings.set(name, &text, place)
    }
}

/// The items of a list, or a single value, as text. Blank ones are left out.
pub fn texts(value: &Value) -> Vec<String> {
    members(value)
        .iter()
        .map(|member| member.to_string().trim().to_owned())
        .filter(|text| !text.is_empty())
        .collect()
}

/// The items of a list, or a single value. `none` is left out.
pub fn members(value: &Value) -> Vec<Value> {
    let mut members: Vec<Value> = match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => value.try_iter().into_iter().flatten().collect(),
        _ => vec![value.clone()],
    };
    members.retain(|member| !member.is_none());
    members
}

/// The entries of a map. Any other value has none.
pub fn pairs(value: &Value) -> Vec<(Value, Value)> {
    if value.kind() != ValueKind::Map {
        return Vec::new();
    }
    let Ok(keys) = value.try_iter() else {
        return Vec::new();
    };
    keys.map(|key| (key.clone(), value.get_item(&key).unwrap_or_default()))
        .collect()
}
