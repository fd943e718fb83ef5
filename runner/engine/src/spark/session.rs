//! One session on a Spark Connect server, which gives up on a server that has stopped answering.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use arrow::util::display::FormatOptions;
use rowgate_constraints::problem::{Problem, Result};
use spark_connect::SparkError;

use super::address;
use super::errors::{self, Failure};
use super::requests::{Answer, Client};
use crate::{EngineConfig, ErrorKind, Monitor, Row, SqlError, SqlResult};

/// A server that is silent for this long is taken for lost.
const SILENCE: Duration = Duration::from_secs(10);
const HEARTBEAT: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(50);

/// The planner's SQL and the verdicts rest on these, whatever the cluster's defaults are.
const FIXED: [(&str, &str); 11] = [
    ("spark.sql.ansi.enabled", "true"),
    ("spark.sql.session.timeZone", "UTC"),
    ("spark.sql.variable.substitute", "false"),
    ("spark.sql.parser.escapedStringLiterals", "false"),
    ("spark.sql.parser.quotedRegexColumnNames", "false"),
    ("spark.sql.legacy.timeParserPolicy", "CORRECTED"),
    ("spark.sql.files.ignoreCorruptFiles", "false"),
    ("spark.sql.files.ignoreMissingFiles", "false"),
    ("spark.sql.execution.arrow.useLargeVarTypes", "false"),
    // With pruning, a row that has too many or too few fields goes unnoticed.
    ("spark.sql.csv.parser.columnPruning.enabled", "false"),
    (WITNESS, "true"),
];
/// A setting that proves the session is still the one that was set up. A server that restarts makes
/// a new session under the old name, without any of the settings.
const WITNESS: &str = "rowgate.session";

pub struct Session {
    client: Arc<Client>,
    pub monitor: Arc<Monitor>,
    server: String,
    last_heard: Arc<Mutex<Instant>>,
    lost: OnceLock<SqlError>,
}

impl Session {
    pub fn open(address: &str, config: &EngineConfig, monitor: Arc<Monitor>) -> Result<Self> {
        let server = address::server(address)?;
        let client = Arc::new(Client::new(address).map_err(|error| errors::explain(&error, ""))?);
        let session = Self {
            client,
            monitor,
            server,
            last_heard: Arc::new(Mutex::new(Instant::now())),
            lost: OnceLock::new(),
        };
        let client = session.client.clone();
        let last_heard = Arc::downgrade(&session.last_heard);
        std::thread::spawn(move || listen(&client, &last_heard));
        let own = config
            .settings
            .iter()
            .filter(|(name, _)| name.split('.').next() == Some("spark"));
        let mut settings: Vec<_> = own.cloned().collect();
        settings.extend(FIXED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let set = session.call(move |client| {
            settings
                .iter()
                .try_for_each(|(name, value)| client.set(name, value))
        });
        set.map_err(|error| Problem::from(error).prefixed("cannot start a session: "))?;
        Ok(session)
    }

    pub fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> Answer<T> + Send + 'static,
    ) -> SqlResult<T> {
        self.call_for(String::new(), work)
    }

    /// Does the work on a thread of its own, which is left behind if the server is lost. An error
    /// may point into `sql`.
    fn call_for<T: Send + 'static>(
        &self,
        sql: String,
        work: impl FnOnce(&Client) -> Answer<T> + Send + 'static,
    ) -> SqlResult<T> {
        if let Some(lost) = self.lost.get() {
            return Err(lost.clone());
        }
        let client = self.client.clone();
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(attempt(&client, &sql, work)));
        let mut may_interrupt = !self.monitor.is_cancelled();
        let cause = loop {
            match receiver.recv_timeout(TICK) {
                Ok(Attempt::Answered(answer)) => return answer,
                Ok(Attempt::Lost(cause)) => break cause,
                Err(RecvTimeoutError::Disconnected) => {
                    break "gave an answer that cannot be read".to_owned();
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.silence() > SILENCE {
                break format!("has not answered for {} seconds", SILENCE.as_secs());
            }
            if may_interrupt && self.monitor.is_cancelled() && !self.monitor.is_committing() {
                may_interrupt = false;
                let client = self.client.clone();
                std::thread::spawn(move || drop(client.interrupt()));
            }
        };
        let error = SqlError::new(format!("the Spark server {} {cause}", self.server));
        Err(self.lost.get_or_init(|| error).clone())
    }

    /// How long ago the server last answered a heartbeat.
    fn silence(&self) -> Duration {
        let last_heard = self.last_heard.lock();
        last_heard.unwrap_or_else(PoisonError::into_inner).elapsed()
    }

    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    pub fn batches(&self, sql: &str) -> SqlResult<Vec<RecordBatch>> {
        let statement = sql.to_owned();
        self.call_for(sql.to_owned(), move |client| client.run(statement))
    }

    pub fn query(&self, sql: &str) -> SqlResult<Vec<Row>> {
        let mut rows = Vec::new();
        for batch in self.batches(sql)? {
            let columns = batch
                .columns()
                .iter()
                .map(texts)
                .collect::<std::result::Result<Vec<_>, _>>();
            let columns = columns.map_err(|error| {
                SqlError::of_engine(
                    ErrorKind::Other,
                    "cannot read Spark's answer",
                    format!("cannot read Spark's answer: {error}"),
                )
            })?;
            rows.extend(
                (0..batch.num_rows())
                    .map(|at| columns.iter().map(|column| column[at].clone()).collect()),
            );
        }
        Ok(rows)
    }

    pub fn execute(&self, sql: &str) -> SqlResult<()> {
        self.batches(sql).map(drop)
    }

    /// The first value of the first row.
    pub fn value(&self, sql: &str) -> SqlResult<Option<String>> {
        let rows = self.query(sql)?;
        Ok(rows.first().and_then(|row| row.first()?.clone()))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A server may have outlived a lost connection, so it is asked even then. It ends an idle
        // session by itself, so this is not worth a long wait.
        let client = self.client.clone();
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(client.release().is_ok()));
        let _ = receiver.recv_timeout(HEARTBEAT);
    }
}

enum Attempt<T> {
    /// The server carried the request out or refused it, and the session goes on.
    Answered(SqlResult<T>),
    /// What became of the request is unknown. The text says what is wrong with the server.
    Lost(String),
}

fn attempt<T>(client: &Client, sql: &str, work: impl FnOnce(&Client) -> Answer<T>) -> Attempt<T> {
    let unreachable =
        |error: &SparkError| format!("cannot be reached: {}", errors::first_line(error));
    let answer = match work(client) {
        Ok(answer) => Ok(answer),
        Err(error) => match errors::failure(&error) {
            Failure::Refused => return Attempt::Answered(Err(errors::explain(&error, sql))),
            Failure::Fatal => Err(errors::explain_fatal(&error)),
            Failure::DamagedResult => {
                return Attempt::Lost(format!("sent a damaged result: {}", error.message));
            }
            Failure::Unreachable => return Attempt::Lost(unreachable(&error)),
        },
    };
    match client.is_set(WITNESS) {
        Ok(true) => Attempt::Answered(answer),
        Ok(false) => Attempt::Lost("has restarted, or has lost the session".to_owned()),
        Err(error) => Attempt::Lost(unreachable(&error)),
    }
}

/// Sends heartbeats, and notes each answer, until the session is dropped.
fn listen(client: &Client, last_heard: &Weak<Mutex<Instant>>) {
    loop {
        std::thread::sleep(HEARTBEAT);
        let Some(last_heard) = last_heard.upgrade() else {
            return;
        };
        if client.is_set(WITNESS).is_ok() {
            *last_heard.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        }
    }
}

fn texts(column: &ArrayRef) -> std::result::Result<Vec<Option<String>>, ArrowError> {
    let format_options = FormatOptions::new().with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"));
    let options = CastOptions {
        safe: false,
        format_options,
    };
    let column = match column.data_type() {
        // The session's zone is UTC, which Arrow cannot look up by name.
        DataType::Timestamp(unit, Some(_)) => {
            &cast_with_options(column, &DataType::Timestamp(*unit, None), &options)?
        }
        _ => column,
    };
    let texts = cast_with_options(column, &DataType::Utf8, &options)?;
    Ok(texts
        .as_string::<i32>()
        .iter()
        .map(|text| text.map(str::to_owned))
        .collect())
}
