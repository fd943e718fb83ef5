//! Converts between the template engine's errors and rowgate's problems.

use std::fmt;

use minijinja::{Error, ErrorKind, Value};
use rowgate_constraints::problem::Problem;

/// A step is one instruction, or 64 bytes of text. This bounds both the time and the memory of a
/// rendering.
pub const MAX_STEPS: u64 = 10_000_000;

/// Why a rendering left a macro or a template early. It travels as the source of an error.
#[derive(Debug, Clone)]
pub enum Exit {
    Refused(Problem),
    /// The value of `return()`.
    Returned(Value),
    /// The template asked for something that is known only while its node runs.
    NeedsRun,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(problem) => f.write_str(&problem.message),
            Self::Returned(_) => f.write_str("`return` only works in a macro in a macro folder"),
            Self::NeedsRun => f.write_str("the database and the graph cannot be asked here"),
        }
    }
}

impl std::error::Error for Exit {}

impl From<Exit> for Error {
    fn from(exit: Exit) -> Self {
        Self::new(ErrorKind::InvalidOperation, exit.to_string()).with_source(exit)
    }
}

pub fn exit_of(error: &Error) -> Option<&Exit> {
    let first: &(dyn std::error::Error + 'static) = error;
    std::iter::successors(Some(first), |cause| cause.source())
        .find_map(|cause| cause.downcast_ref())
}

/// The problem that an error carries, or else a description of the error.
pub fn problem_of(error: &Error) -> Problem {
    match exit_of(error) {
        Some(Exit::Refused(problem)) => problem.clone(),
        _ => describe(error),
    }
}

/// Drops the place of an error that is in none of the user's files, so that it gets its caller's.
pub fn at_caller(error: &Error) -> Error {
    let exit = exit_of(error).cloned();
    exit.unwrap_or_else(|| Exit::Refused(describe(error)))
        .into()
}

fn describe(error: &Error) -> Problem {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => Problem::new(format!(
            "this template takes more than the limit of {MAX_STEPS} steps"
        ))
        .help("let SQL do the repeating, with `range()` or a join"),
        (kind, Some(detail)) => Problem::new(format!("Jinja: {kind}: {detail}")),
        (kind, None) => Problem::new(format!("Jinja: {kind}")),
    }
}

/// An error that stops the rendering, and reaches the user as this problem.
pub fn refuse(problem: Problem) -> Error {
    Exit::Refused(problem).into()
}

pub fn invalid(message: impl Into<String>) -> Error {
    refuse(Problem::new(message))
}

pub fn unsupported(name: &str) -> Error {
    invalid(format!("`{name}` is not supported"))
}

/// A value that puts the rendering off until its node runs, as soon as the template uses it.
pub fn known_at_run_time() -> Value {
    Error::from(Exit::NeedsRun).into()
}
