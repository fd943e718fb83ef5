//! `api.Relation` and `api.Column`, which make those objects.

use minijinja::{Error, Value};

use super::column::{self, Column};
use super::relation::{EPHEMERAL_PREFIX, JinjaRelation, PARTS};
use crate::template::arguments::CallArguments;
use crate::template::error::unsupported;

/// `name` is what follows `api.`. `blank` is a relation with the project's quoting and no name.
pub fn call(name: &str, given: &CallArguments, blank: &JinjaRelation) -> Result<Value, Error> {
    Ok(match name {
        "Relation.create" => {
            let names = PARTS.into_iter().chain(["type"]).map(str::to_owned);
            let in_order = names.zip(given.positional.iter().cloned());
            Value::from_object(blank.changed(in_order.chain(given.named.clone())))
        }
        "Relation.add_ephemeral_prefix" => {
            format!("{EPHEMERAL_PREFIX}{}", given.text(0, "name")?).into()
        }
        "Column" => Value::from_object(Column::of_arguments(given)?),
        "Column.create" => {
            let dtype = column::translate_type(given.text(1, "label_or_dtype")?);
            Value::from_object(Column::new(given.text(0, "name")?, dtype))
        }
        "Column.translate_type" => column::translate_type(given.text(0, "dtype")?).into(),
        "Column.string_type" => column::string_type(&given.required(0, "size")?).into(),
        "Column.numeric_type" => column::numeric_type(
            &given.text(0, "dtype")?,
            given.optional(1, "precision"),
            given.optional(2, "scale"),
        )
        .into(),
        _ => return Err(unsupported(&format!("api.{name}"))),
    })
}
