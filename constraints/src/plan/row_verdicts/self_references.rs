//! The step that judges references to the rows themselves. A row that fails is no parent, so its
//! children fail too, and then theirs.

use super::steps::{Flag, Kind, Steps};
use crate::Value;
use crate::criterion::Criterion;
use crate::parent::{is_missing_from, keys_of, matches_key};
use crate::plan::strategy;
use crate::sql::{Select, has_null};

/// Adds a column for each self-reference, which `name` names. `has_failed` is true for the rows
/// that other rules have flagged.
pub fn flagged(
    steps: &mut Steps,
    rows: Select,
    has_failed: &str,
    name: impl Fn(&Flag) -> String,
) -> Select {
    let has_recursion = strategy::of(steps.dialect).has_recursion();
    let number = format!("__number{}", steps.ctes.len());
    let numbering = has_recursion.then(|| format!("row_number() OVER () AS {number}"));
    let table = steps.computed_once(&rows.list(["*"]).list(numbering));
    let mut standing = steps.read(&table).filter(format!("NOT {has_failed}"));
    if has_recursion {
        let fallen = fallen(steps, &standing, &number);
        // DuckDB 1.4 cannot have this join inside a correlated subquery.
        standing = Select::from(steps.computed_once(&without(standing, &fallen, &number)));
    }
    let flags = steps.of_kind(Kind::SelfReference);
    let columns = flags.iter().map(|flag| {
        let is_missing = |parents: &str| is_missing_from(parents, pairs(flag));
        let mut conditions = vec![flag.is_picked(), is_missing(&format!("({standing})"))];
        conditions.extend(steps.published.map(|published| is_missing(&published.from)));
        format!("({}) AS {}", conditions.join(" AND "), name(flag))
    });
    steps.with_columns(steps.read(&table), columns.collect())
}

/// The name of a CTE that has the numbers of the `standing` rows that fall, as `__fallen`.
///
/// A round sees only the result of the one before it, and a child stands while any row with its
/// parent's key does. So each round hands on all that have fallen, until one finds no more.
fn fallen(steps: &mut Steps, standing: &Select, number: &str) -> String {
    let rounds = format!("__rounds{}", steps.ctes.len());
    let left = without(standing.clone(), &rounds, number);
    let mut round = vec![format!(
        "SELECT __fallen, false FROM {rounds} WHERE (SELECT bool_or(__is_new) FROM {rounds})"
    )];
    let flags = steps.of_kind(Kind::SelfReference);
    for flag in flags.iter().filter(|flag| !flag.is_twin) {
        let is_partial = has_null(pairs(flag).iter().map(|(own, _)| own));
        let matches = matches_key(pairs(flag));
        let keys = |parents: &str| keys_of(parents, pairs(flag));
        let mut orphans = left
            .clone()
            .filter(format!("{} AND NOT {is_partial}", flag.is_picked()))
            .join("ANTI", &keys(&format!("({left})")), &matches);
        if let Some(published) = steps.published {
            orphans = orphans.join("ANTI", &keys(&published.from), &matches);
        }
        round.push(orphans.list([number, "true"]).to_string());
    }
    // No row has the number 0, which starts the first round.
    let first = "SELECT CAST(0 AS BIGINT) AS __fallen, true AS __is_new";
    let round = round.join(" UNION ALL ");
    let all = format!(
        "(WITH RECURSIVE {rounds} AS ({first} UNION ALL ({round})) SELECT * FROM {rounds}) AS __all"
    );
    steps.computed_once(&Select::from(all).list(["__fallen"]).filter("__is_new"))
}

fn without(rows: Select, fallen: &str, number: &str) -> Select {
    rows.join("ANTI", fallen, &format!("__fallen = {number}"))
}

fn pairs<'c>(flag: &Flag<'c, '_>) -> &'c [(Value, Value)] {
    match &flag.check.criterion {
        Criterion::Orphans(pairs) => pairs,
        _ => &[],
    }
}
