//! Judges a batch for a table that keeps its rows, and the table as it would be with the batch.

use rowgate_constraints::problem::Result;
use rowgate_constraints::{Dialect, Relation, Select, Storage};
use rowgate_engine::Draft;
use rowgate_project::{Declared, Stage};

use super::judged::JudgedWrite;
use super::old_rows::judge_old_rows;
use super::own_checks::{expose_table, judge_for};
use crate::change::Change;
use crate::compile::Compiled;
use crate::judge::scope::Scope;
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
        old: mut kept,
        mut alterations,
    } = increment;
    let dialect = compiled.engine.dialect();
    let checks = &compiled.body.checks;
    let window = query.validate(compiled, &batch)?;
    let is_altered = !alterations.is_empty();
    let empties_windows = query.empties_windows(compiled, &kept, &batch)?;
    let change = if staged.rows == Some(0) && !empties_windows {
        alterations.clear();
        Change::Nothing
    } else {
        let replaced = query.replaced(compiled);
        kept.from = draft.make_room(&alterations, &replaced, &staged.table)?;
        Change::of_batch(&replaced, &alterations)
    };

    // Constraints come before the write, so that a refused batch is seldom written at all.
    let table = union(&kept, &batch, dialect);
    let scope = Scope {
        batch: &batch,
        table: &table,
        // Altered rows are not at fault for what the alteration did to them.
        kept: (!is_altered).then_some(&kept),
        replaces_rows: change.may_remove_rows(),
        window: window.as_ref(),
        baseline: compiled.baseline(),
    };
    let judge = judge_for(compiled);
    // SQL or a view that names the node's own table sees the batch only once that is written.
    let needs_write =
        |check: &Declared| check.may_query_tables() || compiled.reads_own_table_by_name(check);
    let comes_before_write =
        |check: &Declared| check.stage == Stage::Constraint && !needs_write(check);
    let mut verdicts = judge.judge(scope, comes_before_write);

    let mut written = table.clone();
    if change != Change::Nothing && (!verdicts.block() || checks.iter().any(needs_write)) {
        match draft.add(&staged.table) {
            Ok(name) => {
                written.from = name.sql(dialect);
                expose_table(compiled, draft)?;
            }
            // The table's own key may refuse the batch too. The failed check says more.
            Err(_) if verdicts.block() => {}
            Err(error) => return Err(error.into()),
        }
    }
    if !checks.iter().all(comes_before_write) {
        // The old rows can no longer be told from the batch's.
        let scope = Scope {
            table: &written,
            kept: None,
            ..scope
        };
        let after_write = judge.judge(scope, |check| !comes_before_write(check));
        verdicts.outcomes.extend(after_write.outcomes);
    }
    if !verdicts.block() {
        judge_old_rows(compiled, &written, change, &alterations, &mut verdicts);
    }

    let removed_rows = match (staged.rows, verdicts.table_rows) {
        (Some(added), Some(after)) => Some((compiled.old_rows + added).saturating_sub(after)),
        _ => None,
    };
    Ok(JudgedWrite {
        verdicts,
        batch_rows: staged.rows,
        removed_rows,
        change,
        remarks: alterations.iter().map(ToString::to_string).collect(),
        loaded_at: query.loaded_at,
    })
}

/// The old rows that stay and the batch, as one relation.
fn union(kept: &Relation, batch: &Relation, dialect: &dyn Dialect) -> Relation {
    let rows_of = |relation: &Relation| {
        Select::from(&relation.from).list(
            batch
                .columns
                .iter()
                .map(|column| dialect.identifier(&column.name)),
        )
    };
    Relation {
        from: format!("({} UNION ALL {})", rows_of(kept), rows_of(batch)),
        storage: if batch.storage == Storage::Small {
            kept.storage
        } else {
            batch.storage
        },
        ..batch.clone()
    }
}
