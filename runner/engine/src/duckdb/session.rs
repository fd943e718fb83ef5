//! Runs statements on one DuckDB connection, and keeps its transaction usable after an error.
//!
//! DuckDB has no savepoints, and an error in a running query aborts the transaction with all that
//! was staged in it. So that the other checks still get their verdicts, the transaction's
//! statements are kept and run again when it is next read. A transaction that was rebuilt is never
//! committed: its rows need not be those that were checked.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use duckdb::types::Value;
use duckdb::{Connection, Statement};
use rowgate_constraints::file::Scan;
use rowgate_constraints::unguessable_alias;
use rowgate_extension::Database;

use super::errors::{from_duckdb, interrupted};
use crate::{Monitor, Row, SqlError, SqlResult};

pub struct Session {
    connection: Connection,
    database: Arc<Database>,
    pub monitor: Arc<Monitor>,
    /// The statements of the open transaction.
    journal: RefCell<Option<Vec<String>>>,
    is_aborted: Cell<bool>,
    was_rebuilt: Cell<bool>,
}

impl Session {
    pub fn new(database: Arc<Database>, monitor: Arc<Monitor>) -> SqlResult<Self> {
        #[allow(unsafe_code)]
        // SAFETY: the handle is open, and the session keeps it so for as long as the connection
        // lives.
        let connection =
            unsafe { Connection::open_from_raw(database.raw()) }.map_err(from_duckdb)?;
        let handle = connection.interrupt_handle();
        monitor.on_cancel(move || handle.interrupt());
        if let Some(progress) = monitor.progress()
            && connection.set_query_progress_tracking(true).is_ok()
        {
            let handle = connection.progress_handle();
            progress.watch(Box::new(move || handle.query_progress().percentage()));
        }
        let session = Self {
            connection,
            database,
            monitor,
            journal: RefCell::new(None),
            is_aborted: Cell::new(false),
            was_rebuilt: Cell::new(false),
        };
        session.execute(
            "SET errors_as_json = true;
             SET default_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'",
        )?;
        Ok(session)
    }

    /// A session on an empty database with one thread, which nothing cancels.
    pub fn in_memory() -> SqlResult<Self> {
        let settings = [("threads".to_owned(), "1".to_owned())];
        let database = Database::open(":memory:", &settings).map_err(SqlError::new)?;
        Self::new(Arc::new(database), Arc::default())
    }

    pub fn another(&self) -> SqlResult<Self> {
        Self::new(Arc::clone(&self.database), Arc::clone(&self.monitor))
    }

    /// Makes the scan a table function of the database, and gives its name.
    pub fn register_scan(&self, scan: Arc<Scan>) -> SqlResult<String> {
        let name = format!("rowgate{}", unguessable_alias("scan"));
        let connection = self.database.connect().map_err(SqlError::new)?;
        connection
            .register_scan(&name, scan)
            .map_err(SqlError::new)?;
        Ok(name)
    }

    pub fn query(&self, sql: &str) -> SqlResult<Vec<Row>> {
        self.attempt(|connection| {
            // DuckDB plans a prepared query twice, unless it gets the text only as it runs.
            let mut statement = connection.prepare_cached("FROM system.main.query(?)")?;
            let rows = statement.query_map([sql], |row| {
                (0..row.as_ref().column_count())
                    .map(|at| row.get(at).map(text))
                    .collect()
            })?;
            rows.collect()
        })
    }

    /// Binds a query without running it.
    pub fn bind(&self, sql: &str) -> SqlResult<()> {
        self.attempt(|connection| connection.prepare(sql).map(drop))
    }

    /// Runs a statement that is no part of what the transaction stages.
    pub fn execute_once(&self, sql: &str) -> SqlResult<()> {
        self.attempt(|connection| connection.execute_batch(sql))
    }

    pub fn execute(&self, sql: &str) -> SqlResult<()> {
        self.execute_once(sql)?;
        self.remember(sql);
        Ok(())
    }

    /// Prepares one statement of any kind, for `read` to run.
    pub fn read<T>(
        &self,
        sql: &str,
        read: impl FnOnce(&mut Statement) -> duckdb::Result<T>,
    ) -> SqlResult<T> {
        self.attempt(|connection| read(&mut connection.prepare(sql)?))
    }

    /// Notes a statement that has run as part of what the transaction stages.
    pub fn remember(&self, sql: &str) {
        if let Some(journal) = &mut *self.journal.borrow_mut() {
            journal.push(sql.to_owned());
        }
    }

    /// Does the work, after rebuilding the transaction if an earlier error aborted it.
    fn attempt<T>(&self, work: impl FnOnce(&Connection) -> duckdb::Result<T>) -> SqlResult<T> {
        if self.monitor.is_cancelled() {
            return Err(interrupted());
        }
        if self.is_aborted.get() {
            self.was_rebuilt.set(true);
            self.rebuild()?;
        }
        work(&self.connection).map_err(|error| {
            // Only some errors abort a transaction, and DuckDB does not say which.
            let is_aborted =
                self.is_in_transaction() && self.connection.execute_batch("SELECT 1").is_err();
            self.is_aborted.set(is_aborted);
            from_duckdb(error)
        })
    }

    /// Runs the statements of an aborted transaction again. Called before anything in it is judged,
    /// this leaves it fit to commit.
    pub fn rebuild(&self) -> SqlResult<()> {
        if !self.is_aborted.get() {
            return Ok(());
        }
        // This fails only if the transaction is gone already.
        let _ = self.connection.execute_batch("ROLLBACK");
        self.connection
            .execute_batch("BEGIN")
            .map_err(from_duckdb)?;
        for sql in self.journal.borrow().iter().flatten() {
            self.connection.execute_batch(sql).map_err(from_duckdb)?;
        }
        self.is_aborted.set(false);
        Ok(())
    }

    pub fn is_in_transaction(&self) -> bool {
        self.journal.borrow().is_some()
    }

    /// Opens a transaction unless one is open, and returns a mark for [`Self::forget_since`].
    pub fn begin(&self) -> SqlResult<usize> {
        if let Some(journal) = &*self.journal.borrow() {
            return Ok(journal.len());
        }
        self.execute("BEGIN")?;
        self.journal.replace(Some(Vec::new()));
        Ok(0)
    }

    /// Leaves the statements since the mark out of any rebuilding. It does not undo them.
    pub fn forget_since(&self, mark: usize) {
        if let Some(journal) = &mut *self.journal.borrow_mut() {
            journal.truncate(mark);
        }
    }

    /// Runs the last statements of the transaction, each ending in a semicolon, and commits it.
    pub fn commit(&self, last: &str) -> SqlResult<()> {
        if self.was_rebuilt.get() || self.is_aborted.get() {
            return Err(SqlError::new(
                "a query on the staged rows failed, so they were not published",
            ));
        }
        match self.execute_once(&format!("{last} COMMIT")) {
            // Only the checkpoint failed, and the rows are safe in the write-ahead log. If the
            // database cannot go on, its next statement says why.
            Err(error) if error.text.mentions("COMMIT succeeded") => self.is_aborted.set(false),
            committed => committed?,
        }
        self.journal.take();
        Ok(())
    }

    pub fn roll_back(&self) {
        if self.journal.take().is_some() {
            // This fails only if the transaction is gone already.
            let _ = self.connection.execute_batch("ROLLBACK");
        }
        self.is_aborted.set(false);
        self.was_rebuilt.set(false);
    }
}

fn text(value: Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Text(text) => text,
        Value::Boolean(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::BigInt(number) => number.to_string(),
        Value::UBigInt(number) => number.to_string(),
        Value::HugeInt(number) => number.to_string(),
        Value::Double(number) => number.to_string(),
        other => format!("{other:?}"),
    })
}
