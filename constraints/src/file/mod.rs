//! The one reader of data files, for checks, profiles, the extension and a model's `FROM 'file'`.
//!
//! It only describes: a survey finds the layout and what each column holds, the types are decided from that, and the
//! [`Description`] gives SQL in which DuckDB reads the rows with nothing left to guess.

mod advice;
mod copy;
mod csv;
mod describe;
mod description;
mod json;
mod options;
mod parallel;
pub mod parquet;
mod partitions;
mod survey;
mod text;
mod values;

pub use copy::CleanCopy;
pub use csv::{SEPARATORS, separator_of};
pub use describe::describe;
pub use description::{Description, without_nulls};
pub use options::{Extent, Options};
pub use text::Input;
pub use values::{Tally, is_changed_by_cast};
