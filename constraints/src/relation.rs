//! What the planner knows about the rows that it checks.

use std::sync::Arc;

use crate::written::Written;
use crate::{Class, Dialect, Error, Result, Value, display_name, nested};

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    /// In a text file, the type that the first rows suggest.
    pub sql_type: String,
    /// Whether text that differs in its bytes may still be equal.
    pub collated: bool,
    /// Why a check that names this column cannot be trusted, such as a file of a glob that lacks
    /// it.
    pub doubt: Option<String>,
    pub(crate) written: Option<Written>,
    /// For a struct's field or an expression, its SQL under the relation's alias.
    pub(crate) computed: Option<String>,
    pub(crate) in_file: Option<InFile>,
}

/// Where a column of a text or JSON file comes from.
#[derive(Debug, Clone)]
pub(crate) struct InFile {
    /// What gives all the file's columns, to follow `FROM`.
    pub reader: Arc<str>,
    /// SQL for the column as it is stored, where the reader is called `file`.
    pub stored: String,
}

impl Column {
    pub fn new(name: String, sql_type: String, collated: bool) -> Self {
        Self {
            name,
            sql_type,
            collated,
            doubt: None,
            written: None,
            computed: None,
            in_file: None,
        }
    }

    pub(crate) fn computed_by(self, sql: String) -> Self {
        Self {
            computed: Some(sql),
            ..self
        }
    }

    /// Whether it is a struct's field or an expression, and not one of the relation's own columns.
    pub fn is_computed(&self) -> bool {
        self.computed.is_some()
    }

    /// As it is written in a constraint.
    pub fn spelt(&self) -> String {
        if self.is_computed() {
            self.name.clone()
        } else {
            display_name(&self.name)
        }
    }

    pub fn class(&self) -> Class {
        Class::of(&self.sql_type)
    }

    pub fn is_from_text_file(&self) -> bool {
        self.written.is_some()
    }

    /// Whether this is a text file's column in which two spellings of one value are one key.
    pub(crate) fn has_typed_key(&self) -> bool {
        let is_keyed_by_value = |written: &Written| match self.class() {
            Class::Text => false,
            class => class.is_temporal() || written.is_keyed_by_value,
        };
        self.written.as_ref().is_some_and(is_keyed_by_value) && !self.is_ambiguous()
    }

    /// The value in the column's type, in the relation called `alias`.
    pub(crate) fn typed_value(&self, alias: &str, dialect: &dyn Dialect) -> Value {
        let sql = match &self.computed {
            Some(sql) => sql.clone(),
            None => format!("{alias}.{}", dialect.identifier(&self.name)),
        };
        Value {
            collated: self.collated,
            ..Value::new(sql, &self.sql_type)
        }
    }

    /// The value that keys compare. In a text file, two spellings of one date or instant are one
    /// key, but numbers and text compare as they are written: version 1.10 is not version 1.1.
    pub(crate) fn key(&self, alias: &str, dialect: &dyn Dialect) -> Value {
        if self.has_typed_key() {
            self.typed_value(alias, dialect)
        } else {
            self.stored(alias, dialect)
        }
    }

    /// The value as the relation called `alias` holds it: in a text file, as it is written.
    pub fn stored(&self, alias: &str, dialect: &dyn Dialect) -> Value {
        match &self.written {
            Some(written) => Value::new(format!("{alias}.{}", written.column), dialect.text_type()),
            None => self.typed_value(alias, dialect),
        }
    }
}

/// What it costs to read a relation more than once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// Columns are read apart, and statistics may answer a scan.
    Columnar,
    /// Columnar, with so few rows that planning a second scan costs more than it saves.
    Small,
    /// A data frame that DuckDB reads in place. Each scan gives the same rows and reads columns
    /// apart, but there are no statistics or dictionaries to repay a further one.
    Frame,
    /// A view or a text file: each scan does all the work again.
    Streamed,
}

#[derive(Debug, Clone)]
pub struct Relation {
    /// What messages call it.
    pub name: String,
    /// What a user's expression may qualify its columns with.
    pub alias: String,
    /// SQL that may follow `FROM`.
    pub from: String,
    pub columns: Vec<Column>,
    pub storage: Storage,
}

impl Relation {
    pub fn find(&self, name: &str) -> Option<&Column> {
        let columns = || self.columns.iter();
        columns()
            .find(|column| column.name.eq_ignore_ascii_case(name))
            .or_else(|| columns().find(|column| column.name.to_lowercase() == name.to_lowercase()))
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        self.find(name).ok_or_else(|| {
            let names = || self.columns.iter().map(|column| column.name.as_str());
            let message = format!("{} has no column `{name}`", self.name);
            Error::missing(message, "columns", name, names)
        })
    }

    /// The same relation, in which each struct is followed by its fields, and those by theirs.
    pub fn with_fields(&self, dialect: &dyn Dialect) -> Self {
        let alias = dialect.identifier(&self.alias);
        let mut columns = Vec::new();
        let mut waiting: Vec<Column> = self.columns.iter().rev().cloned().collect();
        while let Some(column) = waiting.pop() {
            let whole = column.typed_value(&alias, dialect).sql;
            let fields = nested::fields(&column.sql_type).unwrap_or_default();
            for (name, sql_type) in fields.into_iter().rev() {
                let path = format!("{}.{}", column.spelt(), display_name(&name));
                if self.find(&path).is_none() {
                    let field = Column::new(path, sql_type, false);
                    waiting.push(field.computed_by(dialect.field(&whole, &name)));
                }
            }
            columns.push(column);
        }
        Self {
            columns,
            ..self.clone()
        }
    }

    /// The relation under its alias, to follow `FROM`.
    pub fn aliased(&self, dialect: &dyn Dialect) -> String {
        format!("{} AS {}", self.from, dialect.identifier(&self.alias))
    }

    /// A column's value as it is stored, for a query on [`Self::aliased`].
    pub fn value(&self, column: &Column, dialect: &dyn Dialect) -> Value {
        column.stored(&dialect.identifier(&self.alias), dialect)
    }

    /// A column's value as keys and groups compare it, for a query on [`Self::aliased`].
    pub fn key(&self, column: &Column, dialect: &dyn Dialect) -> Value {
        column.key(&dialect.identifier(&self.alias), dialect)
    }

    /// Every column in its type, which in a text file is not how it is stored.
    pub fn typed_columns(&self, dialect: &dyn Dialect) -> Vec<String> {
        let alias = dialect.identifier(&self.alias);
        let typed = |column: &Column| column.typed_value(&alias, dialect).sql;
        self.columns.iter().map(typed).collect()
    }

    /// A select list of the given columns, as they are stored and under their own names.
    pub fn select_list<'a>(
        &self,
        columns: impl IntoIterator<Item = &'a Column>,
        dialect: &dyn Dialect,
    ) -> String {
        let item = |column: &Column| {
            let value = self.value(column, dialect).sql;
            if column.is_from_text_file() || column.is_computed() {
                format!("{value} AS {}", dialect.identifier(&column.name))
            } else {
                value
            }
        };
        columns.into_iter().map(item).collect::<Vec<_>>().join(", ")
    }
}
