//! The real program, run on projects in temporary folders.

mod cli;
mod insight;
mod projects;
mod support;
