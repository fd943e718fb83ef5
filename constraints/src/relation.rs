//! What the planner knows about the rows that it checks.

use crate::text_file::Written;
use crate::{Dialect, Error, Result, display_name};

const ZONED_TIMESTAMPS: [&str; 4] = [
    "TIMESTAMP WITH TIME ZONE",
    "TIMESTAMPTZ",
    "TIMESTAMPTZ_NS",
    "TIMESTAMP_LTZ",
];
/// Types that have a class, but that the native functions do not read.
const WITHOUT_KERNELS: [&str; 1] = ["BIGNUM"];

/// The kinds of type that constraints tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Boolean,
    /// Whole numbers that fit a signed 64-bit integer.
    Integer,
    /// All other exact numbers.
    Decimal,
    Float,
    Text,
    Enum,
    Uuid,
    Blob,
    Date,
    Time,
    Timestamp,
    Other,
}

impl Class {
    /// The class of a type as either engine names it.
    pub fn of(sql_type: &str) -> Self {
        let upper = sql_type.to_uppercase();
        if upper.ends_with(']') {
            return Self::Other;
        }
        match upper
            .split(" COLLATE ")
            .flat_map(|plain| plain.split('('))
            .next()
            .unwrap_or_default()
        {
            "BOOLEAN" => Self::Boolean,
            "TINYINT" | "SMALLINT" | "INTEGER" | "INT" | "BIGINT" | "UTINYINT" | "USMALLINT"
            | "UINTEGER" => Self::Integer,
            "UBIGINT" | "HUGEINT" | "UHUGEINT" | "BIGNUM" | "DECIMAL" => Self::Decimal,
            "FLOAT" | "DOUBLE" => Self::Float,
            "VARCHAR" | "STRING" | "CHAR" => Self::Text,
            "ENUM" => Self::Enum,
            "UUID" => Self::Uuid,
            "BLOB" | "BINARY" => Self::Blob,
            "DATE" => Self::Date,
            "TIME" | "TIME_NS" => Self::Time,
            "TIMESTAMP" | "TIMESTAMP_S" | "TIMESTAMP_MS" | "TIMESTAMP_NS" | "TIMESTAMP_NTZ" => {
                Self::Timestamp
            }
            zoned if ZONED_TIMESTAMPS.contains(&zoned) => Self::Timestamp,
            _ => Self::Other,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal | Self::Float)
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    /// In a text file, the type that the first rows suggest.
    pub sql_type: String,
    /// Whether text that differs in its bytes may still be equal.
    pub collated: bool,
    /// Why a check that names this column cannot be trusted, such as a file of a glob that lacks it.
    pub doubt: Option<String>,
    pub(crate) written: Option<Written>,
}

impl Column {
    pub fn new(name: String, sql_type: String, collated: bool) -> Self {
        Self {
            name,
            sql_type,
            collated,
            doubt: None,
            written: None,
        }
    }

    pub fn class(&self) -> Class {
        Class::of(&self.sql_type)
    }

    pub fn is_from_text_file(&self) -> bool {
        self.written.is_some()
    }

    /// The value as the relation called `alias` holds it: in a text file, as it is written.
    pub fn stored(&self, alias: &str, dialect: &dyn Dialect) -> Value {
        match &self.written {
            Some(written) => Value::new(format!("{alias}.{}", written.column), dialect.text_type()),
            None => Value {
                collated: self.collated,
                ..Value::new(
                    format!("{alias}.{}", dialect.identifier(&self.name)),
                    &self.sql_type,
                )
            },
        }
    }
}

/// An SQL expression and its type.
#[derive(Debug, Clone)]
pub struct Value {
    pub sql: String,
    pub sql_type: String,
    pub class: Class,
    pub collated: bool,
}

impl Value {
    pub fn new(sql: String, sql_type: &str) -> Self {
        Self {
            sql,
            sql_type: sql_type.to_owned(),
            class: Class::of(sql_type),
            collated: false,
        }
    }

    pub fn cast(&self, sql_type: &str) -> Self {
        if self.sql_type == sql_type {
            self.clone()
        } else {
            Self::new(format!("CAST({} AS {sql_type})", self.sql), sql_type)
        }
    }

    pub fn text(&self, dialect: &dyn Dialect) -> Self {
        if self.class == Class::Text {
            self.clone()
        } else {
            self.cast(dialect.text_type())
        }
    }

    /// Whether values are equal exactly when their bytes are, which is all that a native kernel can see.
    pub(crate) fn is_native(&self) -> bool {
        self.class != Class::Other
            && !self.collated
            && !WITHOUT_KERNELS.contains(&self.sql_type.as_str())
    }

    /// Whether it is a timestamp that names an instant, whatever the session's time zone.
    pub(crate) fn has_time_zone(&self) -> bool {
        ZONED_TIMESTAMPS.contains(&self.sql_type.as_str())
    }

    /// A timestamp in the precision that intervals and the clock have. Any other value stays as it is.
    pub(crate) fn in_microseconds(&self) -> Self {
        match self.sql_type.as_str() {
            "TIMESTAMPTZ_NS" => self.cast("TIMESTAMPTZ"),
            "TIMESTAMP_S" | "TIMESTAMP_MS" | "TIMESTAMP_NS" => self.cast("TIMESTAMP"),
            _ => self.clone(),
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
        const SHOWN: usize = 12;
        self.find(name).ok_or_else(|| {
            let names = || self.columns.iter().map(|column| column.name.as_str());
            let shown = names()
                .take(SHOWN)
                .map(display_name)
                .collect::<Vec<_>>()
                .join(", ");
            let more = if self.columns.len() > SHOWN {
                ", …"
            } else {
                ""
            };
            Error::new(format!("{} has no column `{name}`", self.name))
                .at(name)
                .help(format!("its columns are {shown}{more}"))
                .suggest(name, names())
        })
    }

    /// The relation under its alias, to follow `FROM`.
    pub fn aliased(&self, dialect: &dyn Dialect) -> String {
        format!("{} AS {}", self.from, dialect.identifier(&self.alias))
    }

    /// A column's value as it is stored, for a query on [`Self::aliased`].
    pub fn value(&self, column: &Column, dialect: &dyn Dialect) -> Value {
        column.stored(&dialect.identifier(&self.alias), dialect)
    }

    /// A select list of the given columns, as they are stored and under their own names.
    pub fn select_list<'a>(
        &self,
        columns: impl IntoIterator<Item = &'a Column>,
        dialect: &dyn Dialect,
    ) -> String {
        let item = |column: &Column| match column.written {
            Some(_) => format!(
                "{} AS {}",
                self.value(column, dialect).sql,
                dialect.identifier(&column.name)
            ),
            None => self.value(column, dialect).sql,
        };
        columns.into_iter().map(item).collect::<Vec<_>>().join(", ")
    }
}
