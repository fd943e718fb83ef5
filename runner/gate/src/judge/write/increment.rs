//! Judges a batch for a table that keeps its rows, and the table as it would be with the batch.

use rowgate_constraints::problem::Result;
use rowgate_constraints::{Relation, TableName};
use rowgate_engine::Draft;
use rowgate_project::Declared;

use super::judged::JudgedWrite;
use super::old_rows::judge_old_rows;
use super::own_checks::{expose_table, judge_for};
use crate::change::Change;
use crate::compile::Compiled;
use crate::judge::scope::Scope;
use crate::judge::verdicts::Verdicts;
use crate::query::union_all;
use crate::stage::Increment;

pub fn judge_increment(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    increment: Increment,
) -> Result<JudgedWrite> {
    let Increment {
        query,
        staged,
        batch,
        delivered,
        old: mut kept,
        mut alterations,
        replacing,
        window,
        changes_table,
    } = increment;
    let dialect = compiled.engine.dialect();
    let is_altered = !alterations.is_empty();
    let change = if !changes_table {
        alterations.clear();
        Change::Nothing
    } else {
        let replaced = query.replaced(compiled);
        kept.from = draft.make_room(&alterations, &replaced, &replacing)?;
        Change::of_batch(&replaced, &alterations)
    };

    let table = union_all(&kept, &batch, dialect);
    let scope = Scope {
        batch: &batch,
        delivered: &delivered,
        table: &table,
        // Altered rows are not at fault for what the alteration did to them.
        kept: (!is_altered).then_some(&kept),
        replaces_rows: change.may_remove_rows(),
        window: window.as_ref(),
        past: compiled.past(),
    };
    let batch_to_add = (change != Change::Nothing).then_some(&staged.table);
    let (written, mut verdicts) = judge_around_write(compiled, draft, scope, batch_to_add)?;
    if !verdicts.block() {
        judge_old_rows(compiled, &written, change, &alterations, &mut verdicts);
    }

    let removed_rows = match (staged.rows, verdicts.table_rows) {
        (Some(added), Some(after)) => Some((compiled.old_rows + added).saturating_sub(after)),
        _ => None,
    };
    Ok(JudgedWrite {
        judged_rows: verdicts.table_rows,
        verdicts,
        batch_rows: staged.rows,
        removed_rows,
        change,
        remarks: alterations.iter().map(ToString::to_string).collect(),
        loaded_at: query.loaded_at,
    })
}

/// Adds the `batch`, if there is one, and judges each check before or after that. Constraints come
/// before where they can, so that a refused batch is seldom written at all. Also returns the table
/// with the batch.
fn judge_around_write(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    scope: Scope,
    batch: Option<&TableName>,
) -> Result<(Relation, Verdicts)> {
    let checks = &compiled.body.checks;
    let judge = judge_for(compiled);
    // SQL or a view that names the node's own table sees the batch only once that is written.
    let needs_write =
        |check: &Declared| check.may_query_tables() || compiled.reads_own_table_by_name(check);
    let comes_before_write =
        |check: &Declared| !check.quarantines() && check.guards_batch() && !needs_write(check);
    let comes_after_write = |check: &Declared| !check.quarantines() && !comes_before_write(check);
    let mut verdicts = judge.judge(scope, comes_before_write);

    let mut written = scope.table.clone();
    if let Some(batch) = batch
        && (!verdicts.block() || checks.iter().any(needs_write))
    {
        match draft.add(batch) {
            Ok(name) => {
                written.from = name.sql(compiled.engine.dialect());
                expose_table(compiled, draft)?;
            }
            // The table's own key may refuse the batch too. The failed check says more.
            Err(_) if verdicts.block() => {}
            Err(error) => return Err(error.into()),
        }
    }
    if checks.iter().any(comes_after_write) {
        // The old rows can no longer be told from the batch's.
        let scope = Scope {
            table: &written,
            kept: None,
            ..scope
        };
        let after_write = judge.judge(scope, comes_after_write);
        verdicts.outcomes.extend(after_write.outcomes);
    }
    Ok((written, verdicts))
}
