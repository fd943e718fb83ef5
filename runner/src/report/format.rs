//! The values of `--format`.

use super::renderer::Renderer;
use super::{json, junit, text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
}

impl Format {
    pub fn renderer(self) -> &'static dyn Renderer {
        match self {
            Self::Text => &text::Text,
            Self::Json => &json::Json,
            Self::Junit => &junit::Junit,
        }
    }
}
