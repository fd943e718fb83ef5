//! Counts a relation's NULLs, distinct values and duplicates.

use rowgate_constraints::problem::Result;
use rowgate_constraints::profile::{self, Accuracy, COULD_BE_KEY, EXACT_ROWS};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Column, Plan, Privacy, Relation, Select, Storage};
use rowgate_engine::{Engine, Row};

use crate::outcome::{ColumnProfile, Key};
use crate::query;

/// Each aggregate has buffers of its own, so a query holds no more than this.
pub const KEYS_IN_QUERY: usize = 64;

pub struct Profiler<'a> {
    pub engine: &'a dyn Engine,
    /// It gives the columns their types.
    pub original: Relation,
    /// The same rows and columns, cheap to read again and again.
    pub rows: Relation,
    pub privacy: &'a Privacy,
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

    pub fn count(
        &self,
        rows: &Relation,
        keys: &[Key],
        accuracy: impl Fn(&Key) -> Accuracy,
    ) -> Result<Vec<ColumnProfile>> {
        let dialect = self.engine.dialect();
        let mut columns = Vec::new();
        for keys in keys.chunks(KEYS_IN_QUERY) {
            let mut plan = Plan::new(dialect);
            let list = keys.iter().flat_map(|key| {
                let values: Vec<_> = key
                    .iter()
                    .map(|at| rows.key(&rows.columns[*at], dialect))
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
            let cells = query::row(self.engine, &plan.select(&list.join(", ")))?;
            columns.extend(
                keys.iter()
                    .zip(cells.chunks(5))
                    .map(|(key, cells)| self.read(key, cells)),
            );
        }
        Ok(columns)
    }

    fn read(&self, key: &Key, cells: &[Option<String>]) -> ColumnProfile {
        let number = |at: usize| query::count_in(&cells[at]).unwrap_or_default();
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

    pub fn columns(&self, key: &[usize]) -> impl Iterator<Item = &Column> {
        key.iter().map(|at| &self.original.columns[*at])
    }

    /// The key as a constraint spells it.
    pub fn spelt(&self, key: &[usize]) -> String {
        self.columns(key)
            .map(Column::spelt)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The keys' most frequent values, as text and then their count, of those that occur at least
    /// `at_least` times.
    pub fn most_frequent(&self, key: &Key, at_least: u64, limit: u64) -> Result<Vec<Row>> {
        let dialect = self.engine.dialect();
        let parts: Vec<String> = key
            .iter()
            .map(|at| self.rows.key(&self.rows.columns[*at], dialect).sql)
            .collect();
        let texts: Vec<String> = parts
            .iter()
            .map(|part| format!("CAST({part} AS {})", dialect.text_type()))
            .collect();
        let present: Vec<String> = parts
            .iter()
            .map(|part| format!("{part} IS NOT NULL"))
            .collect();
        let frequent = Select::from(self.rows.aliased(dialect))
            .list(texts)
            .list(["count(*)"])
            .filter(present.join(" OR "))
            .group_by(parts.clone())
            .having(format!("count(*) >= {at_least}"))
            .order_by(["count(*) DESC"])
            .order_by(parts)
            .limit(Some(limit));
        Ok(query::rows(self.engine, &frequent, &[&self.rows])?)
    }
}
