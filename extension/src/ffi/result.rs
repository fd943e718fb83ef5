//! Writes what an aggregate counted to its result.

use libduckdb_sys as sys;

use super::Type;
use crate::Result;

/// # Safety
/// `result` must be a flat vector of the type `returns` that has the row.
pub(super) unsafe fn write(
    result: sys::duckdb_vector,
    row: u64,
    returns: Type,
    values: &[u64],
) -> Result<()> {
    // SAFETY: each arm follows the layout that `Type::logical` gives its type.
    unsafe {
        match returns {
            Type::Counts(names) => write_fields(result, row, values.iter().take(names.len())),
            Type::CountsAndHashes(names) => {
                write_fields(result, row, values.iter().take(names.len()));
                let hashes: String = values
                    .iter()
                    .skip(names.len())
                    .map(|hash| format!("{hash:016x}"))
                    .collect();
                let field = sys::duckdb_struct_vector_get_child(result, names.len() as u64);
                sys::duckdb_vector_assign_string_element_len(
                    field,
                    row,
                    hashes.as_ptr().cast(),
                    hashes.len() as u64,
                );
            }
            Type::CountsList(names) | Type::Histogram(names) => {
                let has_occurrences = matches!(returns, Type::Histogram(_));
                let items = values.chunks_exact(names.len() + usize::from(has_occurrences));
                let (offset, length) =
                    (sys::duckdb_list_vector_get_size(result), items.len() as u64);
                if sys::duckdb_list_vector_reserve(result, offset + length) != sys::DuckDBSuccess {
                    return Err(format!(
                        "out of memory: DuckDB has no room for a list of {length}"
                    ));
                }
                for (at, item) in (offset..).zip(items) {
                    write_fields(sys::duckdb_list_vector_get_child(result), at, item.iter());
                }
                sys::duckdb_list_vector_set_size(result, offset + length);
                write_value(result, row, sys::duckdb_list_entry { offset, length });
            }
            Type::Blob => sys::duckdb_vector_assign_string_element_len(
                result,
                row,
                values.as_ptr().cast(),
                size_of_val(values) as u64,
            ),
            Type::Count | Type::Float => write_value(result, row, values[0]),
            Type::Any | Type::Boolean | Type::Text => {
                unreachable!("no aggregate returns this type")
            }
        }
    }
    Ok(())
}

/// # Safety
/// `vector` must be a flat struct that has the row, and a leading count for each value.
unsafe fn write_fields<'a>(
    vector: sys::duckdb_vector,
    row: u64,
    values: impl Iterator<Item = &'a u64>,
) {
    for (field, &value) in (0..).zip(values) {
        // SAFETY: the caller vouches for the field and the row.
        unsafe {
            write_value(
                sys::duckdb_struct_vector_get_child(vector, field),
                row,
                value,
            )
        }
    }
}

/// # Safety
/// `vector` must be a flat vector of `T` that has the row.
unsafe fn write_value<T>(vector: sys::duckdb_vector, row: u64, value: T) {
    // SAFETY: the caller vouches for the vector.
    unsafe {
        sys::duckdb_vector_get_data(vector)
            .cast::<T>()
            .add(row as usize)
            .write(value)
    }
}
