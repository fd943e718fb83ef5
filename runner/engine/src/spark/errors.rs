//! Spark's errors as one line each, without plans, stack traces or the token.

use std::sync::LazyLock;

use regex::Regex;
use spark_connect::SparkError;

use crate::{ErrorKind, SqlError};

/// The variable that the client reads its token from.
pub const TOKEN: &str = "SPARK_CONNECT_AUTHENTICATE_TOKEN";

static TAIL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"SQLSTATE: (\w+)(?:[; (]+line (\d+),? pos (\d+))?")
        .expect("the pattern is a constant")
});

/// gRPC's status codes.
const UNKNOWN: i32 = 2;
const DATA_LOSS: i32 = 15;
/// The gRPC library reports a broken connection as `UNKNOWN` too, with one of these in its message.
const TRANSPORT_FAULTS: [&str; 4] = [
    "transport error",
    "protocol error",
    "connection",
    "grpc-status",
];

/// How a request failed.
#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    /// Spark, or the client before it sent anything, refused the statement.
    Refused,
    /// An error that the JVM counts as fatal, such as a stack overflow, ended the statement. The
    /// server may live on.
    Fatal,
    DamagedResult,
    Unreachable,
}

pub fn failure(error: &SparkError) -> Failure {
    // Spark adds details to every error that is not fatal.
    if error.grpc_details.is_some() {
        return Failure::Refused;
    }
    let is_transport_fault = TRANSPORT_FAULTS
        .iter()
        .any(|words| error.message.contains(words));
    match error.grpc_code {
        None => Failure::Refused,
        Some(DATA_LOSS) => Failure::DamagedResult,
        Some(UNKNOWN) if !is_transport_fault => Failure::Fatal,
        Some(_) => Failure::Unreachable,
    }
}

pub fn damaged_result(cause: String) -> SparkError {
    let mut error = SparkError::connect_msg(cause);
    error.grpc_code = Some(DATA_LOSS);
    error
}

/// A fatal error comes without its class, and a stack overflow without a message.
pub fn explain_fatal(error: &SparkError) -> SqlError {
    let title = "Spark stopped this query with a fatal JVM error";
    match first_line(error)
        .trim_start_matches("[Unknown error]")
        .trim()
    {
        "" => SqlError::new(format!(
            "{title}: it gave no reason, as after a stack overflow; its log may have one"
        )),
        cause => SqlError::of_engine(ErrorKind::Other, title, format!("{title}: {cause}")),
    }
}

/// `sql` is the statement that the error may point into.
pub fn explain(error: &SparkError, sql: &str) -> SqlError {
    const TITLE: &str = "Spark raised an error";
    let whole = without_token(error);
    let Some(tail) = TAIL.captures(&whole) else {
        return SqlError::of_engine(ErrorKind::Other, TITLE, first_line(error));
    };
    let kind = match &tail[1] {
        "42601" => ErrorKind::Syntax,
        "42607" => ErrorKind::NestedAggregate,
        "42P01" => ErrorKind::Missing,
        state if state.starts_with("42") => ErrorKind::Binding,
        _ => ErrorKind::Other,
    };
    let mut cause = whole[..tail.get_match().start()].trim().replace('\n', " ");
    if cause.starts_with("[FAILED_READ_FILE.NO_HINT]") {
        cause += " A row may have too many or too few values, or a stray quote; `--engine duckdb` says more";
    }
    let title = format!("{TITLE} with SQLSTATE {}", &tail[1]);
    let message = cause
        .trim_start_matches("[USER_RAISED_EXCEPTION] ")
        .to_owned();
    let number = |at: usize| tail.get(at)?.as_str().parse().ok();
    let offset = number(2)
        .zip(number(3))
        .and_then(|(line, position)| offset_in(sql, line, position));
    SqlError {
        offset,
        ..SqlError::of_engine(kind, &title, message)
    }
}

pub fn first_line(error: &SparkError) -> String {
    without_token(error)
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}

fn without_token(error: &SparkError) -> String {
    let whole = if error.message.is_empty() {
        error.message()
    } else {
        error.message.clone()
    };
    match std::env::var(TOKEN) {
        Ok(token) if !token.trim().is_empty() => whole.replace(token.trim(), "***"),
        _ => whole,
    }
}

/// Lines count from 1, and positions in characters from 0.
fn offset_in(sql: &str, line: usize, position: usize) -> Option<usize> {
    let line_start: usize = sql
        .split_inclusive('\n')
        .take(line.saturating_sub(1))
        .map(str::len)
        .sum();
    sql[line_start..]
        .char_indices()
        .nth(position)
        .map(|(at, _)| line_start + at)
}
