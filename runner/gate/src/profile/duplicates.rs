//! Lists the values that repeat most often in each profiled column.

use rowgate_constraints::problem::Result;
use rowgate_constraints::{Plan, Value, profile};
use rowgate_engine::{Row, SqlError};

use super::profiler::{KEYS_IN_QUERY, Profiler};
use crate::judge::Mask;
use crate::outcome::{ColumnProfile, Duplicate, Key};
use crate::query;

/// Columns share a query while they have no more distinct values than this between them.
const MAX_VALUES_IN_QUERY: u64 = 250_000;

/// Fills in the duplicates of each key's counts.
pub fn list_duplicates(
    profiler: &Profiler,
    wanted: Vec<(&Key, &mut ColumnProfile)>,
    limit: u64,
) -> Result<()> {
    let mut shared: Vec<(&Key, &mut ColumnProfile)> = Vec::new();
    for (key, counts) in wanted {
        if counts.distinct_count > MAX_VALUES_IN_QUERY || !can_share_query(profiler, key) {
            let rows = profiler.most_frequent(key, 2, limit)?;
            counts.duplicates = duplicates(profiler, key, rows);
            continue;
        }
        let values: u64 = shared.iter().map(|(_, other)| other.distinct_count).sum();
        if shared.len() == KEYS_IN_QUERY || values + counts.distinct_count > MAX_VALUES_IN_QUERY {
            list_in_one_query(profiler, std::mem::take(&mut shared), limit)?;
        }
        shared.push((key, counts));
    }
    list_in_one_query(profiler, shared, limit)
}

fn first_value(profiler: &Profiler, key: &Key) -> Value {
    let rows = &profiler.rows;
    rows.key(&rows.columns[key[0]], profiler.engine.dialect())
}

fn can_share_query(profiler: &Profiler, key: &Key) -> bool {
    key.len() == 1
        && profile::has_most_frequent(&first_value(profiler, key), profiler.engine.dialect())
}

fn list_in_one_query(
    profiler: &Profiler,
    columns: Vec<(&Key, &mut ColumnProfile)>,
    limit: u64,
) -> Result<()> {
    if columns.is_empty() {
        return Ok(());
    }
    let limit = u32::try_from(limit).unwrap_or(u32::MAX);
    let mut plan = Plan::new(profiler.engine.dialect());
    let mut list = Vec::new();
    for (key, _) in &columns {
        let value = first_value(profiler, key);
        list.push(profile::most_frequent(
            &mut plan,
            &profiler.rows,
            &value,
            limit,
        ));
    }
    let cells = query::row(profiler.engine, &plan.select(&list.join(", ")))?;
    for ((key, counts), json) in columns.into_iter().zip(cells) {
        let pairs: Vec<(String, u64)> = serde_json::from_str(&json.unwrap_or_default())
            .map_err(|_| SqlError::new("the query gave no list of duplicates"))?;
        let as_row = |(text, count): (String, u64)| vec![Some(text), Some(count.to_string())];
        counts.duplicates = duplicates(profiler, key, pairs.into_iter().map(as_row).collect());
    }
    Ok(())
}

/// Each row has the key's values as text, and then their count.
fn duplicates(profiler: &Profiler, key: &Key, rows: Vec<Row>) -> Vec<Duplicate> {
    let mask = Mask(profiler.privacy);
    let duplicate = |row: Row| Duplicate {
        occurrences: query::count_in(&row[key.len()]).unwrap_or_default(),
        values: (profiler.columns(key).zip(row))
            .map(|(column, text)| (column.name.clone(), mask.value(column, text)))
            .collect(),
    };
    rows.into_iter().map(duplicate).collect()
}
