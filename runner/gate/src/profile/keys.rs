//! Finds the smallest keys. A repeat in a sample rules a candidate out; only a count of all rows
//! rules it in.

use rowgate_constraints::problem::Result;
use rowgate_constraints::profile::{Accuracy, COULD_BE_KEY, EXACT_ROWS};
use rowgate_constraints::{Class, Relation, Select, Storage};

use super::profiler::Profiler;
use crate::outcome::{ColumnProfile, Key, Keys};

const MAX_PARTS: usize = 3;
/// Of a wide table, only so many columns are combined.
const MAX_COLUMNS: usize = 24;
const SAMPLES: [u64; 2] = [2_000, 100_000];
/// Candidates are tried so many at a time, the likeliest first, until some hold.
const CANDIDATES_IN_ROUND: usize = 32;
const MAX_COMPOSITE_KEYS: usize = 5;
/// How many rows the search may read to confirm candidates, though it always tries a few.
const MAX_CONFIRMED_ROWS: u64 = 200_000_000;
const MIN_CONFIRMATIONS: u64 = 4;

/// `columns` has the counts of each column of the relation.
pub fn find_keys(profiler: &Profiler, columns: &[ColumnProfile]) -> Result<Keys> {
    let rows = columns.first().map_or(0, |column| column.row_count);
    let mut usable: Vec<usize> = (0..columns.len())
        .filter(|at| columns[*at].null_count == 0 && rows > 0)
        .collect();
    usable.sort_by_key(|at| unlikeliness(profiler, *at));
    let confirmations = (MAX_CONFIRMED_ROWS / rows.max(1)).max(MIN_CONFIRMATIONS) as usize;
    let mut search = Search {
        profiler,
        columns,
        rows,
        confirmations,
        is_complete: true,
    };
    let (estimated, counted): (Vec<Key>, Vec<Key>) = usable
        .iter()
        .map(|at| vec![*at])
        .partition(|key| columns[key[0]].is_estimate);
    let mut found: Vec<Key> = counted
        .into_iter()
        .filter(|key| columns[key[0]].distinct_count == rows)
        .collect();
    found.extend(
        search.unique(
            estimated
                .into_iter()
                .filter(|key| search.has_room(key))
                .collect(),
            None,
        )?,
    );
    usable.retain(|at| columns[*at].distinct_count > 1);
    search.is_complete = !found.is_empty() || usable.len() <= MAX_COLUMNS;
    usable.truncate(MAX_COLUMNS);
    usable.sort_unstable();
    let mut candidates: Vec<Key> = usable.iter().map(|at| vec![*at]).collect();
    while found.is_empty() && candidates.first().is_some_and(|key| key.len() < MAX_PARTS) {
        let longer = |key: &Key| {
            let later = usable.iter().filter(|at| Some(*at) > key.last());
            later
                .map(|at| [key.as_slice(), &[*at]].concat())
                .collect::<Vec<_>>()
        };
        candidates = candidates.iter().flat_map(longer).collect();
        found = search.first_keys(candidates.clone())?;
    }
    let names = |key: &Key| {
        profiler
            .columns(key)
            .map(|column| column.name.clone())
            .collect()
    };
    Ok(Keys {
        keys: found.iter().map(names).collect(),
        all_keys_tried: search.is_complete,
        positions: found,
    })
}

/// An amount may be unique by chance. A column that is named like an identifier is so by design.
pub fn unlikeliness(profiler: &Profiler, at: usize) -> u32 {
    let column = &profiler.original.columns[at];
    let name = column.name.to_lowercase();
    let is_named = ["id", "key", "code", "number", "no", "sku"]
        .iter()
        .any(|ending| name.ends_with(ending));
    match column.class() {
        _ if is_named => 0,
        Class::Float | Class::Decimal | Class::Other | Class::Blob => 3,
        _ => 1,
    }
}

struct Search<'a> {
    profiler: &'a Profiler<'a>,
    columns: &'a [ColumnProfile],
    rows: u64,
    /// How many more candidates may be counted on all rows.
    confirmations: usize,
    is_complete: bool,
}

impl Search<'_> {
    fn combinations(&self, key: &Key) -> f64 {
        key.iter()
            .map(|at| self.columns[*at].distinct_count as f64)
            .product()
    }

    /// Whether the columns have enough values between them, with a margin for estimates.
    fn has_room(&self, key: &Key) -> bool {
        self.combinations(key) >= COULD_BE_KEY * self.rows as f64
    }

    fn first_keys(&mut self, mut candidates: Vec<Key>) -> Result<Vec<Key>> {
        candidates.retain(|key| self.has_room(key));
        // The less room there is, the less can chance explain that nothing repeats.
        let unlikeliness = |key: &Key| {
            key.iter()
                .map(|at| unlikeliness(self.profiler, *at))
                .sum::<u32>()
        };
        candidates.sort_by_cached_key(|key| (unlikeliness(key), self.combinations(key) as u128));
        let mut untried = candidates.len();
        for round in candidates.chunks(CANDIDATES_IN_ROUND) {
            let mut left = round.to_vec();
            for sample in SAMPLES.into_iter().filter(|sample| *sample < self.rows) {
                left = self.unique(left, Some(sample))?;
            }
            untried -= round.len() - left.len();
            let batch_size = if self.rows > EXACT_ROWS {
                1
            } else {
                CANDIDATES_IN_ROUND
            };
            for batch in left.chunks(batch_size) {
                let Some(confirmations) = self.confirmations.checked_sub(batch.len()) else {
                    self.is_complete = false;
                    return Ok(Vec::new());
                };
                self.confirmations = confirmations;
                untried -= batch.len();
                let found = self.unique(batch.to_vec(), None)?;
                if !found.is_empty() {
                    self.is_complete &= untried == 0 && found.len() <= MAX_COMPOSITE_KEYS;
                    return Ok(found.into_iter().take(MAX_COMPOSITE_KEYS).collect());
                }
            }
        }
        Ok(Vec::new())
    }

    /// The candidates that do not repeat, in the first rows or in all.
    fn unique(&self, candidates: Vec<Key>, sample: Option<u64>) -> Result<Vec<Key>> {
        let all = &self.profiler.rows;
        let sample = sample.map(|rows| Relation {
            from: format!("({})", Select::from(&all.from).limit(Some(rows))),
            storage: Storage::Small,
            ..all.clone()
        });
        let counts = self
            .profiler
            .count(sample.as_ref().unwrap_or(all), &candidates, |_| {
                Accuracy::Exact
            })?;
        let unique = candidates
            .into_iter()
            .zip(counts)
            .filter(|(_, counts)| counts.distinct_count == counts.row_count);
        Ok(unique.map(|(key, _)| key).collect())
    }
}
