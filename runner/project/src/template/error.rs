//! Converts between the template engine's errors and rowgate's problems.

use minijinja::{Error, ErrorKind};
use rowgate_constraints::problem::Problem;

/// A step is one instruction, or 64 bytes of text. This bounds both the time and the memory of a
/// rendering.
pub const MAX_STEPS: u64 = 2_000_000;

/// The problem that an error carries, or else a description of the error.
pub fn problem_of(error: &Error) -> Problem {
    match std::error::Error::source(error).and_then(|cause| cause.downcast_ref()) {
        Some(Refusal(problem)) => problem.clone(),
        None => describe(error),
    }
}

/// Drops the place of an error that is in none of the user's files, so that it gets its caller's.
pub fn at_caller(error: &Error) -> Error {
    refuse(problem_of(error))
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

/// Carries a problem, with its help, through the template engine.
#[derive(Debug)]
struct Refusal(Problem);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Refusal {}

/// An error that stops the rendering, and reaches the user as this problem.
pub fn refuse(problem: Problem) -> Error {
    Error::new(ErrorKind::InvalidOperation, problem.message.clone()).with_source(Refusal(problem))
}
