//! SQL that looks a row's key up in a parent table. Each pair is one part of the key: the row's
//! value, and then the parent's.

use crate::sql::{Select, has_null, named, sql_of};
use crate::{Class, Value};

/// The alias under which a pair's second value reads the parent.
pub const PARENT: &str = "__parent";

/// Whether the row's key has no NULL, and no row of the table expression `parent` has it.
pub fn is_missing_from(parent: &str, pairs: &[(Value, Value)]) -> String {
    let (keys, equal) = (keys_of(parent, pairs), matches_key(pairs));
    let is_partial = has_null(pairs.iter().map(|(own, _)| own));
    format!("NOT {is_partial} AND NOT EXISTS (SELECT 1 FROM {keys} WHERE {equal})")
}

/// A table expression that has only the parent's key. If it had the parent's columns, a name in the
/// row's own expression could mean one of those.
pub fn keys_of(parent: &str, pairs: &[(Value, Value)]) -> String {
    let key = sql_of(pairs.iter().map(|(_, theirs)| theirs));
    Select::from(format!("{parent} AS {PARENT}"))
        .list(named("__key", &key))
        .aliased("__keys")
}

/// The condition that joins a row to [`keys_of`] its parent.
pub fn matches_key(pairs: &[(Value, Value)]) -> String {
    let equal = pairs.iter().enumerate().map(|(at, (own, theirs))| {
        exactly_equal(
            own,
            &Value::new(format!("__keys.__key{at}"), &theirs.sql_type),
        )
    });
    equal.collect::<Vec<_>>().join(" AND ")
}

/// SQL compares an exact number with a float as floats, in which 2⁵³ + 1 equals 2⁵³.
fn exactly_equal(left: &Value, right: &Value) -> String {
    let equal = format!("{} = {}", left.sql, right.sql);
    let (float, exact) = if left.class == Class::Float {
        (left, right)
    } else {
        (right, left)
    };
    if float.class == Class::Float && matches!(exact.class, Class::Integer | Class::Decimal) {
        return format!(
            "{equal} AND TRY_CAST({} AS {}) = {}",
            float.sql, exact.sql_type, exact.sql
        );
    }
    equal
}
