//! Python's values, operators and modules, where Jinja templates can tell them from minijinja's.

pub mod datetime;
mod datetime_module;
pub mod decimal;
mod filters;
pub mod json;
mod modules;
pub mod mutable;
pub mod operators;
mod re;
pub mod set;
pub mod text;

pub use filters::register;
