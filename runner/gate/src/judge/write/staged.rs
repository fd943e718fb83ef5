//! Judges a node's own checks on its staged rows.

use rowgate_constraints::problem::Result;
use rowgate_engine::Draft;
use rowgate_project::Declared;

use super::increment::judge_increment;
use super::judged::JudgedWrite;
use super::own_checks::{expose_table, judge_for};
use crate::change::Change;
use crate::compile::Compiled;
use crate::judge::scope::Scope;
use crate::judge::verdicts::Verdicts;
use crate::stage::{Replacement, StagedRows};

/// Unless a check blocks, the draft then holds the table as it is to be published.
pub fn judge_write(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    rows: StagedRows,
) -> Result<JudgedWrite> {
    match rows {
        StagedRows::Replacement(replacement) => judge_replacement(compiled, draft, &replacement),
        StagedRows::Increment(increment) => judge_increment(compiled, draft, *increment),
    }
}

fn judge_replacement(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    replacement: &Replacement,
) -> Result<JudgedWrite> {
    let Replacement { query, staged } = replacement;
    let needs_no_query = compiled.body.checks.iter().all(Declared::quarantines)
        && !compiled.node.write.kind.is_incremental()
        && (compiled.node.is_view() || staged.rows.is_some());
    let verdicts = if needs_no_query {
        Verdicts {
            outcomes: Vec::new(),
            table_rows: staged.rows,
        }
    } else {
        let relation = compiled.describe(staged)?;
        let window = query.validate(compiled, &relation)?;
        expose_table(compiled, draft)?;
        // The batch is the whole table, so one query serves constraints, audits and warnings.
        let scope = Scope {
            window: window.as_ref(),
            ..Scope::whole(&relation, compiled.baseline())
        };
        judge_for(compiled).judge(scope, |check| !check.quarantines())
    };
    Ok(JudgedWrite {
        verdicts,
        batch_rows: staged.rows,
        removed_rows: Some(compiled.old_rows),
        change: Change::Anything,
        remarks: draft
            .dropped()
            .iter()
            .map(|attachment| format!("{attachment} dropped"))
            .collect(),
        loaded_at: query.loaded_at,
    })
}
