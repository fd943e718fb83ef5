//! Gives a batch the columns and types of its table, so that what is checked is what is written.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Column, Dialect, Relation, Select, Sensitive, Value, count, seal};
use rowgate_engine::Alteration;
use rowgate_project::write::OnSchemaChange;

use super::batch_query::key_column;
use super::column_types::{ALLOW, next_type, null};
use crate::compile::Compiled;

pub struct Conformed {
    /// Gives the batch in the table's form. `None` if it has that form already.
    pub batch_query: Option<String>,
    pub alterations: Vec<Alteration>,
    /// A table expression for the old rows as the alterations would leave them.
    pub old_rows: String,
}

/// A column that the table will have, and the expressions that fill it.
struct NextColumn<'a> {
    column: &'a Column,
    in_old_rows: Value,
    in_batch: Value,
}

pub fn conform(compiled: &Compiled, table: &Relation, batch: &Relation) -> Result<Conformed> {
    let write = &compiled.node.write;
    let dialect = compiled.engine.dialect();
    // A key that the batch lacks would otherwise be filled with NULLs.
    let event_time = write.windows.as_ref().map(|windows| &windows.event_time);
    for name in write.key.iter().chain(event_time) {
        key_column(compiled, batch, name)?;
    }
    let added = columns_only_in(batch, table);
    let lacking = columns_only_in(table, batch);
    if write.on_schema_change == OnSchemaChange::Fail && added.len() + lacking.len() > 0 {
        return Err(changed_columns(table, &added, &lacking));
    }

    let (columns, alterations) = next_columns(compiled, table, batch, &added)?;
    let old = Select::from(table.aliased(dialect)).list(columns.iter().map(|next| {
        format!(
            "{} AS {}",
            next.in_old_rows.sql,
            dialect.identifier(&next.column.name)
        )
    }));
    let old_rows = match &write.snapshot {
        Some(snapshot) => {
            let versions = snapshot.versions();
            let is_current = versions.is_current(&dialect.identifier(&table.alias), dialect);
            let own_columns = versions
                .own_columns
                .iter()
                .map(|name| dialect.identifier(name));
            format!("({})", old.clone().list(own_columns).filter(is_current))
        }
        None if alterations.is_empty() => table.from.clone(),
        None => format!("({old})"),
    };
    let mut batch_query = None;
    if !columns.iter().all(|next| next.is_as_staged(batch, dialect)) {
        let new = Select::from(batch.aliased(dialect))
            .list(columns.iter().map(|next| &next.in_batch.sql));
        // The empty first half lends the table's collations to the second.
        let sql = format!("{} UNION ALL {new}", old.filter("false"));
        batch_query = Some(seal(&sql, &[table, batch], dialect));
    }
    Ok(Conformed {
        batch_query,
        alterations,
        old_rows,
    })
}

/// The columns that the table will have, and the alterations that give it those. `added` are the
/// ones that only the batch has.
fn next_columns<'a>(
    compiled: &Compiled,
    table: &'a Relation,
    batch: &Relation,
    added: &[&'a Column],
) -> Result<(Vec<NextColumn<'a>>, Vec<Alteration>)> {
    let write = &compiled.node.write;
    let dialect = compiled.engine.dialect();
    let mut alterations: Vec<Alteration> = added
        .iter()
        .map(|column| Alteration::Add {
            column: column.name.clone(),
            sql_type: column.sql_type.clone(),
        })
        .collect();
    let mut columns = Vec::new();
    for column in &table.columns {
        let mut in_old_rows = table.value(column, dialect);
        let in_batch = match batch.find(&column.name) {
            None if write.on_schema_change == OnSchemaChange::SyncAllColumns => {
                alterations.push(Alteration::Drop {
                    column: column.name.clone(),
                });
                continue;
            }
            None => null(&column.sql_type),
            Some(found) => {
                let value = batch.value(found, dialect);
                let sql_type = next_type(compiled, table, batch, column, &value)?;
                if sql_type != column.sql_type {
                    in_old_rows = in_old_rows.cast(&sql_type);
                    alterations.push(Alteration::Widen {
                        column: column.name.clone(),
                        sql_type: sql_type.clone(),
                    });
                }
                value.cast(&sql_type)
            }
        };
        columns.push(NextColumn::new(column, in_old_rows, in_batch, dialect));
    }
    for column in added {
        let in_batch = batch.value(column, dialect);
        columns.push(NextColumn::new(
            column,
            null(&column.sql_type),
            in_batch,
            dialect,
        ));
    }
    Ok((columns, alterations))
}

impl<'a> NextColumn<'a> {
    fn new(
        column: &'a Column,
        in_old_rows: Value,
        mut in_batch: Value,
        dialect: &dyn Dialect,
    ) -> Self {
        // The table decides how values compare, so a collation that only the batch has is undone.
        if in_batch.collated && !column.collated {
            in_batch.sql += &format!(" COLLATE {}", dialect.binary_collation());
        }
        Self {
            column,
            in_old_rows,
            in_batch,
        }
    }

    fn is_as_staged(&self, batch: &Relation, dialect: &dyn Dialect) -> bool {
        batch.find(&self.column.name).is_some_and(|staged| {
            staged.collated == self.column.collated
                && batch.value(staged, dialect).sql == self.in_batch.sql
        })
    }
}

fn columns_only_in<'r>(relation: &'r Relation, other: &Relation) -> Vec<&'r Column> {
    relation
        .columns
        .iter()
        .filter(|column| other.find(&column.name).is_none())
        .collect()
}

fn changed_columns(table: &Relation, added: &[&Column], lacking: &[&Column]) -> Problem {
    let message = |what_is_added: String| {
        let mut changes = Vec::new();
        if !added.is_empty() {
            changes.push(format!("adds {what_is_added}"));
        }
        if !lacking.is_empty() {
            changes.push(format!("lacks {}", names(lacking)));
        }
        format!(
            "the columns of {} have changed: the batch {}",
            table.name,
            changes.join(" and ")
        )
    };
    // If a file has lost its header, the new names are the values of its first row.
    let redacted = message(count(added.len() as u64, "column"));
    let problem = Problem::sensitive(Sensitive::new(redacted, message(names(added))));
    if lacking.is_empty() {
        return problem.help(ALLOW);
    }
    let in_model = if added.is_empty() {
        "select what is lacking in the model"
    } else {
        "if a column was renamed, give it its old name in the model, with AS"
    };
    problem.help(format!(
        "{in_model}; or {ALLOW}, which leaves a lacking column NULL in the new rows; \
         `sync_all_columns` would delete that column and all its old values"
    ))
}

fn names(columns: &[&Column]) -> String {
    let names: Vec<String> = columns
        .iter()
        .map(|column| format!("`{}`", column.name))
        .collect();
    names.join(", ")
}
