//! SQL expressions with their types.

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
        let without_collation = upper.split(" COLLATE ").next().unwrap_or_default();
        let name = without_collation.split('(').next().unwrap_or_default();
        match name {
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

    /// Whether values are equal exactly when their bytes are, which is all that a native kernel can
    /// see.
    pub(crate) fn is_native(&self) -> bool {
        self.class != Class::Other
            && !self.collated
            && !WITHOUT_KERNELS.contains(&self.sql_type.as_str())
    }

    /// Whether a kernel can compare the two.
    pub(crate) fn has_same_bytes_as(&self, other: &Self) -> bool {
        self.sql_type == other.sql_type && self.is_native() && other.is_native()
    }

    /// Whether it is a timestamp that names an instant, whatever the session's time zone.
    pub(crate) fn has_time_zone(&self) -> bool {
        ZONED_TIMESTAMPS.contains(&self.sql_type.as_str())
    }

    /// A timestamp in the precision that intervals and the clock have. Any other value stays as it
    /// is.
    pub(crate) fn in_microseconds(&self) -> Self {
        match self.sql_type.as_str() {
            "TIMESTAMPTZ_NS" => self.cast("TIMESTAMPTZ"),
            "TIMESTAMP_S" | "TIMESTAMP_MS" | "TIMESTAMP_NS" => self.cast("TIMESTAMP"),
            _ => self.clone(),
        }
    }
}
