//! Runs the one query that measures a set of checks.

use std::collections::HashMap;

use rowgate_constraints::{Check, Dialect, Outputs, Plan, Reading, Relation, Storage};
use rowgate_engine::{Engine, Row, SqlResult};

use crate::query;

/// The time that DuckDB takes to plan a query grows with the square of its columns.
const MAX_CHECKS: usize = 250;

#[derive(Clone)]
pub struct Measured {
    pub reading: Reading,
    pub distinct_keys: Option<u64>,
    pub repeats: Option<Repeats>,
}

/// What the native count of a key has found out about its repeats, so that nothing has to group all
/// rows again.
#[derive(Clone)]
pub struct Repeats {
    pub hashes: String,
    pub keys: u64,
    pub distinct_keys: u64,
}

/// Finds the repeats of a key that has `per` groups, which its verdict does not. `None` if no
/// kernel suits the key.
pub fn repeats_in_groups(engine: &dyn Engine, check: &Check) -> Option<Repeats> {
    let mut plan = Plan::new(engine.dialect());
    let counts = plan.key_counts(
        check.subject.relation,
        &check.key_in_groups(),
        Some(&check.rows_with_a_key()),
    );
    let sql = plan.select(&[counts.distinct_keys, counts.repeated_keys, counts.hashes?].join(", "));
    Columns::repeats([Some(0), Some(1), Some(2)], &query::row(engine, &sql).ok()?)
}

/// Each check's metrics, and the table's row count. A query that fails is halved until the checks
/// at fault stand alone. So is one too large to plan.
pub fn all<'c>(
    engine: &dyn Engine,
    checks: &[&Check<'c>],
    table: &'c Relation,
) -> (Vec<SqlResult<Measured>>, Option<u64>) {
    // A view or a text file would do all its work again for each further query.
    let is_too_long = checks.len() > MAX_CHECKS && table.storage != Storage::Streamed;
    let may_split = checks.len() > 1;
    let query = (!is_too_long).then(|| Query::plan(engine, checks, table));
    if let Some(query) = query.filter(|query| !(query.is_unwieldy && may_split)) {
        match query.run(engine) {
            Ok((measured, rows)) => return (measured.into_iter().map(Ok).collect(), rows),
            Err(error) if !may_split || engine.monitor().is_cancelled() => {
                return (vec![Err(error); checks.len()], None);
            }
            Err(_) => {}
        }
    }
    let (first, second) = checks.split_at(checks.len() / 2);
    let (first, rows) = all(engine, first, table);
    let (second, rows_again) = all(engine, second, table);
    ([first, second].concat(), rows.or(rows_again))
}

pub fn one<'c>(engine: &dyn Engine, check: &Check<'c>, table: &'c Relation) -> SqlResult<Reading> {
    let query = Query::plan(engine, &[check], table);
    let row = query::row(engine, &query.sql)?;
    Ok(query.columns[0].read(&row).reading)
}

/// As [`all`], if one query gives it all.
pub fn at_once<'c>(
    engine: &dyn Engine,
    checks: &[&Check<'c>],
    table: &'c Relation,
) -> Option<(Vec<Measured>, Option<u64>)> {
    let query = Query::plan(engine, checks, table);
    if query.is_unwieldy {
        None
    } else {
        query.run(engine).ok()
    }
}

pub struct Query {
    /// Its first column is the table's row count.
    pub sql: String,
    columns: Vec<Columns>,
    is_unwieldy: bool,
}

const PASSED: usize = 0;

/// Where one check's metrics are in the result.
struct Columns {
    /// As [`Outputs::fields`] lists them. There is no `passed` if any violation fails the check.
    reading: [Option<usize>; 6],
    /// As [`key_counts`] lists them.
    key: [Option<usize>; 3],
}

impl Query {
    pub fn plan<'c>(engine: &dyn Engine, checks: &[&Check<'c>], table: &'c Relation) -> Self {
        let mut plan = Plan::new(engine.dialect());
        let outputs: Vec<_> = checks
            .iter()
            .map(|check| {
                (
                    plan.add(check),
                    key_counts(&mut plan, check, engine.dialect()),
                )
            })
            .collect();
        let mut list = vec![plan.aggregate(table, "count(*)".to_owned())];
        let mut positions = HashMap::from([(list[0].clone(), 0)]);
        let mut position = |sql: Option<&str>| {
            Some(*positions.entry(sql?.to_owned()).or_insert_with_key(|sql| {
                list.push(format!("{sql} AS __r{}", list.len()));
                list.len() - 1
            }))
        };
        let columns = outputs.iter().map(|(outputs, key)| {
            let mut fields = outputs.fields();
            fields[PASSED].take_if(|_| outputs.is_all_or_nothing);
            Columns {
                reading: fields.map(&mut position),
                key: key.each_ref().map(|sql| position(sql.as_deref())),
            }
        });
        Self {
            columns: columns.collect(),
            sql: plan.select(&list.join(",\n  ")),
            is_unwieldy: plan.is_unwieldy(),
        }
    }

    fn run(&self, engine: &dyn Engine) -> SqlResult<(Vec<Measured>, Option<u64>)> {
        let row = query::row(engine, &self.sql)?;
        Ok((
            self.columns
                .iter()
                .map(|columns| columns.read(&row))
                .collect(),
            count(&row, Some(0)),
        ))
    }
}

/// SQL for a key's distinct values and, from a native count, its repeated ones and their hashes.
/// The verdict needs these counts anyway.
fn key_counts<'c>(
    plan: &mut Plan<'c>,
    check: &Check<'c>,
    dialect: &dyn Dialect,
) -> [Option<String>; 3] {
    if check.key().is_empty() || !check.rule.per.is_empty() {
        return Default::default();
    }
    let counts = plan.key_counts(
        check.subject.relation,
        check.key(),
        check.filter().as_deref(),
    );
    let repeated_keys = match check.key() {
        // One column's NULLs are no key to diagnose.
        [_] => dialect.operator(
            &counts.repeated_keys,
            "-",
            &format!("least({}, 1)", counts.null_repeated_rows),
        ),
        _ => counts.repeated_keys,
    };
    [
        Some(counts.distinct_keys),
        counts.hashes.is_some().then_some(repeated_keys),
        counts.hashes,
    ]
}

impl Columns {
    fn read(&self, row: &Row) -> Measured {
        let mut reading = Outputs::read(self.reading.map(|at| row[at?].as_deref()));
        if self.reading[PASSED].is_none() {
            reading.passed = reading.violations == Some(0);
        }
        Measured {
            reading,
            distinct_keys: count(row, self.key[0]),
            repeats: Self::repeats(self.key, row),
        }
    }

    fn repeats([distinct, repeated, hashes]: [Option<usize>; 3], row: &Row) -> Option<Repeats> {
        Some(Repeats {
            hashes: row[hashes?].clone()?,
            keys: count(row, repeated)?,
            distinct_keys: count(row, distinct)?,
        })
    }
}

fn count(row: &Row, at: Option<usize>) -> Option<u64> {
    query::count_in(&row[at?])
}
