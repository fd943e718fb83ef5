//! What is counted about a key.

/// SQL for each count. The `null_` counts are the part of the others that comes from keys with a
/// NULL in them.
#[derive(Clone)]
pub struct KeyCounts {
    pub rows: String,
    pub distinct_keys: String,
    pub repeated_rows: String,
    pub repeated_keys: String,
    pub null_rows: String,
    pub null_keys: String,
    pub null_repeated_rows: String,
    /// From a native count: the hashes of the repeated keys, or of some hundreds of them.
    pub hashes: Option<String>,
}

impl KeyCounts {
    /// `count` gets each count's field in the native result, and its aggregate over a row for each
    /// key.
    pub(super) fn from_fn(mut count: impl FnMut(&str, &str) -> String) -> Self {
        Self {
            rows: count("row_count", "sum(__rows)"),
            distinct_keys: count("distinct_keys", "count(*)"),
            repeated_rows: count("repeated_rows", "sum(CASE WHEN __rows > 1 THEN __rows END)"),
            repeated_keys: count("repeated_keys", "count_if(__rows > 1)"),
            null_rows: count("null_rows", "sum(CASE WHEN __has_null THEN __rows END)"),
            null_keys: count("null_keys", "count_if(__has_null)"),
            null_repeated_rows: count(
                "null_repeated_rows",
                "sum(CASE WHEN __has_null AND __rows > 1 THEN __rows END)",
            ),
            hashes: None,
        }
    }
}
