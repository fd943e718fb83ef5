//! Chooses the columns in which the rows of repeated keys are compared.

use rowgate_constraints::{Check, Column};
use rowgate_engine::Engine;

use super::clues;
use super::groups::Groups;

/// So many columns of a wide table are compared, whatever their names and types.
const FIRST_COLUMNS: usize = 50;

/// The groups, with all columns outside the key, or with those of a wide table that tell the story.
pub fn examine<'a>(
    engine: &dyn Engine,
    check: &Check<'a>,
    repeats: Option<(&Check, u64)>,
) -> Option<Groups<'a>> {
    let key = check.columns();
    let mut others: Vec<&Column> = check.subject.relation.columns.iter().collect();
    others.retain(|column| {
        key.iter().all(|part| part.name != column.name)
            && !check.rule.is_snapshots_own(&column.name)
    });
    let fetch = |compared: &[&'a Column], hashed: &[&Column]| {
        Groups::fetch(engine, check, repeats, compared.to_vec(), hashed)
    };
    if others.len() <= 2 * FIRST_COLUMNS {
        return fetch(&others, &[]);
    }
    // Each step takes several times as long as the one before it.
    let (first, later) = others.split_at(FIRST_COLUMNS);
    let (clues, rest): (Vec<&Column>, Vec<&Column>) = later
        .iter()
        .partition(|column| clues::may_be_a_clue(column));
    let likeliest = [first, &clues].concat();
    let groups = fetch(&likeliest, &[])?;
    if groups.identical() == 0 {
        return Some(groups);
    }
    fetch(&likeliest, &rest)
        .filter(|with_rest| with_rest.identical() == groups.identical())
        .or_else(|| fetch(&others, &[]))
}
