//! DuckDB's `TRY_CAST` in Spark SQL. Spark's own takes `5d` for a number and `2024` for a date, and
//! `1.5` for no integer.
//!
//! So the text's form is tested first. A form that both engines read alike is cast, one that only
//! DuckDB might read stops the query, and any other is NULL.

use super::syntax::{full_match, raise, string};
use crate::{Class, Value};

const NUMBER: &str = r"\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?\s*";
const NOT_FINITE: &str = r"\s*(?i:[+-]?inf(?:inity)?|nan)\s*";
const ODD_NUMBER: &str = r"\s*[+-]?(?:[\d_.]+[eE][+-]?[\d_.]*|[\d.]*\d_[\d_.]+|0[xXbB][\p{XDigit}_]+|(?i:nan\(.*)|(?<=[+-])(?i:nan|-[\d.].*))\s*";
const TIMESTAMP: &str = r"\s*(?!0000)\d{4}-\d\d?-\d\d?(?:[ T](?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?(?:Z|[+-](?:0\d|1[0-4])(?::[0-5]\d)?)?)?)?";
const ODD_TIMESTAMP: &str = r"(?s)\s*-?(?:\d{2,}([-/\\ ])\d\d?\1\d.*|(?i:inf(?:inity)?|epoch)\s*)";

/// `text` as a value of the type, or NULL.
pub fn read_text(text: &str, sql_type: &str) -> String {
    let cast = |sql: &str| format!("TRY_CAST({sql} AS {sql_type})");
    let (form, value, odd) = match Class::of(sql_type) {
        Class::Integer => (
            NUMBER.to_owned(),
            cast(&format!("round(TRY_CAST({text} AS DECIMAL(38, 18)))")),
            ODD_NUMBER,
        ),
        Class::Decimal => (NUMBER.to_owned(), cast(text), ODD_NUMBER),
        Class::Float => (format!("{NUMBER}|{NOT_FINITE}"), cast(text), ODD_NUMBER),
        Class::Date | Class::Timestamp => (TIMESTAMP.to_owned(), cast(text), ODD_TIMESTAMP),
        Class::Boolean => {
            return format!(
                "CASE WHEN {} THEN {} END",
                full_match(text, "(?i)[tfyn01]|true|false|yes|no"),
                cast(text)
            );
        }
        Class::Text => return text.to_owned(),
        _ => return refusal(text, sql_type),
    };
    format!(
        "CASE WHEN {} THEN {value} WHEN {} THEN {} END",
        full_match(text, &form),
        full_match(text, odd),
        refusal(text, sql_type)
    )
}

fn refusal(text: &str, what: &str) -> String {
    let after = string(&format!("' as {what} the way DuckDB does"));
    raise(&format!(r"concat('Spark cannot read \'', {text}, {after})"))
}

/// `text` as a timestamp in a `strptime` format, or NULL.
pub fn read_timestamp(text: &str, format: &str) -> String {
    let mut java = String::new();
    let mut chars = format.chars();
    while let Some(ch) = chars.next() {
        match (ch, if ch == '%' { chars.next() } else { None }) {
            (_, Some('Y')) => java += "yyyy",
            (_, Some('m')) => java += "M",
            (_, Some('d')) => java += "d",
            (_, Some('H')) => java += "H",
            (_, Some('I')) => java += "h",
            (_, Some('M')) => java += "m",
            (_, Some('S')) => java += "s",
            (_, Some('p')) => java += "a",
            (_, Some('b')) => java += "MMM",
            (_, Some('B')) => java += "MMMM",
            ('-' | '/' | '.' | ':' | ',' | ' ', None) => java.push(ch),
            // The engines put a year of two digits in different centuries.
            _ => {
                return format!(
                    "CASE WHEN {text} IS NOT NULL THEN {} END",
                    refusal(text, format)
                );
            }
        }
    }
    format!("try_to_timestamp({text}, {})", string(&java))
}

/// The cast to a type as a user names it, or `None` if the engines would disagree on which values
/// convert.
pub fn try_cast(value: &Value, name: &str) -> Option<String> {
    let name = name.to_uppercase();
    let (head, parameters) = name.split_once('(').unwrap_or((&name, ""));
    let target = match (head.trim(), parameters) {
        ("VARCHAR" | "TEXT" | "STRING", _) => return Some(value.sql.clone()),
        ("DECIMAL" | "NUMERIC", "") => "DECIMAL(18, 3)".to_owned(),
        ("DECIMAL" | "NUMERIC", digits) => format!("DECIMAL({digits}"),
        ("BOOL", "") => "BOOLEAN".to_owned(),
        ("DOUBLE PRECISION", "") => "DOUBLE".to_owned(),
        ("DATETIME" | "TIMESTAMPTZ", "") => "TIMESTAMP".to_owned(),
        (
            "BOOLEAN" | "TINYINT" | "SMALLINT" | "INT" | "INTEGER" | "BIGINT" | "DOUBLE" | "DATE"
            | "TIMESTAMP",
            "",
        ) => name,
        _ => return None,
    };
    let source = match (value.class, Class::of(&target)) {
        (Class::Text, _) => return Some(read_text(&value.sql, &target)),
        // Spark would cut the fraction off.
        (Class::Decimal, Class::Integer) => format!("round({})", value.sql),
        (Class::Float, Class::Integer) => format!("bround({})", value.sql),
        (from, to)
            if from == to
                || from.is_number() && to.is_number()
                || from.is_temporal() && to.is_temporal() =>
        {
            value.sql.clone()
        }
        _ => return None,
    };
    Some(format!("TRY_CAST({source} AS {target})"))
}

/// Spark's name for a type that may be written as in DuckDB.
pub fn spark_type(name: &str) -> String {
    if let Some(element) = name.strip_suffix("[]") {
        return format!("ARRAY<{}>", spark_type(element));
    }
    let upper = name.to_uppercase();
    let own = match upper.split('(').next().unwrap_or_default().trim() {
        "VARCHAR" | "TEXT" | "CHAR" => "STRING",
        "INT1" => "TINYINT",
        "INT2" => "SMALLINT",
        "INT4" => "INT",
        "INT8" => "BIGINT",
        "FLOAT4" => "FLOAT",
        "FLOAT8" | "DOUBLE PRECISION" => "DOUBLE",
        "BOOL" => "BOOLEAN",
        "BLOB" | "BYTEA" => "BINARY",
        "DATETIME" => "TIMESTAMP_NTZ",
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => "TIMESTAMP",
        _ => name,
    };
    own.to_owned()
}
