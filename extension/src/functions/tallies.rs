//! `rowgate_group_tallies`: the counts of `rowgate_key_counts` for each group, and how many groups
//! have just those.

use super::encode::{Encoder, integers};
use super::fingerprint::{SEED, of_words};
use super::key_counts::{COUNTS, key_and_group};
use super::parts::each;
use crate::Result;
use crate::ffi::{Aggregate, Column, Type};
use crate::kernels::tallies::{Member, Tallies, member};
use crate::kernels::{Budget, Grid};

/// The columns are those of `rowgate_grouped_key_counts`.
pub struct GroupTallies {
    encoders: [Encoder; 2],
    members: Vec<Member>,
    tallies: Tallies,
    /// Counts few keys in few groups with no hashing.
    grid: Option<Grid>,
    /// How many of the grid's parts are the key.
    key_parts: usize,
    widened: Vec<Vec<i64>>,
    rows: usize,
}

/// A grid is laid out once, after so many rows, so that a small input never pays for it.
const ROWS_BEFORE_GRID: usize = 1 << 14;

impl GroupTallies {
    /// Whether the grid has counted the batch.
    fn push_to_grid(&mut self, columns: &[Column]) -> bool {
        let was_small = self.rows < ROWS_BEFORE_GRID;
        self.rows += columns[0].len;
        let is_due = was_small && self.rows >= ROWS_BEFORE_GRID;
        if !is_due && self.grid.is_none() || columns.iter().any(Column::may_have_nulls) {
            return false;
        }
        self.widened.resize(columns.len(), Vec::new());
        let parts = columns.iter().zip(&mut self.widened);
        let parts = parts.map(|(column, scratch)| integers(column, scratch));
        let Some(parts) = parts.collect::<Option<Vec<_>>>() else {
            return false;
        };
        if is_due {
            self.grid = Grid::around(&parts);
        }
        self.grid.as_mut().is_some_and(|grid| grid.push(&parts))
    }

    /// Moves the grid's counts to the tallies, with the fingerprints that an encoder gives such rows.
    fn empty_grid(&mut self) {
        for (parts, rows) in self.grid.take().iter().flat_map(Grid::counted) {
            let (key, group) = bytemuck::cast_slice(&parts).split_at(self.key_parts);
            let [key, group] = [key, group].map(|words| of_words(words, *SEED));
            self.tallies.push_counted(member(group, key, false), rows);
        }
    }
}

impl Aggregate for GroupTallies {
    const NAME: &'static str = "rowgate_group_tallies";
    const RETURNS: Type = Type::Histogram(COUNTS);

    fn new(budget: &'static Budget) -> Self {
        Self {
            encoders: Default::default(),
            members: Vec::new(),
            tallies: Tallies::new(budget),
            grid: None,
            key_parts: 0,
            widened: Vec::new(),
            rows: 0,
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let (key_parts, columns) =
            key_and_group(columns).ok_or_else(|| format!("{} needs a key", Self::NAME))?;
        let (key, group) = columns.split_at(key_parts);
        if group.is_empty() {
            return Err(format!("{} needs a group", Self::NAME));
        }
        self.key_parts = key_parts;
        if self.push_to_grid(columns) {
            return Ok(());
        }
        let [of_keys, of_groups] = &mut self.encoders;
        let has_nulls = key.iter().any(Column::may_have_nulls);
        let has_null = |row| has_nulls && key.iter().any(|part| !part.is_valid(row));
        let rows = of_groups
            .groups(group)
            .iter()
            .zip(of_keys.groups(key))
            .enumerate();
        self.members.clear();
        self.members
            .extend(rows.map(|(row, (&group, &key))| member(group, key, has_null(row))));
        self.tallies.push(&self.members)
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        parts.iter_mut().for_each(|part| part.empty_grid());
        let tallies = Tallies::finish(&mut each(parts, |part| &mut part.tallies))?;
        Ok(tallies
            .into_iter()
            .flat_map(|(tally, groups)| tally.into_iter().chain([groups]))
            .collect())
    }
}
