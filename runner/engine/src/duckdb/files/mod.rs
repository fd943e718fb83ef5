//! One connection's access to data files, through the reader in `rowgate_constraints::file`.

mod batch;
mod calls;
mod edit;
mod model;
mod reader;

pub use model::{Load, Target};
pub use reader::Files;
