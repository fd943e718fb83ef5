//! What a relation holds: each column's counts, its most frequent duplicates, and its keys.

mod keys;
mod suggest;

use rowgate_constraints::problem::Result;
use rowgate_constraints::profile::{self, Accuracy, COULD_BE_KEY, EXACT_ROWS};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Column, Plan, Privacy, Relation, Storage, display_name};
use rowgate_engine::{Engine, Row};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::evidence::shown_value;

pub use keys::find_keys;
pub use suggest::suggest;

/// Each aggregate has buffers of its own, so a query holds no more than this.
const KEYS_IN_QUERY: usize = 64;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Profile {
    pub columns: Vec<ColumnProfile>,
    /// Absent if none were looked for.
    #[serde(flatten)]
    pub keys: Option<keys::Keys>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
}

/// The counts of a column, or of several together.
#[derive(Debug, Clone, Serialize)]
pub struct ColumnProfile {
    pub column_name: String,
    pub column_type: String,
    pub row_count: u64,
    pub null_count: u64,
    /// Without NULL, as in the constraint `distinct_count`.
    pub distinct_count: u64,
    /// With NULL as a value, as in the constraint `uniqueness`.
    pub uniqueness: f64,
    pub is_estimate: bool,
    pub duplicates: Vec<Duplicate>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Duplicate {
    pub values: Map<String, Value>,
    pub occurrences: u64,
}

/// One column or several, by position.
pub type Key = Vec<usize>;

pub struct Profiler<'a> {
    engine: &'a dyn Engine,
    /// It gives the columns their types.
    original: Relation,
    /// The same rows and columns, cheap to read again and again.
    rows: Relation,
    privacy: &'a Privacy,
}

impl<'a> Profiler<'a> {
    pub fn new(
        engine: &'a dyn Engine,
        source: &Source,
        relation: &'a Relation,
        privacy: &'a Privacy,
    ) -> Result<Self> {
        let is_text_file =
            matches!(source, Source::File { .. }) && relation.storage == Storage::Streamed;
        let rows = if is_text_file {
            engine.cached(relation)?
        } else {
            relation.clone()
        };
        Ok(Self {
            engine,
            original: relation.clone(),
            rows,
            privacy,
        })
    }

    /// The counts of each key. Those that are `declared` are always exact.
    pub fn measure(
        &self,
        keys: &[Key],
        declared: &[Key],
        accuracy: Accuracy,
    ) -> Result<Vec<ColumnProfile>> {
        let wanted = |key: &Key| {
            if declared.contains(key) {
                Accuracy::Exact
            } else {
                accuracy
            }
        };
        let mut columns = self.count(&self.rows, keys, wanted)?;
        let deserves_more = |column: &ColumnProfile| {
            let could_be_key = column.distinct_count as f64
                >= COULD_BE_KEY * (column.row_count - column.null_count) as f64;
            accuracy == Accuracy::AsNeeded
                && column.is_estimate
                && (column.row_count <= EXACT_ROWS || could_be_key)
        };
        let again: Vec<usize> = (0..keys.len())
            .filter(|at| deserves_more(&columns[*at]))
            .collect();
        let again_keys: Vec<Key> = again.iter().map(|at| keys[*at].clone()).collect();
        for (at, exact) in again
            .into_iter()
            .zip(self.count(&self.rows, &again_keys, |_| Accuracy::Exact)?)
        {
            columns[at] = exact;
        }
        Ok(columns)
    }

    fn count(
        &self,
        rows: &Relation,
        keys: &[Key],
        accuracy: impl Fn(&Key) -> Accuracy,
    ) -> Result<Vec<ColumnProfile>> {
        let (dialect, mut columns) = (self.engine.dialect(), Vec::new());
        for keys in keys.chunks(KEYS_IN_QUERY) {
            let mut plan = Plan::new(dialect);
            let list = keys.iter().flat_map(|key| {
                let values: Vec<_> = key
                    .iter()
                    .map(|at| rows.value(&rows.columns[*at], dialect))
                    .collect();
                let counts = profile::counts(&mut plan, rows, &values, accuracy(key), dialect);
                [
                    counts.rows,
                    counts.nulls,
                    counts.distinct,
                    counts.keys,
                    counts.is_estimate,
                ]
            });
            let list: Vec<String> = list
                .enumerate()
                .map(|(at, sql)| format!("{sql} AS __r{at}"))
                .collect();
            let cells = self.engine.query(&plan.select(&list.join(", ")))?.concat();
            columns.extend(
                keys.iter()
                    .zip(cells.chunks(5))
                    .map(|(key, cells)| self.read(key, cells)),
            );
        }
        Ok(columns)
    }

    fn read(&self, key: &Key, cells: &[Option<String>]) -> ColumnProfile {
        let number = |at: usize| {
            cells[at]
                .as_ref()
                .and_then(|text| text.parse::<u64>().ok())
                .unwrap_or_default()
        };
        let listed =
            |text: fn(&Column) -> &str| self.columns(key).map(text).collect::<Vec<_>>().join(", ");
        ColumnProfile {
            column_name: listed(|column| &column.name),
            column_type: listed(|column| &column.sql_type),
            row_count: number(0),
            null_count: number(1),
            distinct_count: number(2),
            uniqueness: number(3).max(1) as f64 / number(0).max(1) as f64,
            is_estimate: cells[4].as_deref() == Some("true"),
            duplicates: Vec::new(),
        }
    }

    fn columns(&self, key: &[usize]) -> impl Iterator<Item = &Column> {
        key.iter().map(|at| &self.original.columns[*at])
    }

    /// The key as a constraint spells it.
    fn spelt(&self, key: &[usize]) -> String {
        self.columns(key)
            .map(|column| display_name(&column.name))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The keys' most frequent values, as text and then their count, of those that occur at least `at_least` times.
    fn most_frequent(&self, key: &Key, at_least: u64, limit: u64) -> Result<Vec<Row>> {
        let dialect = self.engine.dialect();
        let parts: Vec<String> = key
            .iter()
            .map(|at| self.rows.value(&self.rows.columns[*at], dialect).sql)
            .collect();
        let texts: Vec<String> = parts
            .iter()
            .map(|part| format!("CAST({part} AS {})", dialect.text_type()))
            .collect();
        let present: Vec<String> = parts
            .iter()
            .map(|part| format!("{part} IS NOT NULL"))
            .collect();
        Ok(self.engine.query(&format!(
            "SELECT {}, count(*) FROM {} WHERE {} GROUP BY {key} HAVING count(*) >= {at_least}
             ORDER BY count(*) DESC, {key} LIMIT {limit}",
            texts.join(", "),
            self.rows.aliased(dialect),
            present.join(" OR "),
            key = parts.join(", ")
        ))?)
    }

    pub fn duplicates(&self, key: &Key, limit: u64) -> Result<Vec<Duplicate>> {
        let duplicate = |mut row: Row| Duplicate {
            occurrences: row
                .pop()
                .flatten()
                .and_then(|count| count.parse().ok())
                .unwrap_or_default(),
            values: (self.columns(key).zip(row))
                .map(|(column, text)| {
                    (column.name.clone(), shown_value(column, text, self.privacy))
                })
                .collect(),
        };
        Ok(self
            .most_frequent(key, 2, limit)?
            .into_iter()
            .map(duplicate)
            .collect())
    }
}
