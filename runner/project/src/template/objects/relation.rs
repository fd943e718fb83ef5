//! dbt's `Relation`: the value of `ref()`, `source()` and `this`.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use minijinja::value::{DynObject, Enumerator, Object, Value};
use minijinja::{Error, ErrorKind, State, context};
use rowgate_constraints::TableName;
use rowgate_constraints::lexer::quote;

use crate::node_kind::NodeKind;
use crate::template::arguments::CallArguments;
use crate::template::error::unsupported;
use crate::values::named_pairs;
use crate::window::{END_MARK, START_MARK};

/// What dbt puts before an ephemeral model's name to name its CTE.
pub const EPHEMERAL_PREFIX: &str = "__dbt__cte__";
pub const PARTS: [&str; 3] = ["database", "schema", "identifier"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum RelationKind {
    Table(TableName),
    Ephemeral,
    /// A file, or a call of a table function.
    #[default]
    External,
}

#[derive(Debug, Clone, Default)]
pub struct JinjaRelation {
    /// Each part of the name is empty if it is unknown.
    pub database: String,
    pub schema: String,
    pub identifier: String,
    /// What follows `FROM`.
    pub sql: String,
    pub kind: RelationKind,
    /// Which of the [`PARTS`] its SQL shows, and which of them in quotes.
    pub includes: [bool; 3],
    pub quotes: [bool; 3],
    pub quote_mark: char,
    /// `table` or `view`, once the database has said which.
    pub relation_type: Option<String>,
    /// The `unique_id` of the model or source.
    pub id: String,
    /// The table of the node that must pass before this is read.
    pub node: Option<TableName>,
    /// The kind of that node.
    pub node_kind: Option<NodeKind>,
    pub event_time: Option<String>,
    /// Whether it renders as a subquery for the rows of one microbatch window.
    pub is_windowed: bool,
}

impl JinjaRelation {
    /// Writes its SQL anew, after a change to its parts or to how they are shown.
    pub fn respelt(mut self) -> Self {
        if !matches!(self.kind, RelationKind::Table(_)) {
            return self;
        }
        let mut shown = Vec::new();
        for (at, part) in self.parts().into_iter().enumerate() {
            if self.includes[at] && !part.is_empty() {
                let quoted = self.quotes[at].then(|| quote(part, self.quote_mark));
                shown.push(quoted.unwrap_or(part.to_owned()));
            }
        }
        self.sql = shown.join(".");
        self
    }

    /// Whether both stand for the same model or source.
    pub fn is_same(&self, other: &Self) -> bool {
        self.sql == other.sql && self.node == other.node
    }

    fn parts(&self) -> [&str; 3] {
        [&self.database, &self.schema, &self.identifier]
    }

    /// With the parts and the `type` that are among the `changes`.
    pub fn changed(&self, changes: impl IntoIterator<Item = (String, Value)>) -> Self {
        let mut relation = self.clone();
        for (name, value) in changes {
            let text = (!value.is_none()).then(|| value.to_string());
            match name.as_str() {
                "database" => relation.database = text.unwrap_or_default(),
                "schema" => relation.schema = text.unwrap_or_default(),
                "identifier" => relation.identifier = text.unwrap_or_default(),
                "type" => relation.relation_type = text,
                "path" => relation = relation.changed(named_pairs(&value)),
                "quote_policy" => set_flags(&mut relation.quotes, &named_pairs(&value)),
                "include_policy" => set_flags(&mut relation.includes, &named_pairs(&value)),
                _ => {}
            }
        }
        if let RelationKind::Table(table) = &mut relation.kind
            && [&relation.database, &relation.schema, &relation.identifier] != self.parts()
        {
            let parts = [&relation.database, &relation.schema, &relation.identifier];
            table.parts = parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .cloned()
                .collect();
            relation.includes[0] |= relation.database != self.database;
        }
        relation.respelt()
    }
}

fn set_flags(flags: &mut [bool; 3], given: &[(String, Value)]) {
    for (name, value) in given.iter().filter(|(_, value)| !value.is_none()) {
        if let Some(at) = PARTS.iter().position(|part| part == name) {
            flags[at] = value.is_true();
        }
    }
}

impl Object for JinjaRelation {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let part = |text: &str| Value::from(Some(text).filter(|text| !text.is_empty()));
        let is_a = |name: &str| self.relation_type.as_deref() == Some(name);
        let policy = |flags: [bool; 3]| Value::from_pairs(PARTS.into_iter().zip(flags));
        Some(match key.as_str()? {
            "database" => part(&self.database),
            "schema" => part(&self.schema),
            "identifier" | "name" | "table" => part(&self.identifier),
            "path" => Value::from_pairs(PARTS.into_iter().zip(self.parts().map(part))),
            "type" => self.relation_type.clone().into(),
            "is_table" => is_a("table").into(),
            "is_view" => is_a("view").into(),
            "is_materialized_view" => false.into(),
            "is_cte" => (self.kind == RelationKind::Ephemeral).into(),
            "external" => (self.kind == RelationKind::External)
                .then(|| self.sql.clone())
                .into(),
            "quote_policy" => policy(self.quotes),
            "include_policy" => policy(self.includes),
            // Packages tell a relation from other values by this.
            "metadata" => context! { type => "DuckDBRelation" },
            _ => return None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::NonEnumerable
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let given = CallArguments::of(arguments);
        let each_part = || {
            let parts = PARTS.iter().enumerate();
            Value::from_pairs(parts.filter_map(|(at, part)| Some((*part, given.get(at, part)?))))
        };
        let changes = match method {
            "render" => return Ok(self.sql.as_str().into()),
            "get" => return Err(ErrorKind::UnknownMethod.into()),
            "quoted" => return Ok(quote(&given.text(0, "identifier")?, self.quote_mark).into()),
            "matches" => {
                let is_met = |(at, own): (usize, &str)| {
                    let wanted = given.optional(at, PARTS[at]);
                    wanted.is_none_or(|wanted| wanted.to_string().eq_ignore_ascii_case(own))
                };
                return Ok(self.parts().into_iter().enumerate().all(is_met).into());
            }
            "incorporate" | "replace" | "replace_path" => given.named.clone(),
            "include" => vec![("include_policy".to_owned(), each_part())],
            "quote" => vec![("quote_policy".to_owned(), each_part())],
            "without_identifier" => vec![("identifier".to_owned(), ().into())],
            "information_schema" | "information_schema_only" => named_pairs(&context! {
                schema => "INFORMATION_SCHEMA",
                identifier => Value::from(given.get(0, "view_name")),
                quote_policy => context! { schema => false, identifier => false },
            }),
            _ => return Err(unsupported(&format!("Relation.{method}"))),
        };
        Ok(Value::from_object(self.changed(changes)))
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.sql.cmp(&other.downcast_ref::<Self>()?.sql))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
