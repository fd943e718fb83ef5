//! Profiles, diagnosis, history, reports and data files.

mod diagnosis;
mod extension_files;
mod files;
mod globs;
mod history;
mod json_checks;
mod model_files;
mod privacy;
mod profile;
mod reports;
mod scans;
