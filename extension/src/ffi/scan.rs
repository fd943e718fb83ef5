//! Offers a [`Scan`] of files to DuckDB as a table function with no parameters.

use std::ffi::c_void;
use std::sync::Arc;

use libduckdb_sys as sys;
use rowgate_constraints::file::{BatchColumn, Cursor, Pass, Scan};

use super::errors::{c_string, guarded};
use super::limits::free;
use super::{Connection, Type};
use crate::Result;

/// The function's first column, which is always NULL. DuckDB asks for the first if it only counts rows.
const FILLER: &str = "filler";
/// DuckDB keeps a text of up to this many bytes in its handle.
const INLINE_BYTES: usize = 12;

/// What the threads of one query share.
struct Shared {
    pass: Pass,
    /// For each column of a chunk, whether it is the batch's next one, or else the filler.
    is_read: Vec<bool>,
}

impl Connection {
    pub fn register_scan(&self, name: &str, scan: Arc<Scan>) -> Result<()> {
        // SAFETY: DuckDB copies what it is given, and owns the extra info from here on.
        let state = unsafe {
            let mut function = sys::duckdb_create_table_function();
            sys::duckdb_table_function_set_name(function, c_string(name).as_ptr());
            sys::duckdb_table_function_set_extra_info(
                function,
                boxed(scan),
                Some(free::<Arc<Scan>>),
            );
            sys::duckdb_table_function_supports_projection_pushdown(function, true);
            sys::duckdb_table_function_set_bind(function, Some(bind));
            sys::duckdb_table_function_set_init(function, Some(start));
            sys::duckdb_table_function_set_local_init(function, Some(start_thread));
            sys::duckdb_table_function_set_function(function, Some(read));
            let state = sys::duckdb_register_table_function(self.raw(), function);
            sys::duckdb_destroy_table_function(&mut function);
            state
        };
        if state == sys::DuckDBSuccess {
            Ok(())
        } else {
            Err(format!("cannot register {name}"))
        }
    }
}

fn boxed<T>(value: T) -> *mut c_void {
    Box::into_raw(Box::new(value)).cast()
}

unsafe extern "C" fn bind(info: sys::duckdb_bind_info) {
    let outcome = guarded(|| {
        // SAFETY: the extra info is what was registered.
        let scan = unsafe { &*sys::duckdb_bind_get_extra_info(info).cast::<Arc<Scan>>() };
        let text = Type::Text.logical();
        for name in std::iter::once(FILLER.to_owned()).chain(scan.column_names()) {
            // SAFETY: DuckDB copies the name and the type.
            unsafe { sys::duckdb_bind_add_result_column(info, c_string(&name).as_ptr(), text.0) }
        }
        Ok(())
    });
    if let Err(message) = outcome {
        // SAFETY: `info` is live during the call, and DuckDB copies the message.
        unsafe { sys::duckdb_bind_set_error(info, message.as_ptr()) }
    }
}

unsafe extern "C" fn start(info: sys::duckdb_init_info) {
    let outcome = guarded(|| {
        // SAFETY: the extra info is what was registered, each index is below the count, and DuckDB
        // owns the shared state from here on.
        unsafe {
            let scan = &*sys::duckdb_init_get_extra_info(info).cast::<Arc<Scan>>();
            let width = scan.column_names().count() as u64;
            let asked: Vec<u64> = (0..sys::duckdb_init_get_column_count(info))
                .map(|at| sys::duckdb_init_get_column_index(info, at))
                .collect();
            let is_read = |index: &u64| (1..=width).contains(index);
            let columns = asked.iter().filter(|index| is_read(index));
            let columns: Vec<usize> = columns.map(|index| *index as usize - 1).collect();
            let shared = Shared {
                pass: scan.pass(&columns),
                is_read: asked.iter().map(is_read).collect(),
            };
            sys::duckdb_init_set_max_threads(info, scan.part_count() as u64);
            sys::duckdb_init_set_init_data(info, boxed(shared), Some(free::<Shared>));
        }
        Ok(())
    });
    if let Err(message) = outcome {
        // SAFETY: `info` is live during the call, and DuckDB copies the message.
        unsafe { sys::duckdb_init_set_error(info, message.as_ptr()) }
    }
}

/// The shared state cannot be reached from here, so the cursor is made at the first read.
unsafe extern "C" fn start_thread(info: sys::duckdb_init_info) {
    // SAFETY: DuckDB owns the state from here on.
    unsafe {
        sys::duckdb_init_set_init_data(info, boxed(None::<Cursor>), Some(free::<Option<Cursor>>))
    }
}

unsafe extern "C" fn read(info: sys::duckdb_function_info, chunk: sys::duckdb_data_chunk) {
    let outcome = guarded(|| {
        // SAFETY: both states are those that were set, and only this thread has the second. The
        // chunk is fresh, and has a flat vector of full size for each column that was asked for.
        unsafe {
            let shared = &*sys::duckdb_function_get_init_data(info).cast::<Shared>();
            let cursor =
                &mut *sys::duckdb_function_get_local_init_data(info).cast::<Option<Cursor>>();
            let cursor = cursor
                .get_or_insert_with(|| shared.pass.cursor(sys::duckdb_vector_size() as usize));
            let batch = shared
                .pass
                .read(cursor)
                .map_err(|error| error.to_string())?;
            let mut columns = batch.columns().iter();
            for (at, is_read) in shared.is_read.iter().enumerate() {
                let vector = sys::duckdb_data_chunk_get_vector(chunk, at as u64);
                match is_read.then(|| columns.next()).flatten() {
                    Some(column) => write_texts(vector, column, batch.rows())?,
                    None => validity(vector, batch.rows()).fill(0),
                }
            }
            sys::duckdb_data_chunk_set_size(chunk, batch.rows() as u64);
        }
        Ok(())
    });
    if let Err(message) = outcome {
        // SAFETY: `info` is live during the call, and DuckDB copies the message.
        unsafe { sys::duckdb_function_set_error(info, message.as_ptr()) }
    }
}

/// Hands the vector all bytes as one text, and points each row's handle into that. A call for each
/// value would take longer than parsing it did.
///
/// # Safety
/// The vector must be a flat one of text, with room for the rows and for at least one.
unsafe fn write_texts(vector: sys::duckdb_vector, column: &BatchColumn, rows: usize) -> Result<()> {
    let bytes = &column.bytes;
    // SAFETY: the caller vouches for the room. The vector keeps its copy of the bytes for as long
    // as its handles live, and each span lies within them.
    unsafe {
        sys::duckdb_vector_assign_string_element_len(
            vector,
            0,
            bytes.as_ptr().cast(),
            bytes.len() as u64,
        );
        let handles = sys::duckdb_vector_get_data(vector).cast::<[u64; 2]>();
        let [length, copy] = *handles;
        if length as u32 as usize != bytes.len() {
            return Err("DuckDB did not take a batch of texts".to_owned());
        }
        let handles = std::slice::from_raw_parts_mut(handles, rows);
        for (row, (handle, span)) in handles.iter_mut().zip(&column.spans).enumerate() {
            match span {
                Some(span) => *handle = handle_of(bytes, span.start as usize, span.len(), copy),
                None => {
                    *handle = [0; 2];
                    validity(vector, rows)[row / 64] &= !(1 << (row % 64));
                }
            }
        }
    }
    Ok(())
}

/// DuckDB's string for a part of `bytes`, of which it has a copy at the address `copy`.
#[inline(always)]
fn handle_of(bytes: &[u8], start: usize, length: usize, copy: u64) -> [u64; 2] {
    let rest = &bytes[start..];
    let first = rest.first_chunk::<16>().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    let own = u128::from_le_bytes(first) & ((1 << (8 * length.min(INLINE_BYTES))) - 1);
    let inline = own << 32 | length as u128;
    if length <= INLINE_BYTES {
        [inline as u64, (inline >> 64) as u64]
    } else {
        [inline as u64, copy + start as u64]
    }
}

/// # Safety
/// The vector must be flat, hold the rows and live for `'a`.
unsafe fn validity<'a>(vector: sys::duckdb_vector, rows: usize) -> &'a mut [u64] {
    // SAFETY: the first call makes the mask, with a bit for each row.
    unsafe {
        sys::duckdb_vector_ensure_validity_writable(vector);
        std::slice::from_raw_parts_mut(sys::duckdb_vector_get_validity(vector), rows.div_ceil(64))
    }
}
