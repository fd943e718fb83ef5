//! The types in the signatures of native functions.

use libduckdb_sys as sys;

use super::errors::c_string;

#[derive(Clone, Copy)]
pub enum Type {
    Any,
    Boolean,
    Count,
    /// As an aggregate's result, the bits of its one value.
    Float,
    Text,
    /// As an aggregate's result, the bytes of its values.
    Blob,
    Counts(&'static [&'static str]),
    /// As `Counts`, with a last field `hashes` that holds any further values as 16 hex digits each.
    CountsAndHashes(&'static [&'static str]),
    /// A list of `Counts`.
    CountsList(&'static [&'static str]),
    /// A list of `Counts`, each with a last field `occurrences`.
    Histogram(&'static [&'static str]),
}

pub(super) struct LogicalType(pub sys::duckdb_logical_type);

impl Type {
    pub(super) fn logical(self) -> LogicalType {
        let id = match self {
            Self::Any => sys::DUCKDB_TYPE_DUCKDB_TYPE_ANY,
            Self::Boolean => sys::DUCKDB_TYPE_DUCKDB_TYPE_BOOLEAN,
            Self::Count => sys::DUCKDB_TYPE_DUCKDB_TYPE_BIGINT,
            Self::Float => sys::DUCKDB_TYPE_DUCKDB_TYPE_DOUBLE,
            Self::Text => sys::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR,
            Self::Blob => sys::DUCKDB_TYPE_DUCKDB_TYPE_BLOB,
            Self::Counts(counts) => return structure(counts, None),
            Self::CountsAndHashes(counts) => {
                return structure(counts, Some(("hashes", Self::Text)));
            }
            Self::CountsList(counts) => return list(&structure(counts, None)),
            Self::Histogram(counts) => {
                return list(&structure(counts, Some(("occurrences", Self::Count))));
            }
        };
        // SAFETY: the id is that of a type with no parameters.
        LogicalType(unsafe { sys::duckdb_create_logical_type(id) })
    }
}

fn list(item: &LogicalType) -> LogicalType {
    // SAFETY: the item's type is live, and DuckDB copies it.
    LogicalType(unsafe { sys::duckdb_create_list_type(item.0) })
}

fn structure(counts: &[&str], last: Option<(&str, Type)>) -> LogicalType {
    let fields = counts.iter().map(|name| (*name, Type::Count)).chain(last);
    let (names, fields): (Vec<_>, Vec<_>) = fields
        .map(|(name, field)| (c_string(name), field.logical()))
        .unzip();
    let mut types: Vec<_> = fields.iter().map(|field| field.0).collect();
    let mut names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    // SAFETY: both arrays have one live entry for each field, and DuckDB copies them.
    LogicalType(unsafe {
        sys::duckdb_create_struct_type(types.as_mut_ptr(), names.as_mut_ptr(), fields.len() as u64)
    })
}

impl Drop for LogicalType {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner.
        unsafe { sys::duckdb_destroy_logical_type(&mut self.0) }
    }
}
