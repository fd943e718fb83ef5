//! What `ref()` and `source()` find, and the value that they give.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr, Value};
use minijinja::{Error, State};
use rowgate_constraints::TableName;
use rowgate_constraints::problem::{Problem, Result};

use super::error::refuse;
use crate::NodeKind;
use crate::window::{END_MARK, START_MARK};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum RelationKind {
    Table(TableName),
    Ephemeral,
    /// A file, or a call of a table function.
    #[default]
    External,
}

/// The value of `ref()`, `source()` and `this`: dbt's `Relation` object.
#[derive(Debug, Clone, Default)]
pub struct JinjaRelation {
    pub database: String,
    pub schema: String,
    pub identifier: String,
    /// What follows `FROM`.
    pub sql: String,
    pub kind: RelationKind,
    /// The table of the node that must pass before this is read.
    pub node: Option<TableName>,
    /// The kind of that node.
    pub node_kind: Option<NodeKind>,
    pub event_time: Option<String>,
    /// Whether it renders as a subquery for the rows of one microbatch window.
    pub is_windowed: bool,
}

impl Object for JinjaRelation {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "database" => self.database.as_str().into(),
            "schema" => self.schema.as_str().into(),
            "identifier" | "name" | "table" => self.identifier.as_str().into(),
            "is_cte" => (self.kind == RelationKind::Ephemeral).into(),
            other => unsupported(other).into(),
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        _: &[Value],
    ) -> std::result::Result<Value, Error> {
        if method == "render" {
            Ok(self.sql.as_str().into())
        } else {
            Err(unsupported(method))
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        match self.event_time.as_ref().filter(|_| self.is_windowed) {
            Some(time) => {
                write!(
                    f,
                    "(SELECT * FROM {} WHERE {time} >= {START_MARK} AND {time} < {END_MARK})",
                    self.sql
                )
            }
            None => f.write_str(&self.sql),
        }
    }
}

fn unsupported(member: &str) -> Error {
    refuse(Problem::new(format!(
        "a relation's `{member}` is not supported"
    )))
}

/// What a name in `ref()` or `source()` stands for.
#[derive(Debug, Clone)]
pub enum Reference {
    To(JinjaRelation),
    Disabled,
    /// A bare name that these models share.
    Ambiguous(Vec<String>),
}

#[derive(Debug, Default)]
pub struct Names {
    models: BTreeMap<String, Reference>,
    /// By `source.table`.
    sources: BTreeMap<String, Reference>,
}

impl Names {
    /// Returns false if two enabled nodes have this name. A disabled one never displaces another.
    pub fn add_model(&mut self, name: &str, reference: Reference) -> bool {
        add(&mut self.models, name, reference)
    }

    pub fn add_source(&mut self, name: &str, reference: Reference) -> bool {
        add(&mut self.sources, name, reference)
    }

    /// Lets `schema.name` be found as `name`, where no other model is called so.
    pub fn add_short_names(&mut self) {
        let mut by_short_name = BTreeMap::<String, Vec<String>>::new();
        for (name, short) in self
            .models
            .keys()
            .filter_map(|name| Some((name, name.split_once('.')?.1)))
        {
            by_short_name
                .entry(short.to_owned())
                .or_default()
                .push(name.clone());
        }
        for (short, names) in by_short_name {
            let reference = if let [only] = names.as_slice() {
                self.models[only].clone()
            } else {
                Reference::Ambiguous(names)
            };
            self.models.entry(short).or_insert(reference);
        }
    }

    /// What `ref(name)` gives. `None` for a model or seed that is disabled.
    pub fn model(&self, name: &str) -> Result<Option<&JinjaRelation>> {
        find(&self.models, "model", name)
    }

    pub fn source(&self, name: &str) -> Result<Option<&JinjaRelation>> {
        find(&self.sources, "source", name)
    }
}

fn add(known: &mut BTreeMap<String, Reference>, name: &str, reference: Reference) -> bool {
    let name = name.to_lowercase();
    if let Some(Reference::To(_)) = known.get(&name) {
        return matches!(reference, Reference::Disabled);
    }
    known.insert(name, reference);
    true
}

fn find<'a>(
    known: &'a BTreeMap<String, Reference>,
    what: &str,
    name: &str,
) -> Result<Option<&'a JinjaRelation>> {
    match known.get(&name.to_lowercase()) {
        Some(Reference::To(relation)) => Ok(Some(relation)),
        Some(Reference::Disabled) => Ok(None),
        Some(Reference::Ambiguous(names)) => {
            Err(Problem::new(format!("several models are called `{name}`"))
                .help(format!("write {}", names.join(" or "))))
        }
        None => Err(Problem::new(format!("there is no {what} `{name}`"))
            .suggest(name, known.keys().map(String::as_str))),
    }
}
