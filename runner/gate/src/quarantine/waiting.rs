//! Reads the rows that earlier batches left in the quarantine table.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{FAILED_RULES, Relation, Rule, Select, TableName};
use rowgate_engine::{Draft, Replaced};

use super::rows::{QUARANTINED_AT, Rows, has_failed};
use crate::compile::Compiled;
use crate::query;
use crate::stage::{Increment, is_lossless};

/// The waiting rows that no row of the batch supersedes, in the batch's columns and the
/// quarantine's own two.
pub fn read(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    table: &TableName,
    increment: &Increment,
) -> Result<Rows> {
    let dialect = compiled.engine.dialect();
    let stored = compiled.engine.describe(&Source::Table(table.clone()))?;
    let batch = &increment.batch;
    let mut rows = in_columns_of(compiled, &stored, batch)?;
    for superseded in superseded_by(compiled, increment) {
        rows = superseded.remaining(&format!("({rows})"), &batch.from, dialect);
    }
    if let Some(window) = &increment.window {
        let windows = Select::from(batch.aliased(dialect)).list([&window.sql]);
        let alias = dialect.identifier(&batch.alias);
        rows = rows
            .nested(&alias)
            .filter(format!("({} IN ({windows})) IS NOT TRUE", window.sql));
    }
    Rows::stage(compiled, draft, &rows.to_string(), &stored)
}

/// The ways in which a batch's row is a newer version of a waiting one, besides sharing its window.
fn superseded_by(compiled: &Compiled, increment: &Increment) -> Vec<Replaced> {
    let identical = Replaced::SameKey {
        columns: increment
            .batch
            .columns
            .iter()
            .map(|column| column.name.clone())
            .collect(),
        null_matches: true,
    };
    match increment.query.replaced(compiled) {
        Replaced::Where(_) => Vec::new(),
        Replaced::Nothing => vec![identical],
        same_key @ Replaced::SameKey {
            null_matches: true, ..
        } => vec![same_key],
        // A merge's NULL key equals no other, so such a row would be set aside again each time it is sent.
        same_key => vec![same_key, identical],
    }
}

/// The table's columns may have changed since the rows were set aside.
fn in_columns_of(compiled: &Compiled, stored: &Relation, batch: &Relation) -> Result<Select> {
    let dialect = compiled.engine.dialect();
    let mut values = Vec::new();
    for column in &batch.columns {
        let Some(found) = stored.find(&column.name) else {
            values.push(format!("CAST(NULL AS {})", column.sql_type));
            continue;
        };
        let value = stored.value(found, dialect);
        if !is_lossless(compiled, stored, &value, &column.sql_type)? {
            let message = format!(
                "`{}` is {} in {}, and a cast to the table's {} would change its values",
                column.name, found.sql_type, stored.alias, column.sql_type
            );
            return Err(Problem::new(message).help("mend or delete those waiting rows"));
        }
        values.push(value.cast(&column.sql_type).sql);
    }
    let mut named: Vec<String> = values
        .iter()
        .zip(&batch.columns)
        .map(|(value, column)| format!("{value} AS {}", dialect.identifier(&column.name)))
        .collect();
    for own in [FAILED_RULES, QUARANTINED_AT] {
        named.push(stored.value(stored.column(own)?, dialect).sql);
    }
    Ok(Select::from(stored.aliased(dialect)).list(named))
}

/// The condition that a row lost to `keep`, even if that rule has since been changed or removed.
pub fn lost_to_keep(compiled: &Compiled, waiting: &Rows) -> Result<String> {
    let dialect = compiled.engine.dialect();
    let texts = waiting
        .select(dialect)
        .list([format!("{} AS __rule", dialect.unnest(FAILED_RULES))]);
    let texts = texts.nested("__rules").list(["DISTINCT __rule"]);
    let mut conditions = vec!["false".to_owned()];
    for text in query::rows(compiled.engine, &texts, &[&waiting.relation])?
        .concat()
        .into_iter()
        .flatten()
    {
        if Rule::parse_with(&text, &[], dialect.lexicon()).is_ok_and(|rule| rule.keep.is_some()) {
            conditions.push(has_failed(&text, dialect));
        }
    }
    Ok(format!("coalesce({}, false)", conditions.join(" OR ")))
}
