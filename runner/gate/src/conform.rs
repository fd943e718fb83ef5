//! Gives a batch the columns and types of its table, so that what is checked is what is written.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Class, Column, Relation, Value};
use rowgate_engine::{Alteration, ErrorKind};
use rowgate_project::write::OnSchemaChange;

use crate::build::Build;

pub struct Conformed {
    /// Gives the batch in the table's form, if it is not in it already.
    pub query: Option<String>,
    pub alterations: Vec<Alteration>,
    /// What follows `FROM` to give the table's rows as the alterations would leave them, without making those.
    pub old_rows: String,
}

const ALLOW: &str = "add `-- @on_schema_change: append_new_columns` or `sync_all_columns`";

pub fn conform(build: &Build, table: &Relation, batch: &Relation) -> Result<Conformed> {
    let (dialect, write) = (build.engine.dialect(), &build.model.write);
    // Otherwise a key that the batch lacks would be filled with NULLs.
    for name in write
        .key
        .iter()
        .chain(write.windows.iter().map(|windows| &windows.event_time))
    {
        batch
            .column(name)
            .map_err(|error| Problem::in_rule(error, write.key_place.as_ref()))?;
    }
    let new: Vec<&Column> = batch
        .columns
        .iter()
        .filter(|column| table.find(&column.name).is_none())
        .collect();
    let missing: Vec<&Column> = table
        .columns
        .iter()
        .filter(|column| batch.find(&column.name).is_none())
        .collect();
    if write.on_schema_change == OnSchemaChange::Fail && new.len() + missing.len() > 0 {
        let listed = |what: &str, columns: &[&Column]| {
            let names: Vec<String> = columns
                .iter()
                .map(|column| format!("`{}`", column.name))
                .collect();
            (!names.is_empty()).then(|| format!("{what} {}", names.join(", ")))
        };
        let changes: Vec<String> = [listed("adds", &new), listed("lacks", &missing)]
            .into_iter()
            .flatten()
            .collect();
        return Err(Problem::new(format!(
            "the columns of {} have changed: the batch {}",
            table.name,
            changes.join(" and ")
        ))
        .help(ALLOW));
    }
    let add = |column: &&Column| Alteration::Add {
        column: column.name.clone(),
        sql_type: column.sql_type.clone(),
    };
    let mut alterations: Vec<Alteration> = new.iter().map(add).collect();
    // For each column that the table will have: its value in the old rows, and in the batch.
    let mut values: Vec<(&Column, Value, Value)> = Vec::new();
    for column in &table.columns {
        let old = table.value(column, dialect);
        match batch
            .find(&column.name)
            .map(|found| batch.value(found, dialect))
        {
            None if write.on_schema_change == OnSchemaChange::SyncAllColumns => {
                alterations.push(Alteration::Drop {
                    column: column.name.clone(),
                })
            }
            None => values.push((column, old, null(&column.sql_type))),
            Some(value) if is_lossless(build, batch, &value, &column.sql_type)? => {
                values.push((column, old, value.cast(&column.sql_type)))
            }
            Some(value) => {
                let sql_type = wider_type(build, table, batch, column, &value)?;
                values.push((column, old.cast(&sql_type), value.cast(&sql_type)));
                alterations.push(Alteration::Widen {
                    column: column.name.clone(),
                    sql_type,
                });
            }
        }
    }
    values.extend(new.iter().map(|column| {
        (
            *column,
            null(&column.sql_type),
            batch.value(column, dialect),
        )
    }));
    for (column, _, value) in &mut values {
        if value.collated && !column.collated {
            value.sql += &format!(" COLLATE {}", dialect.binary_collation());
        }
    }
    let is_as_staged = |(column, _, value): &(&Column, Value, Value)| {
        batch.find(&column.name).is_some_and(|own| {
            own.collated == column.collated && batch.value(own, dialect).sql == value.sql
        })
    };
    let old: Vec<String> = values
        .iter()
        .map(|(column, old, _)| format!("{} AS {}", old.sql, dialect.identifier(&column.name)))
        .collect();
    let old = format!("SELECT {} FROM {}", old.join(", "), table.aliased(dialect));
    let query = (!values.iter().all(is_as_staged)).then(|| {
        let new: Vec<&str> = values
            .iter()
            .map(|(_, _, value)| value.sql.as_str())
            .collect();
        // The empty first half lends its collations to the second.
        format!(
            "{old} WHERE false UNION ALL SELECT {} FROM {}",
            new.join(", "),
            batch.aliased(dialect)
        )
    });
    let old_rows = if alterations.is_empty() {
        table.from.clone()
    } else {
        format!("({old})")
    };
    Ok(Conformed {
        query,
        alterations,
        old_rows,
    })
}

fn null(sql_type: &str) -> Value {
    Value::new(format!("CAST(NULL AS {sql_type})"), sql_type)
}

/// Whether every value comes back unchanged from the type.
fn is_lossless(build: &Build, relation: &Relation, value: &Value, sql_type: &str) -> Result<bool> {
    if value.sql_type == sql_type {
        return Ok(true);
    }
    let back = format!(
        "TRY_CAST(TRY_CAST({} AS {sql_type}) AS {})",
        value.sql, value.sql_type
    );
    let from = relation.aliased(build.engine.dialect());
    match build.engine.query(&format!(
        "SELECT 1 FROM {from} WHERE {back} IS DISTINCT FROM {} LIMIT 1",
        value.sql
    )) {
        Ok(lost) => Ok(lost.is_empty()),
        // There is no cast between these types at all.
        Err(error) if error.kind == ErrorKind::Binding => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// A type for the column that holds both its old values and the batch's.
fn wider_type(
    build: &Build,
    table: &Relation,
    batch: &Relation,
    column: &Column,
    value: &Value,
) -> Result<String> {
    let (name, old_type, new_type) = (&column.name, &column.sql_type, &value.sql_type);
    let lossy = Problem::new(format!(
        "`{name}` is {old_type} in {}, but {new_type} in the batch, and the cast would change its values",
        table.name
    ));
    if build.model.write.on_schema_change == OnSchemaChange::Fail {
        return Err(lossy.help(format!("cast it in the model, or {ALLOW}")));
    }
    let common = build.engine.query(&format!(
        "SELECT typeof(coalesce({}, {}))",
        null(old_type).sql,
        null(new_type).sql
    ));
    let old = table.value(column, build.engine.dialect());
    // As text, the old key 1.0 would no longer be the new key 1.
    let is_key = build
        .model
        .write
        .key
        .iter()
        .any(|part| part.eq_ignore_ascii_case(name));
    let keeps_keys = |sql_type: &String| {
        !is_key || Class::of(sql_type) != Class::Text || old.class == Class::Integer
    };
    for candidate in common
        .into_iter()
        .flatten()
        .flatten()
        .flatten()
        .chain([new_type.clone()])
        .filter(keeps_keys)
    {
        if is_lossless(build, batch, value, &candidate)?
            && is_lossless(build, table, &old, &candidate)?
        {
            return Ok(candidate);
        }
    }
    Err(lossy.help("no type holds both the old values and the new; cast it in the model, or give it a new column"))
}
