//! What a constraint means, with no engine in it.
//!
//! Text becomes a [`Rule`], a rule bound to a [`Relation`] becomes a [`Check`], checks become one
//! [`Plan`], and the plan's single result row becomes a [`Reading`] for each check.
//!
//! It also holds the few types that every other crate shares: names, [`problem::Problem`] and
//! [`Privacy`].

pub mod analysis;
mod answer;
pub mod brackets;
pub mod catalogue;
mod check;
mod clock;
mod context;
mod criterion;
pub mod dialect;
mod error;
pub mod file;
mod grammar;
pub mod lexer;
pub mod limits;
pub mod manual;
mod message;
mod name;
pub mod nested;
mod operands;
mod parent;
mod parser;
mod path;
pub mod pattern;
mod plan;
mod privacy;
pub mod problem;
pub mod profile;
mod ratio;
mod reading;
mod relation;
mod rule;
mod sensitive;
pub mod source;
mod sql;
mod subject;
mod table_id;
mod text_file;
mod usual;
mod value;
mod versions;
mod written;

pub use answer::{Answer, Cell};
pub use check::Check;
pub use dialect::Dialect;
pub use error::{Error, Result, closest};
pub use grammar::{Args, Metric, seconds};
pub use lexer::display_name;
pub use message::count;
pub use name::{TableName, column_list};
pub use operands::Operands;
pub use parser::{Parser, SyntaxError};
pub use plan::{FAILED_RULES, KeyCounts, Outputs, Plan, ROW_ID, RowVerdicts, Samples};
pub use privacy::Privacy;
pub use ratio::Ratio;
pub use reading::{Reading, in_short, without_padding};
pub use relation::{Column, Relation, Storage};
pub use rule::{Keep, Rule};
pub use sensitive::Sensitive;
pub use sql::{Select, seal, unguessable_alias};
pub use subject::{Baseline, Subject};
pub use table_id::{SearchPath, TableId};
pub use usual::Usual;
pub use value::{Class, Value};
pub use versions::Versions;
pub use written::{Casting, Skipped, Spelling};
