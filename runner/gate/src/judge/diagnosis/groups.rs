//! The rows of some repeated keys, as text.

use std::collections::HashSet;

use rowgate_constraints::{Check, Class, Column, Dialect, Plan, Select, Value, seal};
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
    /// The compared columns, which are outside the key.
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
    /// found them. `others` are the columns to compare. Those that are `hashed` count only
    /// towards [`Self::identical`].
    pub fn fetch(
        engine: &dyn Engine,
        check: &Check<'a>,
        repeats: Option<(&Check, u64)>,
        others: Vec<&'a Column>,
        hashed: &[&Column],
    ) -> Option<Self> {
        let relation = check.subject.relation;
        let dialect = engine.dialect();
        let key = check.columns();
        let picked = check.rows_with_a_key();
        let stored = |column: &&Column| relation.value(column, dialect);
        let key: Vec<Value> = key
            .iter()
            .map(|column| relation.key(column, dialect))
            .collect();
        let (examined, total) = match repeats {
            Some((narrowed, total)) => (narrowed.rows_with_a_key(), total),
            None => {
                let mut plan = Plan::new(dialect);
                let counts = plan.key_counts(relation, &key, Some(&picked));
                let total = query::number(engine, &plan.select(&counts.repeated_keys)).ok()?;
                (picked.clone(), total)
            }
        };
        if total == 0 {
            return None;
        }
        // Where many keys repeat, a slice of the table has enough of them, and is much quicker to
        // group. That needs equal keys to have equal hashes.
        let hashes_agree = key
            .iter()
            .all(|part| !part.collated && part.class != Class::Other);
        let slices = if hashes_agree && repeats.is_none() {
            (total / (2 * MAX_GROUPS)).max(1)
        } else {
            1
        };

        let key_names = numbered("__k", key.len());
        let named = key.iter().zip(&key_names);
        let keys = Select::from(relation.aliased(dialect))
            .list(named.map(|(value, name)| format!("{} AS {name}", value.sql)))
            .filter(examined);
        let groups_query = GroupsQuery {
            dialect,
            keys,
            key: &key_names,
            values: others.iter().map(stored).collect(),
            hashed: hashed.iter().map(|column| stored(column).sql).collect(),
            slices,
        };
        let fetch = |limit: Option<u64>| {
            let sql = seal(&groups_query.sql(limit), &[relation], dialect);
            let rows = engine.query(&sql).ok().filter(|rows| !rows.is_empty())?;
            rows.into_iter()
                .map(with_values_unpacked)
                .collect::<Option<Vec<Row>>>()
        };
        let mut rows = fetch(Some(FIRST_ROWS))?;
        if rows.iter().any(|row| row[1].is_none()) {
            rows = fetch(None)?;
        }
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

/// The query that gives [`Groups::rows`].
struct GroupsQuery<'a> {
    dialect: &'a dyn Dialect,
    /// The rows to examine, with the columns that `key` names.
    keys: Select,
    key: &'a [String],
    values: Vec<Value>,
    hashed: Vec<String>,
    /// Only one in so many keys is looked at.
    slices: u64,
}

impl GroupsQuery<'_> {
    /// `limit` bounds the rows that are read of all groups together.
    fn sql(&self, limit: Option<u64>) -> String {
        let same_key: Vec<String> = self
            .key
            .iter()
            .map(|part| format!("__rows.{part} IS NOT DISTINCT FROM __keys.{part}"))
            .collect();
        let names = numbered("__v", self.values.len());
        let values = self.values.iter().zip(&names);
        let named = values
            .clone()
            .map(|(value, name)| format!("{} AS {name}", value.sql));
        let rest_hash = match self.hashed.as_slice() {
            [] => "0".to_owned(),
            hashed => format!("hash({})", hashed.join(", ")),
        };
        let rows = (self.keys.clone().list(named)).list([format!("{rest_hash} AS __rest")]);
        // As one text, the values of a wide table are quick to plan and to carry through windows.
        let texts: Vec<String> = values
            .map(|(value, name)| self.as_text(name, value.class))
            .collect();
        let joined = rows
            .nested("__rows")
            .list(["__group", "__size", "__rest"])
            .list([format!("{} AS __values", self.dialect.json_array(&texts))])
            .join(
                "INNER",
                &self.chosen_keys().aliased("__keys"),
                &same_key.join(" AND "),
            )
            .limit(limit);
        // The hash covers all rows of a group that are read, of which only the first are fetched.
        let row_hash = "hash(__values, __rest)";
        let in_group = "OVER (PARTITION BY __group)";
        let examined = joined.nested("__joined").list([
            "*".to_owned(),
            "row_number() OVER (PARTITION BY __group ORDER BY __group) AS __nth".to_owned(),
            format!("count(*) {in_group} AS __read"),
            format!("min({row_hash}) {in_group} <> max({row_hash}) {in_group} AS __differ"),
        ]);
        let are_alike = format!(
            "CASE WHEN __differ THEN false WHEN __read = __size OR {} THEN true END",
            self.values.is_empty()
        );
        examined
            .nested("__examined")
            .list(["__group", &are_alike, "__values"])
            .filter(format!("__nth <= {MAX_ROWS_IN_GROUP} AND __read > 1"))
            .order_by(["__group"])
            .to_string()
    }

    /// Some of the repeated keys, each with its group's number and size. Ordering by a hash picks
    /// the same ones each time, from all over the table.
    fn chosen_keys(&self) -> Select {
        let hash = format!("hash({})", self.key.join(", "));
        let mut repeated = self
            .keys
            .nested("__all")
            .list(self.key)
            .list([format!("{hash} AS __hash"), "count(*) AS __size".to_owned()])
            .group_by(self.key.to_vec())
            .having("count(*) > 1")
            .order_by(["__hash"])
            .limit(Some(MAX_GROUPS));
        if self.slices > 1 {
            let slice = self.dialect.operator(&hash, "%", &self.slices.to_string());
            repeated = repeated.filter(format!("{slice} = 0"));
        }
        repeated
            .nested("__chosen")
            .list(["*", "row_number() OVER (ORDER BY __hash) AS __group"])
    }

    fn as_text(&self, value: &str, class: Class) -> String {
        let text = format!("CAST({value} AS {})", self.dialect.text_type());
        if !matches!(class, Class::Text | Class::Blob | Class::Other) {
            return text;
        }
        format!("CASE WHEN length({text}) > {MAX_CHARS} THEN md5({text}) ELSE {text} END")
    }
}

/// A row of [`GroupsQuery::sql`] with a cell for each of its values.
fn with_values_unpacked(mut row: Row) -> Option<Row> {
    let values: Row = serde_json::from_str(&row.pop()??).ok()?;
    row.extend(values);
    Some(row)
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|at| format!("{prefix}{at}")).collect()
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
