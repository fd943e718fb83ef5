//! The pieces of Spark SQL that both the dialect and its casts are built from.

pub fn string(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

pub fn raise(message: &str) -> String {
    format!("raise_error({message})")
}

/// Spark's text functions follow a column's collation, where DuckDB's see its bytes.
pub fn bytewise(text: &str) -> String {
    format!("({text} COLLATE UTF8_BINARY)")
}

/// Whether the whole text matches a pattern in Java's syntax.
pub fn full_match(text: &str, pattern: &str) -> String {
    format!(
        "({} RLIKE {})",
        bytewise(text),
        string(&format!(r"\A(?:{pattern})\z"))
    )
}
