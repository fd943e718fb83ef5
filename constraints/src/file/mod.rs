//! The one reader of data files, for checks, profiles, the extension and a model's `FROM 'file'`.
//!
//! A survey finds the layout and what each column holds, and the types are decided from that. The [`Description`] gives SQL
//! in which DuckDB reads the rows with nothing left to guess. A [`Scan`] reads them itself, to spare checks the whole survey.

mod advice;
mod batch;
mod copy;
mod csv;
mod describe;
mod description;
mod json;
mod options;
mod parallel;
pub mod parquet;
mod partitions;
mod scan;
mod survey;
mod text;
mod values;

pub use batch::{Batch, BatchColumn};
pub use copy::CleanCopy;
pub use csv::{SEPARATORS, separator_of};
pub use describe::describe;
pub use description::{Description, without_nulls};
pub use options::{Extent, Options};
pub use scan::{Cursor, Pass, Sampled, Scan};
pub use text::Input;
pub use values::{Forms, Tally, is_changed_by_cast};
