//! Turns one JSON object into a check.

use std::collections::BTreeMap;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Ratio, Rule, closest};
use serde_json::{Map, Value};

use super::filter;
use crate::{Config, Declared, Notes, Stage};

const KEYS: [&str; 13] = [
    "rule",
    "fields",
    "filter",
    "coverage",
    "description",
    "tags",
    "additional_metadata",
    "status",
    "anomaly_message_field",
    "owner_id",
    "default_anomaly_assignee_id",
    "properties",
    "container_id",
];
const DORMANT: [&str; 6] = [
    "Draft",
    "Archived",
    "Discarded",
    "Invalid",
    "Inactive",
    "Disabled",
];

pub struct JsonCheck {
    pub declared: Declared,
    pub container: Option<String>,
}

impl JsonCheck {
    /// The table or file that its container stands for.
    pub fn relation<'a>(&'a self, config: &'a Config) -> Result<&'a str> {
        let name = self
            .container
            .as_ref()
            .and_then(|container| config.containers.get(container));
        name.map(String::as_str).ok_or_else(|| {
            let problem = match &self.container {
                Some(id) => Problem::new(format!("no table is known for the container_id {id}"))
                    .help(format!(
                        "add `{id} = \"TABLE\"` under [containers] in rowgate.toml"
                    )),
                None => Problem::new("this check has no container_id")
                    .help("add one, or name the table: `rowgate check TABLE --checks FILE`"),
            };
            problem.at(self.declared.place.clone())
        })
    }
}

/// `None` for a check that is not active.
pub fn read_check(item: &Value, config: &Config) -> Result<Option<JsonCheck>> {
    let payload = Payload(item.as_object().ok_or_else(|| {
        Problem::new("a check must be an object")
            .help(r#"write {"rule": "unique", "fields": ["id"]}, or a list of such"#)
    })?);
    // An export has further keys, such as `id`. One that is nearly a known key is a typo that would
    // change the check.
    for key in payload.0.keys().filter(|key| !KEYS.contains(&key.as_str())) {
        if let Some(near) = closest(key.trim(), KEYS).filter(|near| !payload.0.contains_key(*near))
        {
            return Err(Problem::new(format!("a check has no `{key}`"))
                .help(format!("did you mean `{near}`?")));
        }
    }
    match payload.text("status")?.map(str::trim) {
        Some(status) if DORMANT.iter().any(|word| word.eq_ignore_ascii_case(status)) => {
            return Ok(None);
        }
        Some(status) if !status.eq_ignore_ascii_case("Active") => {
            let known = format!("it is Active, or one of {}", DORMANT.join(", "));
            return Err(Problem::new(format!("`{status}` is not a status")).help(known));
        }
        _ => {}
    }
    let rule = payload.rule(config)?;
    let declared = Declared {
        notes: payload.notes()?,
        ..Declared::new(rule, Stage::Constraint, None)
    };
    Ok(Some(JsonCheck {
        declared,
        container: payload.id("container_id"),
    }))
}

struct Payload<'a>(&'a Map<String, Value>);

impl Payload<'_> {
    fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    fn text(&self, key: &str) -> Result<Option<&str>> {
        let as_text = |value| {
            Value::as_str(value).ok_or_else(|| Problem::new(format!("`{key}` must be a string")))
        };
        self.get(key).map(as_text).transpose()
    }

    fn id(&self, key: &str) -> Option<String> {
        self.get(key).map(|value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        })
    }

    /// An export has objects with a `name` where a request has strings.
    fn names(&self, key: &str) -> Result<Vec<String>> {
        let name = |item: &Value| item.get("name").unwrap_or(item).as_str().map(str::to_owned);
        let names = self.get(key).map_or(Some(Vec::new()), |list| {
            list.as_array()?.iter().map(name).collect()
        });
        names.ok_or_else(|| Problem::new(format!("`{key}` must be a list of strings")))
    }

    fn rule(&self, config: &Config) -> Result<Rule> {
        let rule = self
            .text("rule")?
            .ok_or_else(|| Problem::new("`rule` is missing"))?;
        if !rule.trim().eq_ignore_ascii_case("unique") {
            return Err(Problem::new(format!(
                "the rule `{rule}` cannot be given as JSON; only `unique` can"
            ))
            .help("write other constraints in a model, or after -c"));
        }
        let fields = self.names("fields")?;
        if fields.is_empty() {
            return Err(Problem::new("`fields` must name a column"));
        }
        let mut rule = Rule::unique(fields);
        if let Some(coverage) = self.id("coverage") {
            rule = Ratio::from_fraction(&coverage)
                .and_then(|share| rule.with_coverage(share))
                .ok_or_else(|| {
                    Problem::new(format!("`coverage` is a share from 0 to 1, not {coverage}"))
                        .help("write 0.995 for 99.5%")
                })?;
        }
        if let Some(filter) = self
            .text("filter")?
            .filter(|filter| !filter.trim().is_empty())
        {
            let filter = if config.is_on_spark() {
                filter.to_owned()
            } else {
                filter::for_duckdb(filter)?
            };
            rule = rule.with_filter(&filter, config.dialect().lexicon())?;
        }
        Ok(rule)
    }

    fn notes(&self) -> Result<Notes> {
        let mut meta: BTreeMap<String, Value> = match self.get("additional_metadata") {
            None => BTreeMap::new(),
            Some(Value::Object(entries)) => entries.clone().into_iter().collect(),
            Some(_) => return Err(Problem::new("`additional_metadata` must be an object")),
        };
        for key in ["template_id", "anomaly_message_field", "properties"] {
            let value = self
                .get(key)
                .filter(|value| value.as_object().is_none_or(|entries| !entries.is_empty()));
            meta.extend(value.map(|value| (key.to_owned(), value.clone())));
        }
        Ok(Notes {
            description: self.text("description")?.map(str::to_owned),
            tags: self.names("tags")?,
            owner: self.id("owner_id"),
            assignee: self.id("default_anomaly_assignee_id"),
            meta,
        })
    }
}
