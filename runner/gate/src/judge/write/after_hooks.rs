//! Judges a table once hooks have had their turn, since they may change any of its rows.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_project::Declared;

use crate::compile::Compiled;
use crate::judge::scope::Scope;
use crate::judge::verdicts::{Judge, Verdicts};

/// Whether the check is on the table's rows, and so may wait for the hooks.
pub fn can_wait_for_hooks(check: &Declared) -> bool {
    let is_on_batch = check.is_merge_key || check.rule.needs_run() || check.quarantines();
    !is_on_batch && !check.judges_schema()
}

pub fn judge_after_hooks(compiled: &Compiled, checks: &[Declared]) -> Result<Verdicts> {
    if checks.is_empty() {
        return Ok(Verdicts::default());
    }
    let Compiled {
        engine,
        node,
        context,
        ..
    } = compiled;
    let mut relation = engine
        .describe(&Source::Table(compiled.table.clone()))
        .map_err(|error| Problem::from(error).prefixed("after its hooks: "))?;
    relation.name = node.table.to_string();
    let judge = Judge::of_node(*engine, node, checks, &context.options.failure_output);
    Ok(judge.judge(Scope::whole(&relation, compiled.past()), |_| true))
}
