//! The rows of some repeated keys, as text.

use std::collections::HashSet;

use rowgate_constraints::{Check, Class, Column, Plan, seal};
use rowgate_engine::{Engine, Row};

use crate::query;

const MAX_GROUPS: u64 = 200;
const MAX_ROWS_IN_GROUP: usize = 20;
/// Keys that repeat very often are first looked at in only so many rows.
const FIRST_ROWS: u64 = 50_000;
/// Longer values are compared by their digest.
const MAX_CHARS: usize = 100;

pub struct Groups<'a> {
    /// How many keys repeat, examined or not.
    pub total: u64,
    /// The condition that picks the rows which the check judges and which have a key.
    pub picked: String,
    /// The columns outside the key.
    others: Vec<&'a Column>,
    /// Each is its group's number, whether all rows of that are alike (NULL if not all were read),
    /// and then its values.
    rows: Vec<Row>,
}

/// One column's values in each group.
pub struct Cells<'a> {
    pub column: &'a Column,
    groups: Vec<Vec<Option<&'a str>>>,
}

impl<'a> Groups<'a> {
    /// `repeats` is the check to pick rows with and the count of repeated keys, if a native count
    /// found them.
    pub fn fetch(
        engine: &dyn Engine,
        check: &Check<'a>,
        repeats: Option<(&Check, u64)>,
    ) -> Option<Self> {
        let relation = check.subject.relation;
        let dialect = engine.dialect();
        let key = check.columns();
        let others: Vec<&Column> = relation
            .columns
            .iter()
            .filter(|column| key.iter().all(|part| part.name != column.name))
            .collect();
        let picked = check.rows_with_a_key();
        let examined = repeats
            .map_or(check, |(narrowed, _)| narrowed)
            .rows_with_a_key();

        let stored = |column: &Column| relation.value(column, dialect);
        let values: Vec<_> = key.iter().map(|column| stored(column)).collect();
        let count = || {
            let mut plan = Plan::new(dialect);
            let repeated_keys = plan
                .key_counts(relation, &values, Some(&picked))
                .repeated_keys;
            query::number(engine, &plan.select(&repeated_keys)).ok()
        };
        let total = repeats
            .map(|(_, total)| total)
            .or_else(count)
            .filter(|total| *total > 0)?;
        // Where many keys repeat, a slice of the table has enough of them, and is much quicker to
        // group.
        let hashes_agree = values
            .iter()
            .all(|part| !part.collated && part.class != Class::Other);
        let slices = if hashes_agree && repeats.is_none() {
            (total / (2 * MAX_GROUPS)).max(1)
        } else {
            1
        };

        let each =
            |count: usize, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>();
        let parts = each(key.len(), &|at| format!("__k{at}")).join(", ");
        let list = [
            each(key.len(), &|at| format!("{} AS __k{at}", values[at].sql)),
            each(others.len(), &|at| {
                format!("{} AS __v{at}", stored(others[at]).sql)
            }),
        ];
        let rows = format!(
            "(SELECT {} FROM {} WHERE {examined})",
            list.concat().join(", "),
            relation.aliased(dialect)
        );
        let same = each(key.len(), &|at| {
            format!("__rows.__k{at} IS NOT DISTINCT FROM __keys.__k{at}")
        })
        .join(" AND ");
        let texts = each(others.len(), &|at| {
            let text = format!("CAST(__v{at} AS {})", dialect.text_type());
            format!(", CASE WHEN length({text}) > {MAX_CHARS} THEN md5({text}) ELSE {text} END")
        });
        // It covers all rows of a group that are read, of which only the first are fetched.
        let row_hash = format!("hash(0{})", texts.concat());
        // The order of a hash picks the same groups each time, from all over the table.
        let slice = dialect.operator(&format!("hash({parts})"), "%", &slices.to_string());
        let in_slice = if slices > 1 {
            format!("WHERE {slice} = 0")
        } else {
            String::new()
        };
        let chosen = format!(
            "SELECT *, row_number() OVER (ORDER BY __hash) AS __group FROM (
               SELECT {parts}, hash({parts}) AS __hash, count(*) AS __size FROM {rows} AS __all
               {in_slice} GROUP BY {parts} HAVING count(*) > 1 ORDER BY __hash LIMIT {MAX_GROUPS}
             ) AS __chosen"
        );
        let texts = texts.concat();
        let has_no_values = others.is_empty();
        let fetch = |limit: &str| {
            let sql = format!(
                "SELECT __group, CASE WHEN __differ THEN false WHEN __read = __size OR {has_no_values} THEN true END{texts} FROM (
                   SELECT *, row_number() OVER (PARTITION BY __group ORDER BY __group) AS __nth, count(*) OVER __own AS __read,
                     min({row_hash}) OVER __own <> max({row_hash}) OVER __own AS __differ
                   FROM (SELECT __rows.*, __group, __size FROM {rows} AS __rows JOIN ({chosen}) AS __keys ON {same}{limit}) AS __joined
                   WINDOW __own AS (PARTITION BY __group)
                 ) AS __examined WHERE __nth <= {MAX_ROWS_IN_GROUP} AND __read > 1 ORDER BY __group"
            );
            engine
                .query(&seal(&sql, &[relation], dialect))
                .ok()
                .filter(|rows| !rows.is_empty())
        };
        let first = fetch(&format!(" LIMIT {FIRST_ROWS}"))?;
        let rows = if first.iter().all(|row| row[1].is_some()) {
            first
        } else {
            fetch("")?
        };
        Some(Self {
            total,
            picked,
            others,
            rows,
        })
    }

    fn each(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|row, next| row[0] == next[0])
    }

    pub fn len(&self) -> u64 {
        self.each().count() as u64
    }

    /// How many groups hold the same row over and over.
    pub fn identical(&self) -> u64 {
        let is_uniform = |rows: &&[Row]| {
            rows.iter()
                .all(|row| *row == rows[0] && row[1].as_deref() == Some("true"))
        };
        self.each().filter(is_uniform).count() as u64
    }

    pub fn columns(&self) -> impl Iterator<Item = Cells<'_>> {
        self.others.iter().enumerate().map(|(at, column)| Cells {
            column,
            groups: self
                .each()
                .map(|rows| rows.iter().map(|row| row[at + 2].as_deref()).collect())
                .collect(),
        })
    }
}

impl Cells<'_> {
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flatten().flatten().copied()
    }

    pub fn has_nulls(&self) -> bool {
        self.groups.iter().flatten().any(Option::is_none)
    }

    pub fn differing_groups(&self) -> usize {
        self.groups
            .iter()
            .filter(|values| values.iter().any(|value| *value != values[0]))
            .count()
    }

    pub fn tell_all_rows_apart(&self) -> bool {
        self.groups
            .iter()
            .all(|values| values.iter().collect::<HashSet<_>>().len() == values.len())
    }
}
