//! Jinja as dbt has it. A rendered text remembers where each part came from, so errors point into
//! the user's file.

mod calls;
mod config_spans;
mod context;
mod detect;
mod error;
mod globals;
mod library;
mod mutable;
mod names;
mod prepare;
mod renderer;
mod vars;

pub use context::{Effects, Scope};
pub use detect::{has_tags, has_tags_in_code, refuse_hidden_directive};
pub use globals::Globals;
pub use library::Library;
pub use names::{JinjaRelation, Names, Reference, RelationKind};
pub use vars::refuse_mistyped_vars;

pub use config_spans::ConfigSpans;
pub use renderer::{Arguments, Templates};
