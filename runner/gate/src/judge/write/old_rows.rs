//! Judges a table's old rows against the row constraints that they may no longer meet. All other
//! row constraints judge only the batch.

use rowgate_constraints::Relation;
use rowgate_constraints::catalogue::Family;
use rowgate_engine::Alteration;
use rowgate_project::Declared;

use super::file_parents::parent_reads_a_file;
use super::own_checks::judge_for;
use crate::change::Change;
use crate::compile::Compiled;
use crate::judge::scope::Scope;
use crate::judge::verdicts::Verdicts;

/// Where such a constraint fails on the whole table, that outcome replaces the batch's. The batch
/// has been judged on its own first, so that it cannot hide in the table's `coverage`.
pub fn judge_old_rows(
    compiled: &Compiled,
    table: &Relation,
    change: Change,
    alterations: &[Alteration],
    verdicts: &mut Verdicts,
) {
    let checks = &compiled.body.checks;
    let reason = |check: &Declared| reason(compiled, check, change, alterations);
    let is_in_doubt = |check: &Declared| reason(check).is_some();
    if !checks.iter().any(is_in_doubt) {
        return;
    }
    let mut whole = judge_for(compiled).judge(Scope::whole(table, compiled.past()), is_in_doubt);
    for (index, outcome) in &mut whole.outcomes {
        outcome.help = reason(&checks[*index])
            .map(|reason| format!("the old rows were judged too, because {reason}"));
    }
    verdicts.overrule(whole.outcomes);
}

/// Why the check must judge the rows that stay, or `None` if it need not.
fn reason(
    compiled: &Compiled,
    check: &Declared,
    change: Change,
    alterations: &[Alteration],
) -> Option<String> {
    if !check.guards_batch() || check.rule.definition.family != Family::Row {
        return None;
    }
    let Compiled {
        context,
        index,
        node,
        ..
    } = *compiled;
    if let Some(alteration) = alterations
        .iter()
        .find(|alteration| may_read(compiled, check, alteration.column()))
    {
        return Some(format!("of this change to the table ({alteration})"));
    }
    let read = context.project.behind_check(index, check);
    if read.contains(&index) && change != Change::Nothing {
        let keeps_parents = context.project.graph.reads_only(index, check, index)
            && change.keeps_values_of(&check.rule.args.parent_columns, &node.write.key);
        if !keeps_parents {
            return Some("the check reads the table that the batch changes".to_owned());
        }
    }
    if !check.is_reference() {
        let other = read.into_iter().find(|other| *other != index)?;
        return Some(format!(
            "the check reads {}, which may have changed",
            context.node(other).name
        ));
    }
    if parent_reads_a_file(compiled, check) {
        return Some("the parent's rows come from a file, which may have changed".to_owned());
    }
    // Any other parent judges its children's old rows itself, unless it expected them to be
    // replaced.
    let parent = compiled.parent_that_skipped(check)?;
    Some(format!(
        "{} was published in a full refresh that did not reach this table",
        context.node(parent).name
    ))
}

fn may_read(compiled: &Compiled, check: &Declared, column: &str) -> bool {
    let Some(names) = check.rule.column_names(compiled.engine.dialect().lexicon()) else {
        return true;
    };
    // In SQL, the table's own name stands for a whole row.
    let wanted = [column.to_lowercase(), compiled.table.table().to_lowercase()];
    names
        .iter()
        .any(|name| wanted.contains(&name.to_lowercase()))
}
