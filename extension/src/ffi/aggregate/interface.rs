//! What a native aggregate implements.

use crate::Result;
use crate::ffi::{Column, Type};
use crate::kernels::Budget;

/// An aggregate of one argument of any type, where a struct passes several columns. A value of this
/// type is one thread's part.
pub trait Aggregate: Sized + Send + 'static {
    const NAME: &'static str;
    /// One of the types that hold counts, a float or a BLOB.
    const RETURNS: Type;
    /// What `new` allocates.
    const FIXED_HEAP_BYTES: usize = 0;

    fn new(budget: &'static Budget) -> Self;
    fn update(&mut self, columns: &[Column]) -> Result<()>;
    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>>;
}
