//! Splits the rows into suspects, which go through the joins and windows, and the rest, which skip
//! them.

use super::steps::{Flag, Kind, Steps, any};
use crate::criterion::Criterion;
use crate::parent::PARENT;
use crate::plan::suspects;
use crate::sql::{Select, has_null};
use crate::{Relation, Storage};

pub struct Split {
    pub suspects: Select,
    /// None of these has a repeated key, or breaks a reference that has a [`Flag::lookup`].
    pub cleared: Select,
}

/// Splits the table expression `rows` by the rules of some `kinds`, whose flags get their lookups.
/// `is_stable` says that each read gives the same rows. `None` if they cannot be split, or it would
/// not pay.
pub fn of(steps: &mut Steps, rows: &str, is_stable: bool, kinds: &[Kind]) -> Option<Split> {
    if steps.relation.storage == Storage::Small {
        return None;
    }
    let can_narrow = |flag: &Flag| filter(steps, flag, rows).is_some();
    let narrowed: Vec<usize> = (0..steps.flags.len())
        .filter(|at| kinds.contains(&steps.flags[*at].kind))
        .filter(|at| can_narrow(&steps.flags[*at]))
        .collect();
    // One key that needs all rows leaves none to clear.
    if narrowed.is_empty() || !steps.of_kind(Kind::Key).iter().all(can_narrow) {
        return None;
    }
    let table = if is_stable {
        rows.to_owned()
    } else {
        steps.computed_once(&steps.read(rows))
    };
    let (mut columns, mut names) = (Vec::new(), Vec::new());
    for at in narrowed {
        let filter = Select::from(steps.computed_once(&filter(steps, &steps.flags[at], &table)?));
        let flag = &steps.flags[at];
        columns.push(format!(
            "{} AS {}",
            is_suspect(flag, &filter),
            flag.is_suspect()
        ));
        names.push(flag.is_suspect());
        // Inside the correlated subquery that reads it, the filter would be stored with each row.
        steps.flags[at].lookup =
            lookup(steps, flag, &filter).map(|rows| steps.computed_once(&rows));
    }
    let marked = steps.with_columns(steps.read(&table), columns);
    Some(Split {
        suspects: marked.clone().filter(any(&names)),
        cleared: marked.filter(format!("NOT {}", any(&names))),
    })
}

/// Both parts together again, after each has got its flags.
pub fn rejoined(steps: &Steps, suspects: &Select, cleared: &Select) -> Select {
    steps.read(&format!("({cleared} UNION ALL BY NAME {suspects})"))
}

fn filter(steps: &Steps, flag: &Flag, table: &str) -> Option<Select> {
    let check = flag.check;
    match (flag.kind, &check.criterion, steps.published) {
        (Kind::Key, _, None) => suspects::repeat_filter(check, &[table]),
        (Kind::Key, _, Some(published)) if has_same_types(published, steps.relation) => {
            suspects::repeat_filter(check, &[table, &published.from])
        }
        (Kind::Row, Criterion::Orphans(pairs), _) => {
            // The parent is read again, and a view might then give other rows.
            let parent = check.subject.parent?;
            suspects::orphan_filter(check, pairs, table, &parent.from)
                .filter(|_| parent.storage != Storage::Streamed)
        }
        _ => None,
    }
}

fn lookup(steps: &Steps, flag: &Flag, filter: &Select) -> Option<Select> {
    let check = flag.check;
    let Criterion::Orphans(pairs) = &check.criterion else {
        let published = steps.read(&steps.published?.from);
        return Some(suspects::only(
            published,
            &steps.alias(),
            filter,
            &check.key_in_groups(),
        ));
    };
    let parents = Select::from(format!("{} AS {PARENT}", check.subject.parent?.from));
    Some(suspects::only(
        parents,
        PARENT,
        filter,
        pairs.iter().map(|(_, theirs)| theirs),
    ))
}

/// A key in another type has another hash, and so would be missed.
fn has_same_types(published: &Relation, rows: &Relation) -> bool {
    published.columns.iter().all(|theirs| {
        rows.find(&theirs.name)
            .is_none_or(|own| own.sql_type == theirs.sql_type && own.collated == theirs.collated)
    })
}

fn is_suspect(flag: &Flag, filter: &Select) -> String {
    let Criterion::Orphans(pairs) = &flag.check.criterion else {
        return suspects::is_suspect(filter, &flag.check.key_in_groups());
    };
    let key = || pairs.iter().map(|(own, _)| own);
    format!(
        "({} AND NOT {})",
        suspects::is_suspect(filter, key()),
        has_null(key())
    )
}
