//! Decides the type of a column that differs between a batch and its table, so that no value changes.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Class, Column, Relation, Select, Value, display_name, seal};
use rowgate_engine::ErrorKind;
use rowgate_project::write::{OnSchemaChange, OnTypeChange};

use crate::compile::Compiled;
use crate::query;

/// The advice for a model whose schema may not change.
pub const ALLOW: &str = "add `-- @on_schema_change: append_new_columns`";

pub fn null(sql_type: &str) -> Value {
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
pub fn next_type(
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
