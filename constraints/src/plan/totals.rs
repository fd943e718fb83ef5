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
        scans.aggregate(input, &format!("{}({})", term.function, term.argument))
    });
    (rows, totals.collect())
}

/// Both sides are grouped together, so a group that only one has gets a row too.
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
        let argument = |term: &Term| {
            if term.is_of_parent == is_parent {
                term.argument.clone()
            } else {
                "NULL".to_owned()
            }
        };
        let is_own_row = if is_parent { "NULL" } else { "true" };
        rows.list(named("__group", &sql_of(groups)))
            .list(named(
                "__term",
                &terms.iter().map(argument).collect::<Vec<_>>(),
            ))
            .list([format!("{is_own_row} AS __is_own_row")])
    };
    let (own, theirs) = (
        side(scans.judged_rows(check), false),
        side(parent_rows, true),
    );
    let both = Select::from(format!("({own} UNION ALL {theirs}) AS __both"));
    let input = scans
        .input(check.subject.relation, both)
        .grouped_by(numbered("__group", groups.len()));
    let rows = scans.aggregate(&input, "count(__is_own_row)");
    let totals = terms
        .iter()
        .enumerate()
        .map(|(at, term)| scans.aggregate(&input, &format!("{}(__term{at})", term.function)));
    (rows, totals.collect())
}
