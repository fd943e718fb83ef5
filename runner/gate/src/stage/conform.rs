//! Gives a batch the columns and types of its table, so that what is checked is what is written.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{
    Class, Column, Dialect, Relation, Select, Sensitive, Value, count, display_name, seal,
};
use rowgate_engine::{Alteration, ErrorKind};
use rowgate_project::write::{OnSchemaChange, OnTypeChange};

use super::batch_query::key_column;
use crate::compile::Compiled;
use crate::query;

const ALLOW: &str = "add `-- @on_schema_change: append_new_columns`";

pub struct Conformed {
    /// Gives the batch in the table's form. `None` if it has that form already.
    pub batch_query: Option<String>,
    pub alterations: Vec<Alteration>,
    /// A table expression for the old rows as the alterations would leave them.
    pub old_rows: String,
}

/// A column that the table will have, and the expressions that fill it.
struct Target<'a> {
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

    let mut alterations: Vec<Alteration> = added
        .iter()
        .map(|column| Alteration::Add {
            column: column.name.clone(),
            sql_type: column.sql_type.clone(),
        })
        .collect();
    let mut targets = Vec::new();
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
        targets.push(Target::new(column, in_old_rows, in_batch, dialect));
    }
    for column in added {
        let in_batch = batch.value(column, dialect);
        targets.push(Target::new(
            column,
            null(&column.sql_type),
            in_batch,
            dialect,
        ));
    }

    let old = Select::from(table.aliased(dialect)).list(targets.iter().map(|target| {
        format!(
            "{} AS {}",
            target.in_old_rows.sql,
            dialect.identifier(&target.column.name)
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
    if !targets
        .iter()
        .all(|target| target.is_as_staged(batch, dialect))
    {
        let new = Select::from(batch.aliased(dialect))
            .list(targets.iter().map(|target| &target.in_batch.sql));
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

/// The batch, with each column in the table's type if the cast loses nothing.
pub fn cast_where_lossless(
    compiled: &Compiled,
    table: &Relation,
    batch: Relation,
) -> Result<Relation> {
    let dialect = compiled.engine.dialect();
    let mut cast = batch.clone();
    let mut rows = Select::from(batch.aliased(dialect));
    for column in &mut cast.columns {
        let mut value = batch.value(column, dialect);
        if let Some(old) = table.find(&column.name)
            && is_lossless(compiled, &batch, &value, &old.sql_type)?
        {
            value = value.cast(&old.sql_type);
            column.sql_type.clone_from(&old.sql_type);
        }
        rows = rows.list([format!(
            "{} AS {}",
            value.sql,
            dialect.identifier(&column.name)
        )]);
    }
    cast.from = format!("({rows})");
    Ok(cast)
}

impl<'a> Target<'a> {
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

fn null(sql_type: &str) -> Value {
    Value::new(format!("CAST(NULL AS {sql_type})"), sql_type)
}

/// Whether every value comes back unchanged from a cast to the type.
pub fn is_lossless(
    compiled: &Compiled,
    relation: &Relation,
    value: &Value,
    sql_type: &str,
) -> Result<bool> {
    if value.sql_type == sql_type {
        return Ok(true);
    }
    let round_trip = format!(
        "TRY_CAST(TRY_CAST({} AS {sql_type}) AS {})",
        value.sql, value.sql_type
    );
    let changed = Select::from(relation.aliased(compiled.engine.dialect()))
        .filter(format!("{round_trip} IS DISTINCT FROM {}", value.sql));
    match query::has_rows(compiled.engine, changed, &[relation]) {
        Ok(is_lossy) => Ok(!is_lossy),
        // There is no cast between these types at all.
        Err(error) if error.kind == ErrorKind::Binding => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// The type that the column has once the batch's `value` is written to it.
fn next_type(
    compiled: &Compiled,
    table: &Relation,
    batch: &Relation,
    column: &Column,
    value: &Value,
) -> Result<String> {
    let (old_type, new_type) = (&column.sql_type, &value.sql_type);
    let changed = |consequence: &str| {
        let message = format!(
            "`{}` is {old_type} in {}, but {new_type} in the batch, {consequence}",
            column.name, table.name
        );
        Err(Problem::new(message).help("cast it in the model, or run with --full-refresh"))
    };
    match compiled.node.write.on_type_change {
        _ if old_type == new_type => Ok(old_type.clone()),
        OnTypeChange::Refuse => changed("and its schema may not change"),
        OnTypeChange::Follow => {
            let old = table.value(column, compiled.engine.dialect());
            if is_lossless(compiled, table, &old, new_type)? {
                return Ok(new_type.clone());
            }
            changed("and the cast would change its old values")
        }
        _ if is_lossless(compiled, batch, value, old_type)? => Ok(old_type.clone()),
        OnTypeChange::Cast if compiled.node.write.on_schema_change != OnSchemaChange::Fail => {
            changed("and the cast would change its values")
        }
        OnTypeChange::Cast | OnTypeChange::Widen => {
            wider_type(compiled, table, batch, column, value)
        }
    }
}

/// A type for the column that holds both its old values and the batch's.
fn wider_type(
    compiled: &Compiled,
    table: &Relation,
    batch: &Relation,
    column: &Column,
    value: &Value,
) -> Result<String> {
    let write = &compiled.node.write;
    let lossy = Problem::new(format!(
        "`{}` is {} in {}, but {} in the batch, and the cast would change its values",
        column.name, column.sql_type, table.name, value.sql_type
    ));
    // One stray word makes a file's column text. It must not do that to the table, least of all if
    // its row is then set aside.
    let may_widen = write.on_schema_change != OnSchemaChange::Fail;
    let turns_into_text = value.class == Class::Text && column.class() != Class::Text;
    if turns_into_text && (!may_widen || compiled.node.has_quarantine_rules()) {
        let (name, sql_type) = (column.spelt(), &column.sql_type);
        let text = display_name(&format!("{}_text", column.name));
        return Err(lossy.help(format!(
            "`rowgate check FILE -c 'valid_type({name}, {sql_type})'` finds the values. To set such rows aside, \
             select `TRY_CAST({name} AS {sql_type}) AS {name}, {name}::VARCHAR AS {text}`, with \
             `-- @quarantine: valid_type({text}, {sql_type})`"
        )));
    }
    if !may_widen {
        return Err(lossy.help(format!("cast it in the model, or {ALLOW}")));
    }
    let old = table.value(column, compiled.engine.dialect());
    let is_key = write
        .key
        .iter()
        .any(|part| part.eq_ignore_ascii_case(&column.name));
    let mut candidates = Vec::from_iter(common_type(compiled, &column.sql_type, &value.sql_type)?);
    candidates.push(value.sql_type.clone());
    for candidate in candidates {
        // As text, the old key 1.0 would no longer equal the new key 1.
        if is_key && Class::of(&candidate) == Class::Text && old.class != Class::Integer {
            continue;
        }
        if is_lossless(compiled, batch, value, &candidate)?
            && is_lossless(compiled, table, &old, &candidate)?
        {
            return Ok(candidate);
        }
    }
    let help = "no type holds both the old values and the new; cast it in the model, or give it a \
                new column";
    Err(lossy.help(help))
}

/// The type that the engine itself gives to a mix of the two, if it has one.
fn common_type(compiled: &Compiled, first: &str, second: &str) -> Result<Option<String>> {
    let sql = format!(
        "SELECT typeof(coalesce({}, {}))",
        null(first).sql,
        null(second).sql
    );
    match query::value(compiled.engine, &seal(&sql, &[], compiled.engine.dialect())) {
        Ok(sql_type) => Ok(sql_type),
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error.into()),
        // Engines refuse types that do not mix with errors of several kinds.
        Err(_) => Ok(None),
    }
}
