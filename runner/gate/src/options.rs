//! What a run was asked to do besides building its models.

use chrono::NaiveDateTime;

use crate::FailureOutput;
use crate::outcome::Action;

#[derive(Default)]
pub struct Options {
    pub dry_run: bool,
    pub atomic: bool,
    pub strict: bool,
    pub full_refresh: bool,
    pub adopt: bool,
    pub allow_empty_windows: bool,
    pub event_time_start: Option<NaiveDateTime>,
    pub event_time_end: Option<NaiveDateTime>,
    pub failure_output: FailureOutput,
}

impl Options {
    pub fn is_one_transaction(&self) -> bool {
        self.dry_run || self.atomic
    }

    pub fn action(&self) -> Action {
        if self.dry_run {
            Action::DryRun
        } else {
            Action::Run
        }
    }
}
