//! What `LOAD` calls.

use libduckdb_sys as sys;

use super::Connection;
use super::errors::guarded;

/// # Safety
/// Only DuckDB calls this, with the handles of the load in progress.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rowgate_init_c_api(
    info: sys::duckdb_extension_info,
    access: *const sys::duckdb_extension_access,
) -> bool {
    // SAFETY: DuckDB keeps `info`, `access` and the database alive for the whole call.
    unsafe {
        let outcome = guarded(|| {
            if !sys::duckdb_rs_extension_api_init(info, access, "v1.2.0")? {
                return Err("rowgate needs version 1.2.0 of DuckDB's C API".to_owned());
            }
            let database = (*access)
                .get_database
                .and_then(|get| get(info).as_ref())
                .ok_or("DuckDB gave no database")?;
            // Dropped before the load ends: a connection that stayed open would keep the database
            // from closing.
            let connection = Connection::to(*database)?;
            crate::register_natives(&connection)?;
            crate::register_table_functions(&connection)
        });
        if let (Err(message), Some(set_error)) = (&outcome, (*access).set_error) {
            set_error(info, message.as_ptr());
        }
        outcome.is_ok()
    }
}
