//! What a constraint means, with no engine in it.
//!
//! Text becomes a [`Rule`], a rule bound to a [`Relation`] becomes a [`Check`], checks become one [`Plan`], and the
//! plan's single result row becomes a [`Reading`] for each check.

pub mod catalogue;
mod check;
mod context;
pub mod dialect;
mod error;
pub mod file;
mod grammar;
pub mod lexer;
pub mod manual;
mod name;
pub mod pattern;
mod plan;
pub mod profile;
mod ratio;
mod reading;
mod relation;
pub mod source;
mod test;
mod text_file;

pub use check::{Baseline, Check, Subject};
pub use dialect::Dialect;
pub use error::{Error, Result, closest};
pub use grammar::{Args, Rule};
pub use name::{TableName, column_list, display_name};
pub use plan::{KeyCounts, Outputs, Plan, Samples};
pub use ratio::Ratio;
pub use reading::Reading;
pub use relation::{Class, Column, Relation, Storage, Value};
pub use text_file::{Casting, Skipped, Spelling};
