//! The gate: stages each model, judges its checks, and publishes it only if they hold.

mod build;
mod conform;
mod diagnosis;
mod evidence;
mod increment;
mod judge;
mod measure;
mod schedule;

use std::path::PathBuf;

use chrono::NaiveDateTime;

pub use evidence::{shown_value, without_values};
pub use judge::{Judge, Rows};
pub use schedule::run;

use crate::problem::Result;
use crate::project::config::absolute;

/// What a run was asked to do besides building its models.
#[derive(Default)]
pub struct Options {
    pub full_refresh: bool,
    pub adopt: bool,
    pub event_time_start: Option<NaiveDateTime>,
    pub event_time_end: Option<NaiveDateTime>,
    pub listing: Listing,
}

/// How a user gets every offending row.
#[derive(Default)]
pub enum Listing {
    #[default]
    NotOffered,
    /// They are written to Parquet files in this folder.
    Folder(PathBuf),
    /// This command would write them, once the model's name is put after its first word.
    Command { words: Vec<String>, with_upstream: bool },
}

impl Listing {
    /// The command is what to offer when no folder was asked for.
    pub fn new(folder: Option<&PathBuf>, mut words: Vec<String>, with_upstream: bool) -> Result<Self> {
        words.extend(["--failures".to_owned(), "failures".to_owned()]);
        folder.map_or(Ok(Self::Command { words, with_upstream }), |folder| absolute(folder).map(Self::Folder))
    }
}
