//! Puts the SQL functions into a database.

use super::{
    calls, customs, describe, deviation, failing_rows, files, key_counts, macros, most_frequent,
    order, orphans, predicates, profile, suspects, tallies, verify,
};
use crate::Result;
use crate::ffi::{Connection, Database};

impl Database {
    /// Opens a database with the native functions in it.
    pub fn open(path: &str, settings: &[(String, String)]) -> Result<Self> {
        let database = Self::open_without_functions(path, settings)?;
        register_natives(&database.connect()?)?;
        Ok(database)
    }
}

/// Registers what a planned query needs.
pub fn register_natives(connection: &Connection) -> Result<()> {
    connection.register_aggregate::<key_counts::KeyCounts<false>>()?;
    connection.register_aggregate::<key_counts::KeyCounts<true>>()?;
    connection.register_aggregate::<tallies::GroupTallies>()?;
    connection.register_aggregate::<orphans::OrphanCount>()?;
    connection.register_aggregate::<order::GapCount<false>>()?;
    connection.register_aggregate::<order::GapCount<true>>()?;
    connection.register_aggregate::<order::OverlapCount<false>>()?;
    connection.register_aggregate::<order::OverlapCount<true>>()?;
    connection.register_aggregate::<profile::ProfileCounts<false>>()?;
    connection.register_aggregate::<profile::ProfileCounts<true>>()?;
    connection.register_aggregate::<most_frequent::MostFrequent>()?;
    connection.register_aggregate::<deviation::Deviation>()?;
    connection.register_aggregate::<suspects::RepeatFilter>()?;
    connection.register_aggregate::<suspects::OrphanFilter>()?;
    connection.register_volatile_scalar(&suspects::IS_SUSPECT)?;
    connection.register_scalar(&order::IS_WITHIN)?;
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
    connection.register_scalar(&customs::NOTE_MACRO)?;
    connection.register_aggregate::<failing_rows::FailingRows>()?;
    macros::create(connection)
}
