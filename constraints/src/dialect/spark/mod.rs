//! Spark SQL, in a session with ANSI mode on and the time zone at UTC.

mod casts;
mod dialect;
mod syntax;

pub use dialect::Spark;
