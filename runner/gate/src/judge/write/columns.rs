//! Judges column constraints on a query's own rows. Fitting those to the table, or setting some
//! aside, would hide a wrong column or stop with an error that says less.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::Result;
use rowgate_project::Declared;

use super::own_checks::judge_for;
use crate::compile::Compiled;
use crate::judge::scope::Scope;
use crate::judge::verdicts::{Verdicts, WRONG_COLUMNS};
use crate::outcome::CheckOutcome;
use crate::stage::QueryRows;

/// If these verdicts block, they have an outcome for every check.
pub fn judge_columns(compiled: &Compiled, rows: &QueryRows) -> Result<Verdicts> {
    let checks = &compiled.body.checks;
    // Any other node's rows are judged just as its query gave them.
    let has_further_steps = compiled.node.write.kind.is_incremental() || compiled.has_quarantine();
    if !has_further_steps || !checks.iter().any(Declared::judges_schema) {
        return Ok(Verdicts::default());
    }
    let batch = rows.in_types_of_table(compiled)?;
    let judge = judge_for(compiled);
    let scope = Scope::whole(&batch, compiled.past());
    let verdicts = judge.judge(scope, Declared::judges_schema);
    if !verdicts.block() {
        return Ok(verdicts);
    }
    let mut verdicts = judge.judge(scope, |check| {
        check.judges_schema() || needs_only_batch(check)
    });
    let skipped = checks
        .iter()
        .map(|check| CheckOutcome::skipped(check, WRONG_COLUMNS));
    verdicts.add_unjudged(skipped.enumerate().collect());
    Ok(verdicts)
}

fn needs_only_batch(check: &Declared) -> bool {
    let rule = &check.rule;
    (rule.on_batch || rule.definition.family == Family::Row)
        && !check.quarantines()
        && rule.args.table.is_none()
        && !check.may_query_tables()
}
