//! Proposes annotations from a profile, and keeps those that the gate itself finds to hold.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::Result;
use rowgate_constraints::{Class, Column, Dialect, Relation, Rule};
use rowgate_project::{Declared, Stage};

use super::keys::unlikeliness;
use super::profiler::Profiler;
use crate::judge::{Judge, Scope};
use crate::outcome::{ColumnProfile, Profile};
use crate::past::Past;

/// A column is taken for a list of categories if it has no more values than this, and they repeat.
const MAX_CATEGORIES: u64 = 10;
const MIN_ROWS_IN_CATEGORY: u64 = 2;
const MAX_CATEGORY_BYTES: usize = 40;

/// The profile must be one of every column of the relation.
pub fn suggest(profiler: &Profiler, profile: &Profile, relation: &Relation) -> Result<Vec<String>> {
    let keys = profile
        .keys
        .as_ref()
        .map_or(&[][..], |keys| &keys.positions);
    let mut texts = vec![columns(relation)];
    texts.extend(
        keys.first()
            .map(|key| format!("primary_key({})", profiler.spelt(key))),
    );
    let others = keys
        .iter()
        .skip(1)
        .filter(|key| key.len() == 1 && unlikeliness(profiler, key[0]) == 0);
    texts.extend(others.map(|key| format!("unique({})", profiler.spelt(key))));
    for (at, counts) in profile
        .columns
        .iter()
        .enumerate()
        .take(profiler.original.columns.len())
    {
        let is_in_key = keys.first().is_some_and(|key| key.contains(&at));
        if counts.null_count == 0 && counts.row_count > 0 && !is_in_key {
            texts.push(format!("not_null({})", profiler.spelt(&[at])));
        }
        if counts.distinct_count > 0 {
            texts.extend(for_values(profiler, at, counts)?);
        }
    }
    texts.push("row_count(>, 0)".to_owned());

    let lexicon = profiler.engine.dialect().lexicon();
    let lines = texts.iter().filter(|text| !text.contains(char::is_control));
    let rules = lines.filter_map(|text| Rule::parse_with(text, &[], lexicon).ok());
    let declared: Vec<Declared> = rules
        .map(|rule| Declared::new(rule, Stage::Constraint, None))
        .collect();
    let judge = Judge::of_relation(profiler.engine, &relation.name, &declared, profiler.privacy);
    let holding = judge.holding(Scope::whole(relation, Past::UNKNOWN), |_| true);
    let annotation = |check: &Declared| {
        let stage = if check.rule.definition.family == Family::Measure {
            "audit"
        } else {
            "constraint"
        };
        format!("-- @{stage}: {}", check.rule.text)
    };
    Ok(holding.into_iter().map(annotation).collect())
}

fn columns(relation: &Relation) -> String {
    let declared = |column: &Column| match column.sql_type.as_str() {
        // The commas of Spark's nested types are outside brackets.
        nested if nested.ends_with('>') => format!("{} {}", column.spelt(), DuckDb.string(nested)),
        plain => format!("{} {plain}", column.spelt()),
    };
    let columns: Vec<String> = relation.columns.iter().map(declared).collect();
    format!("columns({})", columns.join(", "))
}

fn for_values(profiler: &Profiler, at: usize, counts: &ColumnProfile) -> Result<Vec<String>> {
    let (column, name) = (&profiler.original.columns[at], profiler.spelt(&[at]));
    if column.class().is_number() && unlikeliness(profiler, at) > 0 {
        return Ok(vec![format!("compare({name}, >=, 0)")]);
    }
    if column.class() != Class::Text {
        return Ok(Vec::new());
    }
    let mut texts = vec![format!("email({name})"), format!("uuid({name})")];
    if counts.distinct_count <= MAX_CATEGORIES
        && counts.row_count - counts.null_count >= MIN_ROWS_IN_CATEGORY * counts.distinct_count
        && !profiler.privacy.hides(&column.name)
    {
        let rows = profiler.most_frequent(&vec![at], 1, MAX_CATEGORIES)?;
        let mut values: Vec<&str> = rows.iter().filter_map(|row| row[0].as_deref()).collect();
        values.sort_unstable();
        if values
            .iter()
            .all(|value| value.len() <= MAX_CATEGORY_BYTES && !value.contains('@'))
        {
            let values: Vec<String> = values
                .into_iter()
                .map(|value| DuckDb.string(value))
                .collect();
            texts.push(format!("in_list({name}, [{}])", values.join(", ")));
        }
    }
    Ok(texts)
}
