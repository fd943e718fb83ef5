//! Renders an outcome.
//!
//! Each output format is a module that implements [`renderer::Renderer`], and a variant of
//! [`Format`].

mod format;
mod history;
pub mod html;
mod json;
mod junit;
mod notify;
mod output;
mod renderer;
mod table;
mod text;
mod webhook;

pub use format::Format;
pub use output::Output;
pub use renderer::LintReport;
pub use text::history_table;
pub use webhook::Webhook;
