//! The scans of one query, and the aggregates that each computes.

use std::collections::{HashMap, HashSet};

use super::figures::{self, Figures};
use super::keys::KeyCounts;
use crate::{Check, Dialect, Relation, Storage, Value};

/// Past this, planning one more scan costs more than it can save.
const MAX_OPTIONAL_SCANS: usize = 24;
const MAX_SCANS: usize = 100;

/// Rows to aggregate.
#[derive(Clone, Default)]
pub struct Input {
    /// What follows `FROM`.
    pub from: String,
    /// A condition that each aggregate must apply itself, because others share the scan.
    pub filter: Option<String>,
    /// The groups, while a check is measured group by group.
    pub groups: Vec<String>,
    /// Keeps aggregates that statistics can answer out of a scan that has to read rows.
    pub from_statistics: bool,
}

impl Input {
    pub fn of(from: String) -> Self {
        Self { from, ..Self::default() }
    }

    pub fn filtered(&self, aggregate: &str) -> String {
        match &self.filter {
            Some(filter) => format!("{aggregate} FILTER (WHERE {filter})"),
            None => aggregate.to_owned(),
        }
    }

    /// Counts the rows for which `predicate` is true, and never evaluates it on a row outside the filter.
    pub fn count_if(&self, predicate: &str) -> String {
        match &self.filter {
            Some(filter) => format!("coalesce(count_if(CASE WHEN {filter} THEN {predicate} END), 0)"),
            None => format!("coalesce(count_if({predicate}), 0)"),
        }
    }
}

struct Scan {
    input: Input,
    items: Vec<String>,
    names: HashMap<String, String>,
}

pub struct Scans<'a> {
    pub dialect: &'a dyn Dialect,
    scans: Vec<Scan>,
    measurements: usize,
    /// Relations that must be read once, however many scans need them.
    streamed: Vec<&'a Relation>,
    /// Set while the figures of one group are being planned.
    pub in_groups: bool,
    /// Set once SQL that the planner cannot see may read any column.
    pub needs_all_columns: bool,
    /// What a cluster's own plans have counted, by rows, key and groups, so that nobody shuffles those keys again.
    pub counted_keys: HashMap<(String, Vec<String>, Vec<String>), KeyCounts>,
}

impl<'a> Scans<'a> {
    pub fn new(dialect: &'a dyn Dialect) -> Self {
        Self {
            dialect,
            scans: Vec::new(),
            measurements: 0,
            streamed: Vec::new(),
            in_groups: false,
            needs_all_columns: false,
            counted_keys: HashMap::new(),
        }
    }

    /// What stands for the relation after `FROM`.
    pub fn source(&mut self, relation: &'a Relation) -> String {
        if relation.storage != Storage::Streamed {
            return relation.from.clone();
        }
        let index = self.streamed.iter().position(|known| known.from == relation.from).unwrap_or_else(|| {
            self.streamed.push(relation);
            self.streamed.len() - 1
        });
        source_name(index)
    }

    /// The relation under its alias, cut down to the rows for which `filter` is true.
    pub fn rows(&mut self, relation: &'a Relation, filter: Option<&str>) -> String {
        let filter = filter.map(|filter| format!(" WHERE {filter}")).unwrap_or_default();
        format!("{} AS {}{filter}", self.source(relation), self.dialect.identifier(&relation.alias))
    }

    /// The scan that checks of the same rows share, or in groups, the check's own. A filter gets a scan of its own where
    /// that can skip the other rows.
    pub fn shared(&mut self, relation: &'a Relation, filter: Option<&str>, groups: &[Value]) -> Input {
        if self.in_groups {
            let groups = groups.iter().map(|group| group.sql.clone()).collect();
            return Input { groups, ..Input::of(self.rows(relation, filter)) };
        }
        let picked = self.rows(relation, filter);
        let has_room = self.scans.len() < MAX_OPTIONAL_SCANS || self.scans.iter().any(|scan| scan.input.from == picked);
        if relation.storage == Storage::Columnar && has_room {
            return Input::of(picked);
        }
        Input { filter: filter.map(str::to_owned), ..Input::of(self.rows(relation, None)) }
    }

    /// Not in groups: a state for each of a million could not spill.
    pub fn has_kernels(&self) -> bool {
        !self.dialect.is_cluster() && !self.in_groups
    }

    /// Whether it pays to read the relation once more for the sake of its statistics or dictionaries.
    pub fn may_rescan(&self, relation: &Relation) -> bool {
        relation.storage == Storage::Columnar && self.has_kernels() && self.scans.len() < MAX_OPTIONAL_SCANS
    }

    /// A call of a native aggregate, if the engine has them and all of `values` suit them.
    pub fn kernel(&self, name: &str, values: &[&Value]) -> Option<String> {
        (self.has_kernels() && values.iter().all(|value| value.is_native()))
            .then(|| format!("{name}({})", native_argument(values)))
    }

    /// The time that DuckDB takes to plan a query grows with the square of its scans and its filtered aggregates.
    pub fn is_unwieldy(&self) -> bool {
        let filtered = self.scans.iter().flat_map(|scan| &scan.items).filter(|item| item.contains(" FILTER ("));
        self.scans.len() + filtered.count() / 2 > MAX_SCANS
    }

    /// The name under which the query has `aggregate` over `input`.
    pub fn measure(&mut self, input: &Input, aggregate: String) -> String {
        let same = |scan: &Scan| scan.input.from == input.from && scan.input.from_statistics == input.from_statistics;
        let index = self.scans.iter().position(same).unwrap_or_else(|| {
            self.scans.push(Scan { input: input.clone(), items: Vec::new(), names: HashMap::new() });
            self.scans.len() - 1
        });
        let Scan { items, names, .. } = &mut self.scans[index];
        let name = names.entry(aggregate).or_insert_with_key(|aggregate| {
            self.measurements += 1;
            items.push(format!("{aggregate} AS __m{}", self.measurements));
            format!("__m{}", self.measurements)
        });
        name.clone()
    }

    /// An input with a row for each of the check's groups, called `__g0`, `__g1`, …, and the figures over such a row.
    pub fn grouped(&mut self, check: &Check<'a>) -> (Input, Figures) {
        let outer = std::mem::take(&mut self.scans);
        self.in_groups = true;
        let figures = figures::of(check, self);
        self.in_groups = false;
        let inner = std::mem::replace(&mut self.scans, outer);
        let queries = inner.iter().map(|Scan { input, items, .. }| {
            let list = [named("__g", &input.groups), items.clone()].concat();
            format!("(SELECT {} FROM {} GROUP BY {}) AS __groups", list.join(", "), input.from, input.groups.join(", "))
        });
        (Input::of(queries.collect()), figures)
    }

    pub fn select(&self, list: &str) -> String {
        let scans = self.scans.iter().enumerate().map(|(index, scan)| {
            format!("(\n  SELECT\n    {}\n  FROM {}\n) AS __scan{index}", scan.items.join(",\n    "), scan.input.from)
        });
        self.with_sources(format!("SELECT\n  {list}\nFROM {}", scans.collect::<Vec<_>>().join(", ")))
    }

    /// `query`, after the definitions of the streamed relations that it reads.
    pub fn with_sources(&self, query: String) -> String {
        let definitions: Vec<String> = (self.streamed.iter().enumerate())
            .map(|(index, relation)| match source_name(index) {
                name if query.matches(&name).count() > 1 => {
                    let list = self.used_columns(relation, &query);
                    format!(
                        "{} (SELECT {list} FROM {})",
                        self.dialect.computed_once(&name),
                        relation.aliased(self.dialect)
                    )
                }
                name => format!("{name} AS (SELECT * FROM {})", relation.from),
            })
            .collect();
        if definitions.is_empty() { query } else { format!("WITH {}\n{query}", definitions.join(",\n")) }
    }

    /// Not every version of DuckDB drops the unused columns of a materialized expression.
    fn used_columns(&self, relation: &Relation, query: &str) -> String {
        let tokens = self.dialect.lexicon().code(query).unwrap_or_default();
        let words: HashSet<String> =
            tokens.iter().filter_map(|token| token.name()).map(|name| name.to_lowercase()).collect();
        let names = relation.columns.iter().flat_map(|column| {
            std::iter::once(&column.name).chain(column.written.iter().map(|written| &written.column))
        });
        let used: Vec<_> = names
            .filter(|name| words.contains(&name.to_lowercase()))
            .map(|name| self.dialect.identifier(name))
            .collect();
        let unseen = self.needs_all_columns || words.contains("columns");
        if unseen || used.is_empty() { "*".to_owned() } else { used.join(", ") }
    }
}

/// A native function takes one value, or several as a struct.
pub fn native_argument(values: &[&Value]) -> String {
    let fields = values.iter().enumerate().map(|(at, value)| format!("v{at} := {}", value.sql));
    if let [only] = values {
        only.sql.clone()
    } else {
        format!("struct_pack({})", fields.collect::<Vec<_>>().join(", "))
    }
}

fn source_name(index: usize) -> String {
    format!("__source{index}_rows")
}

/// Select items that call the expressions `prefix0`, `prefix1`, ….
pub fn named(prefix: &str, expressions: &[String]) -> Vec<String> {
    expressions.iter().enumerate().map(|(index, sql)| format!("{sql} AS {prefix}{index}")).collect()
}

pub fn sql_of<'v>(values: impl IntoIterator<Item = &'v Value>) -> Vec<String> {
    values.into_iter().map(|value| value.sql.clone()).collect()
}
