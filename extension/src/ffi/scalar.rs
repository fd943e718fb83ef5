//! Registers native scalar functions.

use libduckdb_sys as sys;

use super::errors::{c_string, guarded};
use super::limits::free;
use super::{Column, Connection, Type, vector};
use crate::Result;

pub struct Scalar {
    pub name: &'static str,
    pub parameters: &'static [Type],
    pub returns: Type,
    /// Gets NULL arguments too, and gives a value for each row.
    pub call: fn(&[Column]) -> Result<Output>,
}

pub enum Output {
    /// Booleans that are NULL where the first argument is.
    Flags(Vec<bool>),
    Texts(Vec<Option<String>>),
}

type Before = Box<dyn Fn(&[Column]) -> Result<()> + Send + Sync>;

struct Registered {
    scalar: &'static Scalar,
    before: Before,
}

impl Connection {
    pub fn register_scalar(&self, scalar: &'static Scalar) -> Result<()> {
        self.register_scalar_with(scalar, Box::new(|_| Ok(())))
    }

    /// `before` gets the arguments of each call first.
    pub fn register_scalar_with(&self, scalar: &'static Scalar, before: Before) -> Result<()> {
        self.register(scalar, before, false)
    }

    /// DuckDB calls a volatile function on every row, and moves no filter below it.
    pub fn register_volatile_scalar(&self, scalar: &'static Scalar) -> Result<()> {
        self.register(scalar, Box::new(|_| Ok(())), true)
    }

    fn register(&self, scalar: &'static Scalar, before: Before, is_volatile: bool) -> Result<()> {
        let registered = Box::into_raw(Box::new(Registered { scalar, before }));
        // SAFETY: DuckDB copies what it is given, and owns the extra info from here on.
        let state = unsafe {
            let mut function = sys::duckdb_create_scalar_function();
            sys::duckdb_scalar_function_set_name(function, c_string(scalar.name).as_ptr());
            for parameter in scalar.parameters {
                sys::duckdb_scalar_function_add_parameter(function, parameter.logical().0);
            }
            sys::duckdb_scalar_function_set_return_type(function, scalar.returns.logical().0);
            sys::duckdb_scalar_function_set_special_handling(function);
            if is_volatile {
                sys::duckdb_scalar_function_set_volatile(function);
            }
            sys::duckdb_scalar_function_set_extra_info(
                function,
                registered.cast(),
                Some(free::<Registered>),
            );
            sys::duckdb_scalar_function_set_function(function, Some(call));
            let state = sys::duckdb_register_scalar_function(self.raw(), function);
            sys::duckdb_destroy_scalar_function(&mut function);
            state
        };
        if state == sys::DuckDBSuccess {
            Ok(())
        } else {
            Err(format!("cannot register {}", scalar.name))
        }
    }
}

unsafe extern "C" fn call(
    info: sys::duckdb_function_info,
    input: sys::duckdb_data_chunk,
    result: sys::duckdb_vector,
) {
    let outcome = guarded(|| {
        // SAFETY: DuckDB flattens the input, and the extra info is what was registered.
        let (Registered { scalar, before }, columns) = unsafe {
            (
                &*sys::duckdb_scalar_function_get_extra_info(info).cast::<Registered>(),
                vector::columns(input)?,
            )
        };
        before(&columns)?;
        let first = columns.first().ok_or("an argument is missing")?;
        // SAFETY: each arm writes one value a row, and only of the type that the result was
        // registered with.
        unsafe {
            match ((scalar.call)(&columns)?, scalar.returns) {
                (Output::Flags(flags), Type::Boolean) if flags.len() == first.len => {
                    copy_to(result, &flags);
                    first.null_rows().for_each(|row| set_null(result, row));
                }
                (Output::Texts(texts), Type::Text) if texts.len() == first.len => {
                    for (row, text) in texts.iter().enumerate() {
                        match text {
                            Some(text) => sys::duckdb_vector_assign_string_element_len(
                                result,
                                row as u64,
                                text.as_ptr().cast(),
                                text.len() as u64,
                            ),
                            None => set_null(result, row),
                        }
                    }
                }
                _ => return Err(format!("{} gave a result of the wrong shape", scalar.name)),
            }
        }
        Ok(())
    });
    if let Err(message) = outcome {
        // SAFETY: `info` is live during the call, and DuckDB copies the message.
        unsafe { sys::duckdb_scalar_function_set_error(info, message.as_ptr()) }
    }
}

/// # Safety
/// `result` must be a flat vector of `T` with room for the values.
unsafe fn copy_to<T: Copy>(result: sys::duckdb_vector, values: &[T]) {
    if !values.is_empty() {
        // SAFETY: the caller vouches for the room.
        unsafe {
            std::ptr::copy_nonoverlapping(
                values.as_ptr(),
                sys::duckdb_vector_get_data(result).cast(),
                values.len(),
            )
        }
    }
}

/// # Safety
/// `result` must be a flat vector that has the row.
unsafe fn set_null(result: sys::duckdb_vector, row: usize) {
    // SAFETY: the first call makes the mask that the second writes to.
    unsafe {
        sys::duckdb_vector_ensure_validity_writable(result);
        sys::duckdb_validity_set_row_invalid(sys::duckdb_vector_get_validity(result), row as u64);
    }
}
