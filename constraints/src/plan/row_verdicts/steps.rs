//! What the steps of one query share.

use crate::criterion::Criterion;
use crate::sql::Select;
use crate::{Check, Dialect, Relation};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Row,
    SelfReference,
    Key,
}

/// A check, and the columns that the steps add for it.
#[derive(Clone)]
pub struct Flag<'c, 'a> {
    pub check: &'c Check<'a>,
    pub kind: Kind,
    /// Sets its columns' names apart from those of other flags.
    pub id: String,
    /// Whether it is a check's twin in UTC, which is only compared with that check.
    pub is_twin: bool,
    /// Once the rows are split by it: the suspects among the parent's rows for a reference, or
    /// among the published rows for a key. A match has the same key, so no other row is needed.
    pub lookup: Option<String>,
}

impl<'c, 'a> Flag<'c, 'a> {
    pub fn new(check: &'c Check<'a>, position: usize, rows: &Relation) -> Self {
        let is_own_parent = check
            .subject
            .parent
            .is_some_and(|parent| std::ptr::eq(parent, rows));
        let kind = match check.criterion {
            Criterion::Keys { .. } if check.rule.names_rows() => Kind::Key,
            Criterion::Orphans(_) if is_own_parent => Kind::SelfReference,
            _ => Kind::Row,
        };
        Self {
            check,
            kind,
            id: position.to_string(),
            is_twin: false,
            lookup: None,
        }
    }

    pub fn twin(&self) -> Option<Self> {
        Some(Self {
            check: self.check.in_utc.as_deref()?,
            kind: self.kind,
            id: format!("{}_in_utc", self.id),
            is_twin: true,
            lookup: None,
        })
    }

    /// The column that is true if the row fails the check. It is never NULL.
    pub fn fails(&self) -> String {
        format!("__fails{}", self.id)
    }

    /// The column that is true if the kernels could not clear the row.
    pub fn is_suspect(&self) -> String {
        format!("__is_suspect{}", self.id)
    }

    /// The column that is true if the `where` of a key or a self-reference picks the row.
    pub fn is_picked(&self) -> String {
        format!("__is_picked{}", self.id)
    }
}

pub struct Steps<'c, 'a> {
    pub dialect: &'a dyn Dialect,
    pub relation: &'a Relation,
    pub published: Option<&'a Relation>,
    pub flags: Vec<Flag<'c, 'a>>,
    pub ctes: Vec<String>,
}

impl<'c, 'a> Steps<'c, 'a> {
    pub fn of_kind(&self, kind: Kind) -> Vec<Flag<'c, 'a>> {
        let flags = self.flags.iter().filter(|flag| flag.kind == kind);
        flags.cloned().collect()
    }

    /// The flags of one kind that decide whether a row fails.
    pub fn failures(&self, kind: Kind) -> Vec<String> {
        let flags = self.of_kind(kind).into_iter().filter(|flag| !flag.is_twin);
        flags.map(|flag| flag.fails()).collect()
    }

    pub fn alias(&self) -> String {
        self.dialect.identifier(&self.relation.alias)
    }

    /// A table expression under the relation's alias, by which checks refer to their columns.
    pub fn read(&self, table: &str) -> Select {
        Select::from(format!("{table} AS {}", self.alias()))
    }

    pub fn with_columns(&self, rows: Select, columns: Vec<String>) -> Select {
        rows.list(["*"]).list(columns).nested(&self.alias())
    }

    /// The name of a new CTE, which gives the same rows each time that it is read.
    pub fn computed_once(&mut self, query: &Select) -> String {
        let name = format!("__step{}", self.ctes.len());
        self.ctes
            .push(self.dialect.computed_first(&name, &query.to_string()));
        name
    }
}

pub fn any(conditions: &[String]) -> String {
    if conditions.is_empty() {
        "false".to_owned()
    } else {
        format!("({})", conditions.join(" OR "))
    }
}
