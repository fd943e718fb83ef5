//! Foreign keys.

use super::definition::{Definition, Example, Family, Traits};
use crate::context::Context;
use crate::criterion::Criterion;
use crate::grammar::Param;
use crate::parent::PARENT;
use crate::{Class, Column, Error, Result, Value};

pub const REFERENCES: Definition = Definition {
    name: "references",
    family: Family::Row,
    traits: Traits {
        is_foreign_key: true,
        ..Traits::NONE
    },
    params: &[Param::Columns, Param::Table, Param::ParentColumns],
    summary: "A row violates when no row of the table has its key. A key with a NULL part complies. Write a composite \
              key as `references('a, b', parent, 'x, y')`. Text against a number is an error, and a whole \
              number matches a float only if they are exactly equal. In a model, the table \
              becomes a dependency, and a reference to the model itself sees the table as it will be. It also stops \
              a parent from orphaning published rows.",
    example: Example::new(
        "references(manager_id, t, id)",
        "id, manager_id",
        "(1, NULL), (2, 1), (3, 9)",
        Some(1),
    ),
    criterion: |cx| {
        std::iter::zip(&cx.args.columns, &cx.args.parent_columns)
            .map(|(name, parent_name)| comparable_pair(cx, name, parent_name))
            .collect::<Result<_>>()
            .map(Criterion::Orphans)
    },
    complaint: |args, reading| {
        let table = args.table_name();
        reading.share(&format!(
            "have no match in {table}({})",
            args.parent_columns.join(", ")
        ))
    },
};

/// One part of the key on both sides, in types that compare without rounding or parsing.
pub fn comparable_pair(cx: &Context, name: &str, parent_name: &str) -> Result<(Value, Value)> {
    let column = cx.column_named(name)?;
    let parent_column = cx.parent()?.column(parent_name)?;
    let is_temporal = |column: &Column| column.class().is_temporal() && !column.is_ambiguous();
    if is_temporal(column) && is_temporal(parent_column) {
        let child = cx.key_part(&column.name)?;
        let parent = cx.key_in(PARENT, parent_column)?;
        return Ok(cx.clock.aligned(child, parent));
    }

    let child = cx.named(&column.name)?;
    let parent = parent_column.stored(PARENT, cx.dialect);
    let as_text = |value: &Value| value.text(cx.dialect);
    let as_lower_text = |value: &Value| {
        Value::new(
            format!("lower({})", as_text(value).sql),
            cx.dialect.text_type(),
        )
    };
    Ok(match (child.class, parent.class) {
        (Class::Uuid, Class::Text) | (Class::Text, Class::Uuid) => {
            (as_lower_text(&child), as_lower_text(&parent))
        }
        (Class::Text | Class::Enum, Class::Text | Class::Enum) => {
            (as_text(&child), as_text(&parent))
        }
        _ if column.is_from_text_file() || parent_column.is_from_text_file() => {
            (cx.clock.text_form(&child)?, cx.clock.text_form(&parent)?)
        }
        (Class::Integer, Class::Integer) if child.sql_type != parent.sql_type => {
            (child.cast("BIGINT"), parent.cast("BIGINT"))
        }
        (left, right) if left == right || left.is_number() && right.is_number() => (child, parent),
        _ if [&child, &parent]
            .iter()
            .any(|value| value.sql_type.contains("NULL")) =>
        {
            (child, parent)
        }
        _ => {
            let parent_name = format!("{}.{}", cx.parent()?.name, parent_column.name);
            return Err(Error::new(format!(
                "`{}` is {}, but `{parent_name}` is {}",
                column.name, child.sql_type, parent.sql_type
            ))
            .at(name)
            .help("cast one of them, so that it is clear whether '007' is 7"));
        }
    })
}
