//! The settings themselves, each with the place that gave it.

use std::collections::BTreeMap;

use minijinja::Value;
use rowgate_constraints::problem::Place;

use crate::values::{members, pairs, texts};

const HOOKS: [&str; 2] = ["pre_hook", "post_hook"];

#[derive(Debug, Clone, Default)]
pub struct NodeConfig(pub(super) BTreeMap<String, (Value, Place)>);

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
}
