//! Measures a relation's totals beside those of its parent.

use super::scans::{Input, Scans};
use crate::criterion::Term;
use crate::parent::PARENT;
use crate::sql::{Select, named, numbered, sql_of};
use crate::{Check, Value};

/// The names of the row count, and of each term's total.
pub fn measure<'a>(
    check: &Check<'a>,
    terms: &[Term],
    groups: &[(Value, Value)],
    scans: &mut Scans<'a>,
) -> (String, Vec<String>) {
    let relation = check.subject.relation;
    let parent = check.subject.parent.unwrap_or(relation);
    let parent_rows = Select::from(format!("{} AS {PARENT}", scans.lookup(parent)));
    if scans.in_groups {
        return in_groups(check, terms, groups, parent_rows, scans);
    }
    let own = scans.shared(relation, check.filter().as_deref(), &[]);
    let theirs = Input::unrelated(parent_rows);
    let rows = scans.aggregate(&own, "count(*)");
    let totals = terms.iter().map(|term| {
        let input = if term.is_of_parent { &theirs } else { &own };
        scans.aggregate(input, &term.aggregate)
    });
    (rows, totals.collect())
}

/// Both sides' totals are grouped together, so a group that only one has gets a row too.
fn in_groups<'a>(
    check: &Check<'a>,
    terms: &[Term],
    groups: &[(Value, Value)],
    parent_rows: Select,
    scans: &mut Scans<'a>,
) -> (String, Vec<String>) {
    let side = |rows: Select, is_parent: bool| {
        let groups = groups
            .iter()
            .map(|(own, theirs)| if is_parent { theirs } else { own });
        let groups = sql_of(groups);
        let total = |term: &Term| {
            if term.is_of_parent == is_parent {
                term.aggregate.clone()
            } else {
                "NULL".to_owned()
            }
        };
        let row_count = if is_parent { "0" } else { "count(*)" };
        rows.list(named("__group", &groups))
            .list(named(
                "__total",
                &terms.iter().map(total).collect::<Vec<_>>(),
            ))
            .list([format!("{row_count} AS __rows")])
            .group_by(groups)
    };
    let (own, theirs) = (
        side(scans.judged_rows(check), false),
        side(parent_rows, true),
    );
    let both = Select::from(format!("({own} UNION ALL {theirs}) AS __both"));
    let input = scans
        .input(check.subject.relation, both)
        .grouped_by(numbered("__group", groups.len()));
    // A group has each total at most once.
    let rows = scans.aggregate(&input, "max(__rows)");
    let totals = (0..terms.len()).map(|at| scans.aggregate(&input, &format!("max(__total{at})")));
    (rows, totals.collect())
}
