//! One session on a Spark Connect server, which gives up on a server that has stopped answering.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use chrono::DateTime;
use spark_connect::row::Value;
use spark_connect::{SparkError, SparkSession};

use super::errors;
use crate::engine::{Row, SqlError, SqlResult};
use crate::interrupt;
use crate::problem::{Problem, Result};
use crate::project::Config;

/// The client retries for many minutes, so a server that is silent for this long is taken for lost.
const SILENCE: Duration = Duration::from_secs(10);
const HEARTBEAT: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(50);

/// Any other would go to the server as a header, and could be a secret.
const PARAMETERS: [&str; 3] = ["use_ssl", "user_id", "user_agent"];

/// The planner's SQL and the verdicts rest on these, whatever the cluster's defaults are.
const FIXED: [(&str, &str); 10] = [
    ("spark.sql.ansi.enabled", "true"),
    ("spark.sql.session.timeZone", "UTC"),
    ("spark.sql.variable.substitute", "false"),
    ("spark.sql.parser.escapedStringLiterals", "false"),
    ("spark.sql.parser.quotedRegexColumnNames", "false"),
    ("spark.sql.legacy.timeParserPolicy", "CORRECTED"),
    ("spark.sql.files.ignoreCorruptFiles", "false"),
    ("spark.sql.files.ignoreMissingFiles", "false"),
    // With pruning, a row that has too many or too few fields goes unnoticed.
    ("spark.sql.csv.parser.columnPruning.enabled", "false"),
    (WITNESS, "true"),
];
/// A server that restarts makes a new session under the old name, without the settings. It lacks this one too.
const WITNESS: &str = "rowgate.session";

pub struct Session {
    spark: SparkSession,
    server: String,
    last_heard: Arc<Mutex<Instant>>,
    lost: OnceLock<SqlError>,
}

impl Session {
    pub fn open(address: &str, config: &Config) -> Result<Self> {
        let server = server(address)?;
        let spark = SparkSession::builder().remote(address).get_or_create().map_err(|error| errors::explain(&error))?;
        let session = Self { spark, server, last_heard: Arc::new(Mutex::new(Instant::now())), lost: OnceLock::new() };
        let (spark, last_heard) = (session.spark.clone(), Arc::downgrade(&session.last_heard));
        std::thread::spawn(move || listen(&spark, &last_heard));
        let own = config.settings.iter().filter(|(name, _)| name.split('.').next() == Some("spark"));
        let mut settings: Vec<_> = own.flat_map(|(name, value)| flattened(name, value)).collect();
        settings.extend(FIXED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let set = session.call(move |spark| {
            settings.iter().try_for_each(|(name, value)| spark.conf().set(name, value).map_err(Box::new))
        });
        set.map_err(|error| Problem::new(format!("cannot start a session: {}", error.message)))?;
        Ok(session)
    }

    /// Does the work on a thread of its own, which is left behind if the server is lost.
    pub fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&SparkSession) -> std::result::Result<T, Box<SparkError>> + Send + 'static,
    ) -> SqlResult<T> {
        let (spark, (sender, receiver)) = (self.spark.clone(), mpsc::channel());
        self.lost.get().cloned().map_or(Ok(()), Err)?;
        std::thread::spawn(move || {
            let answer = work(&spark);
            let is_new = answer.is_ok() && spark.conf().get_with_default(WITNESS, None).is_ok_and(|set| set.is_none());
            sender.send((answer, is_new))
        });
        let mut may_interrupt = !interrupt::is_requested();
        let cause = loop {
            match receiver.recv_timeout(TICK) {
                Ok((_, true)) => break "has restarted, or has lost the session".to_owned(),
                // An error from Spark itself comes with details.
                Ok((Err(error), _)) if error.grpc_code.is_some() && error.grpc_details.is_none() => {
                    break format!("has ended the connection: {}", errors::explain(&error).message);
                }
                Ok((answer, false)) => return answer.map_err(|error| errors::explain(&error)),
                Err(RecvTimeoutError::Disconnected) => break "gave an answer that cannot be read".to_owned(),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.last_heard.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > SILENCE {
                break format!("has not answered for {} seconds", SILENCE.as_secs());
            }
            if may_interrupt && interrupt::is_requested() {
                may_interrupt = false;
                let spark = self.spark.clone();
                std::thread::spawn(move || drop(spark.interrupt_all()));
            }
        };
        Err(self.lost.get_or_init(|| SqlError::new(format!("the Spark server {} {cause}", self.server))).clone())
    }

    pub fn values(&self, sql: &str) -> SqlResult<Vec<Vec<Value>>> {
        let statement = sql.to_owned();
        let rows = self.call(move |spark| Ok(spark.sql(&statement)?.collect()?));
        let rows = rows.map_err(|error| errors::located(error, sql))?;
        Ok(rows.into_iter().map(|row| row.into_values()).collect())
    }

    pub fn query(&self, sql: &str) -> SqlResult<Vec<Row>> {
        Ok(self.values(sql)?.into_iter().map(|row| row.into_iter().map(text).collect()).collect())
    }

    pub fn execute(&self, sql: &str) -> SqlResult<()> {
        self.values(sql).map(drop)
    }

    /// The text in one column of each row.
    pub fn column(&self, sql: &str, at: usize) -> SqlResult<Vec<String>> {
        Ok(self.query(sql)?.into_iter().filter_map(|row| row.into_iter().nth(at)?).collect())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.lost.get().is_none() {
            // The server ends an idle session by itself, so this is not worth a long wait.
            let (spark, (sender, receiver)) = (self.spark.clone(), mpsc::channel());
            std::thread::spawn(move || sender.send(spark.stop().is_ok()));
            let _ = receiver.recv_timeout(HEARTBEAT);
        }
    }
}

fn listen(spark: &SparkSession, last_heard: &Weak<Mutex<Instant>>) {
    loop {
        std::thread::sleep(HEARTBEAT);
        let Some(last_heard) = last_heard.upgrade() else { return };
        if spark.conf().get_with_default(WITNESS, None).is_ok() {
            *last_heard.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        }
    }
}

/// The host and port of an address that holds nothing secret. No message here repeats the address.
fn server(address: &str) -> Result<String> {
    let Some(rest) = address.strip_prefix("sc://") else {
        return Err(Problem::new("the engine must be `duckdb`, or an address such as sc://localhost:15002"));
    };
    let (server, parameters) = rest.split_once('/').unwrap_or((rest, ""));
    let is_known = |pair: &str| pair.split_once('=').is_some_and(|(name, _)| PARAMETERS.contains(&name));
    if server.contains(['@', ';', '?', '#', '='])
        || !parameters.split(';').all(|pair| pair.is_empty() || is_known(pair))
    {
        let problem = format!("the engine's address may hold only a host, a port, {}", PARAMETERS.join(", "));
        return Err(Problem::new(problem).help(format!(
            "write it as sc://HOST:PORT/;use_ssl=true, and put a token in the environment as {}",
            errors::TOKEN
        )));
    }
    Ok(format!("sc://{server}"))
}

/// TOML reads a dotted key without quotes as tables inside tables.
fn flattened(name: &str, value: &toml::Value) -> Vec<(String, String)> {
    match value {
        toml::Value::Table(table) => {
            table.iter().flat_map(|(part, value)| flattened(&format!("{name}.{part}"), value)).collect()
        }
        toml::Value::String(text) => vec![(name.to_owned(), text.clone())],
        other => vec![(name.to_owned(), other.to_string())],
    }
}

fn text(value: Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => flag.to_string(),
        Value::String(text) | Value::Decimal { value: text, .. } => text,
        Value::Float(number) => format!("{number:?}"),
        Value::Double(number) => format!("{number:?}"),
        Value::Date(days) => DateTime::from_timestamp(i64::from(days) * 86_400, 0)?.date_naive().to_string(),
        Value::Timestamp(micros) => DateTime::from_timestamp_micros(micros)?.naive_utc().to_string(),
        other => other.as_i64().map_or_else(|| other.to_string(), |whole| whole.to_string()),
    })
}
