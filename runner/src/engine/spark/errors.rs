//! Spark's errors as one line each, without plans, stack traces or the token.

use std::sync::LazyLock;

use regex::Regex;
use spark_connect::SparkError;

use crate::engine::SqlError;
use crate::project::regex;

/// The variable that the client reads its token from.
pub const TOKEN: &str = "SPARK_CONNECT_AUTHENTICATE_TOKEN";

static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r" \(line (\d+), position (\d+)\)$"));
static TAIL: LazyLock<Regex> = LazyLock::new(|| regex(r"SQLSTATE: (\w+)(?:[; (]+line (\d+),? pos (\d+))?"));

/// gRPC's status codes.
const UNKNOWN: i32 = 2;
const DATA_LOSS: i32 = 15;
/// The gRPC library reports a broken connection as `UNKNOWN` too, with one of these in its message.
const TRANSPORT_FAULTS: [&str; 4] = ["transport error", "protocol error", "connection", "grpc-status"];

/// How a request failed.
#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    /// Spark, or the client before it sent anything, refused the statement.
    Refused,
    /// An error that the JVM counts as fatal, such as a stack overflow, ended the statement. The server may live on.
    Fatal,
    DamagedResult,
    Unreachable,
}

pub fn failure(error: &SparkError) -> Failure {
    // Spark adds details to every error that is not fatal.
    if error.grpc_details.is_some() {
        return Failure::Refused;
    }
    let is_transport_fault = TRANSPORT_FAULTS.iter().any(|words| error.message.contains(words));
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
    let message = explain(error).message;
    let cause = match message.trim_start_matches("[Unknown error]").trim() {
        "" => "it gave no reason, as after a stack overflow; its log may have one",
        cause => cause,
    };
    SqlError::new(format!("Spark stopped this query with a fatal JVM error: {cause}"))
}

pub fn explain(error: &SparkError) -> SqlError {
    let whole = if error.message.is_empty() { error.message() } else { error.message.clone() };
    let whole = match std::env::var(TOKEN) {
        Ok(token) if !token.trim().is_empty() => whole.replace(token.trim(), "***"),
        _ => whole,
    };
    let Some(tail) = TAIL.captures(&whole) else {
        return SqlError::new(whole.lines().next().unwrap_or_default());
    };
    // The gate tells a fault in the SQL from one in the data by these words.
    let kind = match &tail[1] {
        "42601" => "Parser Error: ",
        state if state.starts_with("42") => "Binder Error: ",
        _ => "",
    };
    let cause = whole[..tail.get_match().start()].trim().trim_start_matches("[USER_RAISED_EXCEPTION] ");
    let place = tail.get(2).map(|line| format!(" (line {}, position {})", line.as_str(), &tail[3]));
    if cause.starts_with("[FAILED_READ_FILE.NO_HINT]") {
        let hint = "A row may have too many or too few values, or a stray quote; `--engine duckdb` says more";
        return SqlError::new(format!("{cause} {hint}"));
    }
    SqlError::new(format!("{kind}{}{}", cause.replace('\n', " "), place.unwrap_or_default()))
}

/// Turns the line and position at the message's end into an offset in the statement.
pub fn located(error: SqlError, sql: &str) -> SqlError {
    let Some(place) = PLACE.captures(&error.message) else { return error };
    let number = |at: usize| place[at].parse::<usize>().unwrap_or_default();
    let line: usize = sql.split_inclusive('\n').take(number(1).saturating_sub(1)).map(str::len).sum();
    let offset = sql[line..].char_indices().nth(number(2)).map(|(at, _)| line + at);
    SqlError { message: error.message[..place.get_match().start()].to_owned(), offset }
}
