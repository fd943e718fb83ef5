//! The tables that hold the history. Users query them, and later releases must read them: add to
//! them, change nothing that is there, and raise [`FORMAT`] if an older release could no longer
//! write to them.

use std::collections::HashMap;

use rowgate_constraints::TableName;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::{Engine, ErrorKind, SqlError};
use rowgate_project::OWN_SCHEMA;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Recorded};
use crate::outcome::{Action, Outcome, Status};
use crate::query;

const FORMAT: u64 = 1;

/// A table's name, and its columns after `run_id`.
struct Table(&'static str, &'static str);

const RUNS: Table = Table(
    "runs",
    "recorded_at TIMESTAMP, command VARCHAR, status VARCHAR, rowgate_version VARCHAR",
);
const MODELS: Table = Table(
    "models",
    "name VARCHAR, kind VARCHAR, status VARCHAR, row_count BIGINT, table_row_count BIGINT, seconds DOUBLE, \
     message VARCHAR, depends_on VARCHAR[], quarantined_row_count BIGINT, released_row_count BIGINT, \
     only_checked BOOLEAN",
);
const CHECKS: Table = Table(
    "checks",
    "model VARCHAR, ordinal INTEGER, rule VARCHAR, stage VARCHAR, status VARCHAR, row_count BIGINT, violations BIGINT, \
     uniqueness DOUBLE, observed VARCHAR, message VARCHAR, cause VARCHAR, description VARCHAR, owner VARCHAR, \
     tags VARCHAR[], waived BOOLEAN, usual_min DOUBLE, usual_max DOUBLE",
);
const PROFILES: Table = Table(
    "profiles",
    "model VARCHAR, ordinal INTEGER, column_name VARCHAR, row_count BIGINT, null_count BIGINT, distinct_count BIGINT, \
     uniqueness DOUBLE, is_estimate BOOLEAN",
);
const TABLES: [Table; 4] = [RUNS, MODELS, CHECKS, PROFILES];

/// A row that belongs to an entry.
#[derive(Serialize, Deserialize)]
struct Part<T> {
    #[serde(skip_serializing)]
    run_id: u64,
    model: String,
    ordinal: usize,
    #[serde(flatten)]
    fields: T,
}

fn parts<T>(entries: &mut [Entry], field: fn(&mut Entry) -> &mut Vec<T>) -> Vec<Part<T>> {
    let of_entry = |entry: &mut Entry| {
        let (model, items) = (entry.name.clone(), std::mem::take(field(entry)));
        (1..).zip(items).map(move |(ordinal, fields)| Part {
            run_id: 0,
            model: model.clone(),
            ordinal,
            fields,
        })
    };
    entries.iter_mut().flat_map(of_entry).collect()
}

struct Store<'a> {
    engine: &'a dyn Engine,
    schema: String,
}

impl<'a> Store<'a> {
    fn new(engine: &'a dyn Engine) -> Self {
        let schema = TableName {
            parts: vec![engine.search_path().database.clone(), OWN_SCHEMA.to_owned()],
        };
        Self {
            engine,
            schema: schema.sql(engine.dialect()),
        }
    }

    /// Whether there is a history. One in a format that this release does not know is a problem.
    fn exists(&self) -> Result<bool> {
        let sql = format!("SELECT max(version) FROM {}.format", self.schema);
        let version = match query::value(self.engine, &sql) {
            Err(error) if error.kind == ErrorKind::Missing => return Ok(false),
            version => version.map_err(SqlError::into_public)?,
        };
        match version {
            Some(version) if version == FORMAT.to_string() => Ok(true),
            version => Err(Problem::new(format!(
                "the history in this database has format {}, and this rowgate knows format {FORMAT}",
                version.as_deref().unwrap_or("NULL")
            ))
            .help("use the later release of rowgate that wrote it")),
        }
    }

    fn create(&self) -> String {
        let schema = &self.schema;
        let tables = TABLES.map(|Table(name, columns)| {
            format!("CREATE TABLE {schema}.{name} (run_id BIGINT, {columns});")
        });
        format!(
            "CREATE SCHEMA IF NOT EXISTS {schema}; CREATE TABLE {schema}.format AS SELECT {FORMAT} AS version; {}",
            tables.concat()
        )
    }

    /// Adds the columns that the first release of this format lacked. That release still reads and
    /// writes a table that has them.
    fn add_new_columns(&self) -> String {
        let new_columns = [
            ("checks", "waived BOOLEAN"),
            ("checks", "usual_min DOUBLE"),
            ("checks", "usual_max DOUBLE"),
            ("models", "only_checked BOOLEAN"),
            ("models", "quarantined_row_count BIGINT"),
            ("models", "released_row_count BIGINT"),
        ];
        let add = |(table, column)| {
            format!(
                "ALTER TABLE {}.{table} ADD COLUMN IF NOT EXISTS {column};",
                self.schema
            )
        };
        new_columns.map(add).concat()
    }

    /// The rows go in as one JSON text, which is read many times faster than a long `VALUES`.
    fn insert(&self, Table(name, columns): Table, rows: &[impl Serialize]) -> Result<String> {
        if rows.is_empty() {
            return Ok(String::new());
        }
        let (schema, dialect) = (&self.schema, self.engine.dialect());
        let json = serde_json::to_string(rows).map_err(|error| Problem::new(error.to_string()))?;
        // The run's own row goes in last.
        Ok(format!(
            "INSERT INTO {schema}.{name} BY NAME
             SELECT (SELECT coalesce(max(run_id), 0) + 1 FROM {schema}.runs) AS run_id,
               unnest(from_json({}, {}), max_depth := 2);",
            dialect.string(&json),
            dialect.string(&format!("\"STRUCT({columns})[]\"")),
        ))
    }

    fn select<T: DeserializeOwned>(&self, query: &str) -> Result<Vec<T>> {
        let rows = self
            .engine
            .query(&format!(
                "SELECT to_json(found)::VARCHAR FROM ({query}) AS found"
            ))
            .map_err(SqlError::into_public)?;
        let rows = rows
            .iter()
            .filter_map(|row| row[0].as_deref())
            .map(serde_json::from_str);
        rows.collect::<serde_json::Result<_>>().map_err(|error| {
            Problem::new(format!(
                "the history in {OWN_SCHEMA} cannot be read: {error}"
            ))
        })
    }

    fn select_parts<T: DeserializeOwned>(
        &self,
        Table(name, _): Table,
        entries: &str,
    ) -> Result<HashMap<(u64, String), Vec<T>>> {
        let mut parts: HashMap<_, Vec<T>> = HashMap::new();
        let query = format!(
            "SELECT part.* FROM {}.{name} AS part SEMI JOIN ({entries}) AS entry
             ON part.run_id = entry.run_id AND part.model = entry.name ORDER BY part.ordinal",
            self.schema
        );
        for part in self.select::<Part<T>>(&query)? {
            parts
                .entry((part.run_id, part.model))
                .or_default()
                .push(part.fields);
        }
        Ok(parts)
    }
}

/// Adds the outcome to the history, in one transaction.
pub fn record(engine: &dyn Engine, outcome: &Outcome) -> Result<()> {
    #[derive(Serialize)]
    struct Run {
        recorded_at: String,
        command: Action,
        status: Status,
        rowgate_version: &'static str,
    }
    let store = Store::new(engine);
    let write = || {
        let mut entries: Vec<Entry> = outcome.models.iter().map(Entry::of).collect();
        let run = Run {
            recorded_at: chrono::Utc::now().naive_utc().to_string(),
            command: outcome.action,
            status: outcome.status,
            rowgate_version: env!("CARGO_PKG_VERSION"),
        };
        let statements = [
            if store.exists()? {
                store.add_new_columns()
            } else {
                store.create()
            },
            store.insert(CHECKS, &parts(&mut entries, |entry| &mut entry.checks))?,
            store.insert(PROFILES, &parts(&mut entries, |entry| &mut entry.columns))?,
            store.insert(MODELS, &entries)?,
            store.insert(RUNS, &[run])?,
        ];
        engine
            .execute(&format!("BEGIN; {} COMMIT", statements.concat()))
            .map_err(|error| {
                // This fails only if the transaction is gone already.
                let _ = engine.execute("ROLLBACK");
                error.into_public()
            })
    };
    write().map_err(|problem: Problem| problem.prefixed("nothing was recorded: "))
}

/// The last entries of each model and relation, oldest first.
pub fn read(engine: &dyn Engine, last: usize) -> Result<Vec<Recorded>> {
    read_where(engine, last, "true")
}

/// The last runs that published each of these models, oldest first.
pub fn published_runs(engine: &dyn Engine, names: &[&str], last: usize) -> Result<Vec<Recorded>> {
    let names: Vec<String> = names
        .iter()
        .map(|name| engine.dialect().string(name))
        .collect();
    let condition = format!(
        "name IN ({}) AND status = 'passed' AND run_id IN (SELECT run_id FROM {}.runs WHERE command = 'run')",
        names.join(", "),
        Store::new(engine).schema
    );
    let mut runs = read_where(engine, last, &condition)?;
    runs.retain(|run| run.entry.only_checked != Some(true));
    Ok(runs)
}

fn read_where(engine: &dyn Engine, last: usize, condition: &str) -> Result<Vec<Recorded>> {
    let store = Store::new(engine);
    if !store.exists()? {
        return Ok(Vec::new());
    }
    let schema = &store.schema;
    let entries = format!(
        "FROM {schema}.models WHERE {condition} QUALIFY row_number() OVER (PARTITION BY name ORDER BY run_id DESC) <= {last}"
    );
    let mut checks = store.select_parts(CHECKS, &entries)?;
    let mut columns = store.select_parts(PROFILES, &entries)?;
    let mut recorded: Vec<Recorded> = store.select(&format!(
        "SELECT entry.*, strftime(recorded_at, '%Y-%m-%d %H:%M:%S') AS recorded_at, command
         FROM ({entries}) AS entry JOIN {schema}.runs USING (run_id) ORDER BY name, run_id"
    ))?;
    for Recorded { run_id, entry, .. } in &mut recorded {
        let key = (*run_id, entry.name.clone());
        entry.checks = checks.remove(&key).unwrap_or_default();
        entry.columns = columns.remove(&key).unwrap_or_default();
    }
    Ok(recorded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_node_can_take_the_name_of_one_of_these_tables() {
        assert!(
            TABLES
                .iter()
                .all(|Table(name, _)| rowgate_project::HISTORY_TABLES.contains(name))
        );
    }
}
