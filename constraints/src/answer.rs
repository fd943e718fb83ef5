//! The result of a user's own statement, with typed values.

#[derive(Debug, Clone, Default)]
pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// The session's time zone, if any cell is an instant.
    pub time_zone: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    Null,
    Boolean(bool),
    Integer(i128),
    /// A decimal or a float, in digits.
    Number(String),
    Text(String),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970, on a clock with no zone.
    Timestamp(i64),
    /// Microseconds since 1970 in UTC.
    Instant(i64),
    /// An interval in microseconds, with 30 days to a month.
    Interval(i64),
    List(Vec<Cell>),
    Struct(Vec<(String, Cell)>),
}
