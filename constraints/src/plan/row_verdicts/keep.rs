//! `keep` between a row and one that is published already.

use crate::sql::{Select, named, sql_of};
use crate::{Check, Relation};

impl Check<'_> {
    /// The condition that a `published` row has the same key, and comes before this one in the order
    /// of `keep`. `None` if the rule has no `keep`.
    pub fn loses_to(&self, published: &Relation) -> Option<String> {
        let keep = self.rule.keep.as_ref()?;
        let (key, by) = (sql_of(&self.key_in_groups()), sql_of(&self.keep_by));
        let alias = self.dialect.identifier(&self.subject.relation.alias);
        let mut rivals = Select::from(format!("{} AS {alias}", published.from))
            .filter_if_some(self.filter())
            .list(named("__part", &key))
            .list(named("__by", &by))
            .nested("__rivals");
        for (at, part) in key.iter().enumerate() {
            rivals = rivals.filter(format!("__part{at} IS NOT DISTINCT FROM {part}"));
        }
        // The first column that differs decides, and a NULL never beats a value.
        let order = if keep.last { ">" } else { "<" };
        let decisions = by.iter().enumerate().map(|(at, own)| {
            format!(
                "WHEN __by{at} IS DISTINCT FROM {own} THEN {own} IS NULL OR __by{at} {order} {own} "
            )
        });
        let rivals = rivals.filter(format!("CASE {}END", decisions.collect::<String>()));
        let is_picked = self.filter().unwrap_or_else(|| "true".to_owned());
        Some(format!(
            "(({is_picked}) IS TRUE AND EXISTS ({}))",
            rivals.list(["1"])
        ))
    }
}
