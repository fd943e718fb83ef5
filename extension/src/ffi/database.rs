//! Handles for a database and for the connection that registers functions in it.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use libduckdb_sys as sys;

use super::Limits;
use super::errors::c_string;
use crate::Result;

/// A database that this process opened.
pub struct Database(sys::duckdb_database);

// SAFETY: DuckDB's database handle may be used from any thread.
unsafe impl Send for Database {}
// SAFETY: as above; connecting takes DuckDB's own lock.
unsafe impl Sync for Database {}

impl Database {
    pub(crate) fn open_without_functions(
        path: &str,
        settings: &[(String, String)],
    ) -> Result<Self> {
        let (mut config, mut raw, mut error) = (null_mut(), null_mut(), null_mut::<c_char>());
        // SAFETY: every pointer is live for its call, and the config and the error text are freed
        // once.
        unsafe {
            sys::duckdb_create_config(&mut config);
            let refused = settings.iter().find(|(name, value)| {
                sys::duckdb_set_config(config, c_string(name).as_ptr(), c_string(value).as_ptr())
                    != sys::DuckDBSuccess
            });
            if refused.is_none() {
                sys::duckdb_open_ext(c_string(path).as_ptr(), &mut raw, config, &mut error);
            }
            sys::duckdb_destroy_config(&mut config);
            if let Some((name, value)) = refused {
                return Err(format!(
                    "DuckDB does not accept `{value}` for the setting {name}"
                ));
            }
            if raw.is_null() {
                let message = text(error);
                sys::duckdb_free(error.cast());
                return Err(message);
            }
        }
        Ok(Self(raw))
    }

    pub fn connect(&self) -> Result<Connection> {
        // SAFETY: the database is open.
        unsafe { Connection::to(self.0) }
    }

    /// The handle, which is valid until this is dropped.
    pub fn raw(&self) -> sys::duckdb_database {
        self.0
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner. Open connections keep the database itself alive.
        unsafe { sys::duckdb_close(&mut self.0) }
    }
}

pub struct Connection {
    raw: sys::duckdb_connection,
    /// Shared by the functions that this connection registers.
    pub limits: Limits,
}

impl Connection {
    /// # Safety
    /// `database` must be open.
    pub(super) unsafe fn to(database: sys::duckdb_database) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the caller vouches for the database.
        match unsafe { sys::duckdb_connect(database, &mut raw) } {
            sys::DuckDBSuccess => Ok(Self {
                raw,
                limits: Limits::none(),
            }),
            _ => Err("cannot connect to the database".to_owned()),
        }
    }

    pub(super) fn raw(&self) -> sys::duckdb_connection {
        self.raw
    }

    /// Runs SQL, and says whether its last statement gave any row.
    pub fn run(&self, sql: &str) -> Result<bool> {
        // SAFETY: DuckDB fills the result even on failure, and it and its chunk are each destroyed
        // once.
        unsafe {
            let mut result: sys::duckdb_result = std::mem::zeroed();
            let outcome = match sys::duckdb_query(self.raw, c_string(sql).as_ptr(), &mut result) {
                sys::DuckDBSuccess => {
                    let mut chunk = sys::duckdb_fetch_chunk(result);
                    let has_rows = !chunk.is_null() && sys::duckdb_data_chunk_get_size(chunk) > 0;
                    sys::duckdb_destroy_data_chunk(&mut chunk);
                    Ok(has_rows)
                }
                _ => Err(text(sys::duckdb_result_error(&mut result))),
            };
            sys::duckdb_destroy_result(&mut result);
            outcome
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner.
        unsafe { sys::duckdb_disconnect(&mut self.raw) }
    }
}

/// # Safety
/// `message` must be null or a C string.
unsafe fn text(message: *const c_char) -> String {
    if message.is_null() {
        return "DuckDB gave no reason".to_owned();
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(message) }
        .to_string_lossy()
        .into_owned()
}
