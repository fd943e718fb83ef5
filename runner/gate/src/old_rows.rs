//! Finds the row constraints that a write can make a table's old rows break. All others judge only the batch.

use rowgate_constraints::catalogue::Family;
use rowgate_engine::Alteration;
use rowgate_project::{Declared, Stage};

use crate::build::{Build, Change};

/// Why the check must judge the rows that stay, or `None` if it need not.
pub fn reason(
    build: &Build,
    check: &Declared,
    change: Change,
    alterations: &[Alteration],
) -> Option<String> {
    if check.stage != Stage::Constraint || check.rule.definition.family != Family::Row {
        return None;
    }
    let (context, key) = (build.context, &build.model.write.key);
    if let Some(alteration) = alterations
        .iter()
        .find(|alteration| may_read(build, check, alteration.column()))
    {
        return Some(format!("of this change to the table ({alteration})"));
    }
    let read = context.project.behind_check(build.index, check);
    if read.contains(&build.index) {
        let is_plain_reference = context
            .project
            .graph
            .reads_only(build.index, check, build.index);
        let keeps_parents =
            is_plain_reference && change.keeps_values_of(&check.rule.args.parent_columns, key);
        if !keeps_parents && change != Change::Nothing {
            return Some("the check reads the table that the batch changes".to_owned());
        }
    }
    if !check.is_reference() {
        let other = read.into_iter().find(|other| *other != build.index)?;
        return Some(format!(
            "the check reads {}, which may have changed",
            context.model(other).name
        ));
    }
    // A parent judges its children's old rows itself, unless it expected them to be replaced.
    let parent = build.parent_that_skipped(check)?;
    Some(format!(
        "{} was published in a full refresh that did not reach this table",
        context.model(parent).name
    ))
}

/// Whether the check names the column, or its SQL takes whole rows.
fn may_read(build: &Build, check: &Declared, column: &str) -> bool {
    let (rule, lexicon) = (&check.rule, build.engine.dialect().lexicon());
    let tokens: Vec<_> = rule
        .expressions()
        .flat_map(|sql| lexicon.code(sql).unwrap_or_default())
        .collect();
    let arguments = rule
        .args
        .columns
        .iter()
        .chain(&rule.args.parent_columns)
        .cloned();
    let mut names = arguments
        .chain(tokens.iter().filter_map(|token| token.name()))
        .map(|name| name.to_lowercase());
    let (column, table) = (column.to_lowercase(), build.table.table().to_lowercase());
    names.any(|name| name == column || name == table)
        || tokens
            .iter()
            .any(|token| token.is("*") || token.is("columns"))
}
