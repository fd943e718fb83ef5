//! What an outcome says about the quarantine, once it is known whether the model is published.

use rowgate_constraints::catalogue::Family;
use rowgate_project::{Declared, Stage, quarantine};

use super::rows::has_failed;
use crate::compile::Compiled;
use crate::outcome::{CheckOutcome, ModelOutcome, Status};

/// Gives each rule that set rows aside the query that lists them. A dry run keeps none to list.
pub fn add_queries(compiled: &Compiled, outcome: &mut ModelOutcome) {
    if compiled.context.options.dry_run {
        return;
    }
    let table = quarantine::table_of(&compiled.node.table);
    for check in outcome
        .checks
        .iter_mut()
        .filter(|check| check.status == Status::Quarantined)
    {
        let condition = has_failed(&check.rule, compiled.engine.dialect());
        check.quarantine_query = Some(format!("SELECT * FROM {table} WHERE {condition}"));
        check.list_command = None;
    }
}

/// Mentions `@quarantine` where only row constraints block, on few enough rows for its limit.
pub fn suggest(compiled: &Compiled, outcome: &mut ModelOutcome) {
    let could_quarantine = |check: &Declared| {
        let is_directive = check
            .place
            .as_ref()
            .is_some_and(|place| place.file == compiled.node.body.file.path);
        is_directive
            && check.stage == Stage::Constraint
            && check.rule.definition.family == Family::Row
    };
    // An outcome that has help already is about more than the batch's own rows.
    let is_of_such_a_check = |failed: &CheckOutcome| {
        let mut declared = compiled
            .body
            .checks
            .iter()
            .filter(|check| check.rule.text == failed.rule);
        failed.status == Status::Failed && failed.help.is_none() && declared.all(could_quarantine)
    };
    let mut blocking: Vec<&mut CheckOutcome> = outcome
        .checks
        .iter_mut()
        .filter(|check| check.blocks())
        .collect();
    let violations = blocking.iter().filter_map(|check| check.violations).sum();
    let is_within_limit = compiled
        .node
        .write
        .quarantine_limit
        .allows(violations, outcome.row_count.unwrap_or(0));
    if compiled.node.is_view()
        || !is_within_limit
        || !blocking.iter().all(|check| is_of_such_a_check(check))
    {
        return;
    }
    for check in &mut blocking {
        check.help = Some(
            "to publish the other rows and keep these apart, write `@quarantine` for `@constraint`"
                .to_owned(),
        );
    }
}
