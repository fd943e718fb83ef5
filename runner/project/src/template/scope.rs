//! What one rendering is for, and what it did besides giving text.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use minijinja::Value;
use rowgate_constraints::problem::Result;

use super::config_spans::ConfigSpans;
use super::link::{self, Link};
use super::{JinjaRelation, Names};
use crate::SourceFile;
use crate::database::Database;
use crate::node_config::NodeConfig;

#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub name: String,
    /// The installed package that the node belongs to.
    pub package: Option<String>,
    /// The package of the generic test that is being rendered, whose macros it may call bare.
    pub test_package: Option<String>,
    pub execute: bool,
    /// Absent in the first pass, where a `ref` is not looked up.
    pub names: Option<Arc<Names>>,
    pub this: Option<JinjaRelation>,
    pub node_config: NodeConfig,
    pub is_incremental: bool,
    /// Further names, such as `model` in a dbt project. They hide any others.
    pub values: BTreeMap<&'static str, Value>,
    pub overrides: Arc<Overrides>,
    pub link: Option<Link>,
}

/// What a unit test puts in the place of a model's inputs.
#[derive(Debug, Default)]
pub struct Overrides {
    /// The result of each of these macros.
    pub macros: BTreeMap<String, Value>,
    pub vars: BTreeMap<String, Value>,
    pub env_vars: BTreeMap<String, Value>,
    /// What a `ref` or a `source` gives, by the `id` of its usual relation.
    pub relations: BTreeMap<String, JinjaRelation>,
}

impl Scope {
    /// Calls `render` with a copy of this scope, in which templates may ask the database.
    pub fn with_database<T: Send>(
        &self,
        database: &dyn Database,
        render: impl FnOnce(Self) -> Result<T> + Send,
    ) -> Result<T> {
        link::serve(database, |link| {
            render(Self {
                execute: true,
                link: Some(link),
                ..self.clone()
            })
        })
    }

    pub fn with_execute(&self, execute: bool) -> Self {
        Self {
            execute,
            ..self.clone()
        }
    }
}

#[derive(Debug, Default)]
pub struct Effects {
    pub settings: Vec<(String, Value)>,
    /// The relations that `ref()` and `source()` gave.
    pub used: Vec<JinjaRelation>,
    /// The statements that it would have run, had it had the database.
    pub statements: Vec<String>,
    /// The keys of the macros that it called.
    pub macros: BTreeSet<String>,
    /// Those that it called itself, and not through another, in order.
    pub direct_macros: Vec<String>,
    pub asked_if_incremental: bool,
    /// Whether it stopped at something that is known only while its node runs.
    pub needs_run: bool,
    /// Whether it referred to something that is disabled.
    pub used_disabled: bool,
    /// Whether it referred to something that does not exist.
    pub used_missing: bool,
}

impl Effects {
    pub fn add(&mut self, more: Self) {
        self.settings.extend(more.settings);
        for relation in &more.used {
            self.add_used(relation);
        }
        self.statements.extend(more.statements);
        self.macros.extend(more.macros);
        for key in &more.direct_macros {
            self.add_direct_macro(key);
        }
        self.asked_if_incremental |= more.asked_if_incremental;
        self.needs_run |= more.needs_run;
        self.used_disabled |= more.used_disabled;
        self.used_missing |= more.used_missing;
    }

    pub fn add_direct_macro(&mut self, key: &str) {
        if !self.direct_macros.iter().any(|known| known == key) {
            self.direct_macros.push(key.to_owned());
        }
    }

    pub fn add_used(&mut self, relation: &JinjaRelation) {
        if !self.used.iter().any(|known| known.is_same(relation)) {
            self.used.push(relation.clone());
        }
    }

    /// What `config()` set, each at the place where the file spells its name.
    pub fn node_config(&self, file: &SourceFile) -> NodeConfig {
        let mut node_config = NodeConfig::default();
        if self.settings.is_empty() {
            return node_config;
        }
        let spans = ConfigSpans::of(&file.text);
        for (name, value) in &self.settings {
            node_config.set(name, value.clone(), file.place(spans.span(name)));
        }
        node_config
    }
}
