//! The scans of one query, and the aggregates that each computes.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::key_counts::KeyCounts;
use crate::lexer::TokenKind;
use crate::sql::{Select, named, native_argument, seal, sql_of};
use crate::{Check, Column, Dialect, Relation, Storage, Value};

/// Past this, planning one more scan costs more than it can save.
const MAX_OPTIONAL_SCANS: usize = 24;
const MAX_SCANS: usize = 100;

/// Rows to aggregate.
#[derive(Clone, Default)]
pub struct Input {
    pub rows: Select,
    /// The position, among the query's sources, of the relation that the rows come from.
    source: Option<usize>,
    /// A condition that each aggregate must apply itself, because others share the scan.
    pub filter: Option<String>,
    /// The groups, while a check is measured group by group.
    pub groups: Vec<String>,
    /// Keeps aggregates that statistics can answer out of a scan that has to read rows.
    from_statistics: bool,
}

impl Input {
    /// Rows that come from none of the query's relations.
    pub fn unrelated(rows: Select) -> Self {
        Self {
            rows,
            ..Self::default()
        }
    }

    pub fn answered_from_statistics(self, from_statistics: bool) -> Self {
        Self {
            from_statistics,
            ..self
        }
    }

    pub fn grouped_by(self, groups: Vec<String>) -> Self {
        Self { groups, ..self }
    }
}

/// A relation that the query reads.
struct SourceRelation<'a> {
    relation: &'a Relation,
    /// How many subqueries look keys up in it, beside the scans that read it.
    lookups: usize,
}

struct Scan {
    input: Input,
    items: Vec<String>,
    /// The name of each aggregate among the items.
    names: HashMap<String, String>,
}

pub struct Scans<'a> {
    pub dialect: &'a dyn Dialect,
    engine_has_kernels: bool,
    scans: Vec<Scan>,
    measurements: usize,
    filtered_aggregates: HashSet<String>,
    sources: Vec<SourceRelation<'a>>,
    /// Whether a streamed relation is read once, into a CTE, however many scans need it.
    shares_streams: bool,
    /// Set while the metrics of one group are being planned.
    pub in_groups: bool,
    /// Set once SQL that the planner cannot see may read any column.
    pub needs_all_columns: bool,
    /// The names, in lower case, of all columns that a query for rows may read, if those are known.
    pub only_columns: Option<HashSet<String>>,
    /// What a strategy's own plans have counted, by rows, key and groups, so that nobody shuffles
    /// those keys again.
    pub counted_keys: HashMap<(Select, Vec<String>, Vec<String>), KeyCounts>,
}

impl<'a> Scans<'a> {
    /// For a query that aggregates all that it reads.
    pub fn for_verdicts(dialect: &'a dyn Dialect, engine_has_kernels: bool) -> Self {
        Self {
            shares_streams: true,
            ..Self::for_rows(dialect, engine_has_kernels)
        }
    }

    /// For a query whose rows a `LIMIT` may cut short. It has no materialized CTE, since DuckDB
    /// 2.0.0 hangs if such a query joins one with itself.
    pub fn for_rows(dialect: &'a dyn Dialect, engine_has_kernels: bool) -> Self {
        Self {
            dialect,
            engine_has_kernels,
            scans: Vec::new(),
            measurements: 0,
            filtered_aggregates: HashSet::new(),
            sources: Vec::new(),
            shares_streams: false,
            in_groups: false,
            needs_all_columns: false,
            only_columns: None,
            counted_keys: HashMap::new(),
        }
    }

    /// The relation's position among the sources, to which it is added if it is new.
    fn source_index(&mut self, relation: &'a Relation) -> usize {
        let is_same = |known: &SourceRelation| {
            known.relation.from == relation.from && known.relation.storage == relation.storage
        };
        if let Some(index) = self.sources.iter().position(is_same) {
            return index;
        }
        self.sources.push(SourceRelation {
            relation,
            lookups: 0,
        });
        self.sources.len() - 1
    }

    /// What stands for the relation after `FROM`.
    fn source(&mut self, relation: &'a Relation) -> String {
        let index = self.source_index(relation);
        match &self.only_columns {
            _ if self.has_cte(relation) => source_name(index),
            Some(names) => {
                let is_used = |column: &Column| names.contains(&column.name.to_lowercase());
                relation.narrowed_from(is_used, self.dialect)
            }
            None => relation.from.clone(),
        }
    }

    /// What stands for a parent table after `FROM`, in one subquery that looks keys up in it.
    pub fn lookup(&mut self, parent: &'a Relation) -> String {
        let index = self.source_index(parent);
        self.sources[index].lookups += 1;
        self.source(parent)
    }

    /// An input of `rows` that are derived from the relation's.
    pub fn input(&mut self, relation: &'a Relation, rows: Select) -> Input {
        Input {
            source: Some(self.source_index(relation)),
            ..Input::unrelated(rows)
        }
    }

    fn has_cte(&self, relation: &Relation) -> bool {
        self.shares_streams && relation.storage == Storage::Streamed
    }

    /// The relation under its alias, cut down to the rows for which `filter` is true.
    pub fn rows(&mut self, relation: &'a Relation, filter: Option<&str>) -> Select {
        let alias = self.dialect.identifier(&relation.alias);
        Select::from(format!("{} AS {alias}", self.source(relation))).filter_if_some(filter)
    }

    /// The rows that the check's `where` picks.
    pub fn judged_rows(&mut self, check: &Check<'a>) -> Select {
        self.rows(check.subject.relation, check.filter().as_deref())
    }

    /// The input that checks of the same relation share. A check that is measured group by group
    /// has its own, and so does a filter on a columnar relation, whose scan can skip the other
    /// rows.
    pub fn shared(
        &mut self,
        relation: &'a Relation,
        filter: Option<&str>,
        groups: &[Value],
    ) -> Input {
        let picked = self.rows(relation, filter);
        if self.in_groups {
            return self.input(relation, picked).grouped_by(sql_of(groups));
        }
        let has_room = self.scans.len() < MAX_OPTIONAL_SCANS
            || self.scans.iter().any(|scan| scan.input.rows == picked);
        if relation.storage == Storage::Columnar && has_room {
            return self.input(relation, picked);
        }
        let all_rows = self.rows(relation, None);
        Input {
            filter: filter.map(str::to_owned),
            ..self.input(relation, all_rows)
        }
    }

    /// Kernels are not used group by group, because the states of a million groups could not spill.
    fn has_kernels(&self) -> bool {
        self.engine_has_kernels && !self.in_groups
    }

    /// Whether it pays to read the relation once more for the sake of its statistics or
    /// dictionaries.
    pub fn may_rescan(&self, relation: &Relation) -> bool {
        relation.storage == Storage::Columnar
            && self.has_kernels()
            && self.scans.len() < MAX_OPTIONAL_SCANS
    }

    /// A call of a native aggregate, if the engine has them and all of `values` suit them.
    pub fn kernel(&self, name: &str, values: &[&Value]) -> Option<String> {
        (self.has_kernels() && values.iter().all(|value| value.is_native()))
            .then(|| format!("{name}({})", native_argument(values)))
    }

    /// Whether the query should be split. The time that DuckDB takes to plan a query grows with the
    /// square of its scans and its filtered aggregates.
    pub fn is_unwieldy(&self) -> bool {
        self.scans.len() + self.filtered_aggregates.len() / 2 > MAX_SCANS
    }

    /// The name under which the query has `aggregate` over `input`. If the input has a filter, it
    /// must be a bare call.
    pub fn aggregate(&mut self, input: &Input, aggregate: &str) -> String {
        let Some(filter) = &input.filter else {
            return self.measure(input, aggregate.to_owned());
        };
        let name = self.measure(input, format!("{aggregate} FILTER (WHERE {filter})"));
        self.filtered_aggregates.insert(name.clone());
        name
    }

    /// The name of the count of rows for which `predicate` is true. It is never evaluated outside
    /// the input's filter.
    pub fn count_if(&mut self, input: &Input, predicate: &str) -> String {
        let counted = match &input.filter {
            Some(filter) => format!("CASE WHEN {filter} THEN {predicate} END"),
            None => predicate.to_owned(),
        };
        self.measure(input, format!("coalesce(count_if({counted}), 0)"))
    }

    fn measure(&mut self, input: &Input, aggregate: String) -> String {
        let same = |scan: &Scan| {
            scan.input.rows == input.rows && scan.input.from_statistics == input.from_statistics
        };
        let index = self.scans.iter().position(same).unwrap_or_else(|| {
            self.scans.push(Scan {
                input: input.clone(),
                items: Vec::new(),
                names: HashMap::new(),
            });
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

    /// A row for each group, with the groups as `__g0`, `__g1`, … and what `measure` asks for, all
    /// of one input.
    pub fn in_each_group<T>(&mut self, measure: impl FnOnce(&mut Self) -> T) -> (Select, T) {
        let outer = std::mem::take(&mut self.scans);
        self.in_groups = true;
        let measured = measure(self);
        self.in_groups = false;
        let inner = std::mem::replace(&mut self.scans, outer);
        let queries = inner.into_iter().map(|Scan { input, items, .. }| {
            input
                .rows
                .list(named("__g", &input.groups))
                .list(items)
                .group_by(input.groups)
                .aliased("__groups")
        });
        (Select::from(queries.collect::<String>()), measured)
    }

    /// The one row that has `list` over all measurements. It is not yet a [`Self::statement`].
    pub fn select(&self, list: &str) -> String {
        let scans = self.scans.iter().enumerate().map(|(index, scan)| {
            let items = scan.items.join(",\n    ");
            let clauses = scan.input.rows.clauses();
            format!("(\n  SELECT\n    {items}\n  {clauses}\n) AS __scan{index}")
        });
        format!(
            "SELECT\n  {list}\nFROM {}",
            scans.collect::<Vec<_>>().join(", ")
        )
    }

    /// `query` ready to run: after the CTEs that it reads, and sealed.
    pub fn statement(&self, query: &str) -> String {
        let mut ctes = Vec::new();
        for (index, source) in self.sources.iter().enumerate() {
            if self.has_cte(source.relation) {
                ctes.push(self.cte(index, query));
            }
        }
        let relations: Vec<&Relation> = self.sources.iter().map(|source| source.relation).collect();
        let with = if ctes.is_empty() {
            String::new()
        } else {
            format!("WITH {}\n", ctes.join(",\n"))
        };
        seal(&format!("{with}{query}"), &relations, self.dialect)
    }

    /// The CTE of a streamed source, which is materialized if it is read more than once.
    fn cte(&self, index: usize, query: &str) -> String {
        let SourceRelation { relation, lookups } = self.sources[index];
        let name = source_name(index);
        let scans = self
            .scans
            .iter()
            .filter(|scan| scan.input.source == Some(index));
        let used = self.used_columns(relation, query);
        let is_used = |column: &Column| {
            let as_written = column.written.as_ref().map(|written| &written.column);
            self.needs_all_columns
                || used.contains(&self.dialect.identifier(&column.name))
                || as_written.is_some_and(|hidden| used.contains(hidden))
        };
        let from = relation.narrowed_from(is_used, self.dialect);
        if scans.count() + lookups <= 1 {
            return format!("{name} AS (SELECT * FROM {from})");
        }
        let alias = self.dialect.identifier(&relation.alias);
        let rows = Select::from(format!("{from} AS {alias}")).list(used);
        format!("{} ({rows})", self.dialect.computed_once(&name))
    }

    /// The columns that the query names, or none if it may read all. Not every version of DuckDB
    /// drops the unused columns of a materialized CTE. They are found by name, because callers and
    /// users add SQL of their own.
    fn used_columns(&self, relation: &Relation, query: &str) -> IndexSet<String> {
        if self.needs_all_columns {
            return IndexSet::new();
        }
        let tokens = self.dialect.lexicon().code(query).unwrap_or_default();
        let names: HashSet<String> = tokens
            .iter()
            .filter_map(|token| Some(token.name()?.to_lowercase()))
            .collect();
        let spellings: HashSet<&str> = tokens
            .iter()
            .filter(|token| token.kind != TokenKind::String)
            .map(|token| token.text)
            .collect();
        let mut used = IndexSet::new();
        for column in &relation.columns {
            if names.contains(&column.name.to_lowercase()) {
                used.insert(self.dialect.identifier(&column.name));
            }
            let as_written = column.written.as_ref().map(|written| &written.column);
            used.extend(
                as_written
                    .filter(|hidden| spellings.contains(hidden.as_str()))
                    .cloned(),
            );
        }
        used
    }
}

fn source_name(index: usize) -> String {
    format!("__source{index}_rows")
}
