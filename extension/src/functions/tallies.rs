//! `rowgate_group_tallies`: the counts of `rowgate_key_counts` for each group, and how many groups
//! have just those.

use super::encode::Encoder;
use super::key_counts::{COUNTS, key_and_group};
use super::parts::each;
use crate::Result;
use crate::ffi::{Aggregate, Column, Type};
use crate::kernels::Budget;
use crate::kernels::tallies::{Member, Tallies, member};

/// The columns are those of `rowgate_grouped_key_counts`.
pub struct GroupTallies {
    encoders: [Encoder; 2],
    members: Vec<Member>,
    tallies: Tallies,
}

impl Aggregate for GroupTallies {
    const NAME: &'static str = "rowgate_group_tallies";
    const RETURNS: Type = Type::Histogram(COUNTS);

    fn new(budget: &'static Budget) -> Self {
        Self {
            encoders: Default::default(),
            members: Vec::new(),
            tallies: Tallies::new(budget),
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let (key_parts, columns) =
            key_and_group(columns).ok_or_else(|| format!("{} needs a key", Self::NAME))?;
        let ((key, group), [of_keys, of_groups]) =
            (columns.split_at(key_parts), &mut self.encoders);
        if group.is_empty() {
            return Err(format!("{} needs a group", Self::NAME));
        }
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
        let tallies = Tallies::finish(&mut each(parts, |part| &mut part.tallies))?;
        Ok(tallies
            .into_iter()
            .flat_map(|(tally, groups)| tally.into_iter().chain([groups]))
            .collect())
    }
}
