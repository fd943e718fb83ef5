//! Jinja as dbt has it. A rendered text remembers where each part came from, so errors point into
//! the user's file.
//!
//! A template is rendered with `execute` false to learn its settings, and then with `execute` true.
//! If it then asks the database, that rendering is put off until its node runs.

mod arguments;
mod calls;
mod config_spans;
mod context;
mod detect;
mod error;
mod functions;
mod globals;
mod infix;
mod library;
mod link;
mod names;
mod objects;
mod prepare;
pub mod python;
mod renderer;
mod scope;
mod vars;

pub use config_spans::ConfigSpans;
pub use detect::{has_tags, has_tags_in_code, refuse_hidden_directive};
pub use error::known_at_run_time;
pub use globals::Globals;
pub use library::{Library, Macro, SearchOrder};
pub use names::{Names, Reference, ResourceName};
pub use objects::relation::{EPHEMERAL_PREFIX, JinjaRelation, RelationKind};
pub use renderer::{MacroArguments, Templates};
pub use scope::{Effects, Overrides, Scope};
pub use vars::refuse_mistyped_vars;
