//! Every built-in constraint. Each is defined once, in the file of its kind, and listed once, in
//! `list`.

mod custom;
mod definition;
mod history;
mod keys;
mod list;
mod measures;
mod order;
mod reconcile;
mod references;
mod rows;
mod schema;
mod sets;
mod spread;
mod sums;
mod text;

pub(crate) use custom::QUERY;
pub use custom::{Custom, Form};
pub use definition::{Definition, Example, Family, Traits};
pub(crate) use keys::{COMPOSITE_UNIQUE, PRIMARY_KEY, UNIQUE};
pub use list::{ALL, find};
