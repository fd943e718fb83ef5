//! Which settings there are, and the problems with any others.

use minijinja::value::{Value, ValueKind};
use rowgate_constraints::closest;
use rowgate_constraints::problem::{Place, Problem, Problems};

use super::store::NodeConfig;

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

impl NodeConfig {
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
}
