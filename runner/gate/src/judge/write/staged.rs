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
use crate::snapshot::Versioned;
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

/// A snapshot's checks judge all its current versions, so the table is judged as a whole.
pub fn judge_versions(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    versioned: Versioned,
) -> Result<JudgedWrite> {
    if versioned.change != Change::Nothing {
        expose_table(compiled, draft)?;
    }
    let scope = Scope {
        delivered: &versioned.batch,
        ..Scope::whole(&versioned.table, compiled.past())
    };
    Ok(JudgedWrite {
        verdicts: judge_for(compiled).judge(scope, |check| !check.quarantines()),
        judged_rows: Some(versioned.current_rows),
        batch_rows: versioned.batch_rows,
        removed_rows: Some(versioned.removed_rows),
        change: versioned.change,
        remarks: versioned.remarks,
        loaded_at: None,
    })
}

fn judge_replacement(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    replacement: &Replacement,
) -> Result<JudgedWrite> {
    let Replacement { query, staged, .. } = replacement;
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
            ..Scope::whole(&relation, compiled.past())
        };
        judge_for(compiled).judge(scope, |check| !check.quarantines())
    };
    Ok(JudgedWrite {
        judged_rows: verdicts.table_rows,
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
