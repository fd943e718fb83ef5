//! `rowgate lint`

use super::Outcome;
use crate::cli::Common;
use crate::engine;
use crate::project::{Config, Project};
use crate::report::{Output, Report};

/// Find mistakes in a project without running it
#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: &Options, common: &Common, output: &Output) -> Outcome {
    let config = Config::load(common)?;
    Project::load(&config, engine::parser(&config)?.as_ref())?;
    Ok(output.finish(&Report::of_problems(Default::default())))
}
