//! The objects of dbt's that templates handle.

pub mod api;
pub mod column;
pub mod relation;
pub mod table;
pub mod unknown;
