//! The SQL functions: native ones that planned queries call, and the table functions that users call.

mod arguments;
mod calls;
mod counters;
pub mod describe;
mod encode;
mod files;
mod fingerprint;
mod key_counts;
mod limits;
mod macros;
mod order;
mod orphans;
mod predicates;
mod profile;
mod repeated_texts;
mod tallies;
mod verify;

use crate::Result;
use crate::ffi::Connection;

/// Registers what a planned query needs.
pub fn register_natives(connection: &Connection) -> Result<()> {
    connection.register_aggregate::<key_counts::KeyCounts<false>>()?;
    connection.register_aggregate::<key_counts::KeyCounts<true>>()?;
    connection.register_aggregate::<tallies::GroupTallies>()?;
    connection.register_aggregate::<orphans::OrphanCount>()?;
    connection.register_aggregate::<order::GapCount>()?;
    connection.register_aggregate::<order::OverlapCount>()?;
    connection.register_aggregate::<profile::ProfileCounts<false>>()?;
    connection.register_aggregate::<profile::ProfileCounts<true>>()?;
    describe::register(connection)?;
    verify::register(connection)?;
    predicates::ALL
        .iter()
        .try_for_each(|scalar| connection.register_scalar(scalar))
}

/// Registers the `rowgate.` table functions, which need the native ones.
pub fn register_table_functions(connection: &Connection) -> Result<()> {
    calls::ALL
        .iter()
        .try_for_each(|scalar| connection.register_scalar(scalar))?;
    connection.register_scalar(&files::NOTE_SETTINGS)?;
    macros::create(connection)
}

/// One field of every part of an aggregate.
fn each<'a, P, F>(
    parts: &'a mut [&mut P],
    field: impl Fn(&'a mut P) -> &'a mut F,
) -> Vec<&'a mut F> {
    parts.iter_mut().map(|part| field(part)).collect()
}
