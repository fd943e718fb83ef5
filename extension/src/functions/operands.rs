//! Finds the types of a call's operands. Which names are operands is known only once the relations
//! are described, so such a call is planned in two steps, with a further probe between them.

use std::cell::RefCell;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Column, Error, Operands, Relation, Rule, seal, unguessable_alias};

use super::describe;
use crate::Result;

thread_local! {
    /// What the first step described, since describing a text file takes a pass over it.
    static RELATIONS: RefCell<Option<Vec<Relation>>> = const { RefCell::new(None) };
}

/// The probes that must be bound before [`take`]. A mistake in the rule is left for that to report.
pub fn probes(rule: &Rule, relation: &Relation, parent: Option<&Relation>) -> Vec<String> {
    let mut probes = Vec::new();
    let _ = rule.operands::<Error>(relation, parent, &DuckDb, |from| {
        probes.push(describe::probe(from));
        Ok(Column::new(String::new(), String::new(), false))
    });
    probes
}

/// A query that binds the probes, and then is what the call `second_step` plans.
pub fn after_probes(probes: &[String], second_step: &str, relations: Vec<Relation>) -> String {
    RELATIONS.set(Some(relations));
    let alias = unguessable_alias("operands");
    let probes = probes.join("), (");
    let sql = format!(
        "SELECT * EXCLUDE ({alias}) FROM (SELECT NULL AS {alias} FROM ({probes}) WHERE false \
         UNION ALL BY NAME FROM query({second_step}))"
    );
    seal(&sql, &[], &DuckDb)
}

/// The relations that [`after_probes`] was given.
pub fn take_relations() -> Result<Vec<Relation>> {
    let relations = RELATIONS.take();
    relations.ok_or_else(|| {
        "this version of DuckDB did not let rowgate see an operand's type".to_owned()
    })
}

pub fn take(
    rule: &Rule,
    relation: &Relation,
    parent: Option<&Relation>,
) -> rowgate_constraints::Result<Operands> {
    rule.operands(relation, parent, &DuckDb, |from| {
        describe::take_column(from).map_err(Error::new)
    })
}
