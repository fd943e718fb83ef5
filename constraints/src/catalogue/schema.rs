//! Constraints on which columns there are, and on their types.

use std::collections::HashSet;

use super::definition::{Definition, Example, Family, Traits};
use crate::context::Context;
use crate::criterion::Criterion;
use crate::grammar::Param;
use crate::{Column, count};

pub const COLUMNS: Definition = Definition {
    name: "columns",
    family: Family::Schema,
    traits: Traits::NONE,
    params: &[Param::ExpectedColumns],
    summary: "Holds when these are the columns, in any order and case. A type is optional, and any of its spellings will \
              do. The violations are the missing, extra and retyped columns.",
    example: Example::new(
        "columns(id BIGINT, name TEXT)",
        "id, nick",
        "('1', 'Ada')",
        Some(3),
    ),
    criterion: |cx| Ok(schema(cx, &extra_columns(cx))),
    complaint: |_, reading| format!("The columns are not as declared: {}", reading.shown()),
};

pub const HAS_COLUMNS: Definition = Definition {
    name: "has_columns",
    summary: "As `columns`, but there may be others too. It also takes a struct's field.",
    example: Example::new(
        "has_columns(id TEXT, name)",
        "id, nick",
        "('1', 'Ada')",
        Some(1),
    ),
    criterion: |cx| Ok(schema(cx, &[])),
    ..COLUMNS
};

/// A snapshot's own columns are no part of what its model declares.
fn is_judged(cx: &Context, column: &str) -> bool {
    !cx.versions.is_some_and(|versions| versions.owns(column))
}

fn extra_columns<'a>(cx: &Context<'a>) -> Vec<&'a Column> {
    let relation = cx.subject.relation;
    let expected = cx.args.expected_columns.iter();
    let expected: HashSet<String> = expected.map(|column| column.name.to_lowercase()).collect();
    let is_extra = |column: &&Column| {
        is_judged(cx, &column.name) && !expected.contains(&column.name.to_lowercase())
    };
    relation.columns.iter().filter(is_extra).collect()
}

fn schema(cx: &Context, extra: &[&Column]) -> Criterion {
    let dialect = cx.dialect;
    let relation = cx.subject.relation.with_fields(dialect);
    // Each is SQL for a fault in words, or for NULL. Only the engine knows all names of a type.
    let mut faults = Vec::new();
    let mut is_any_found = false;
    let expected = cx.args.expected_columns.iter();
    for expected in expected.filter(|expected| is_judged(cx, &expected.name)) {
        let name = &expected.name;
        let Some(column) = relation.find(name) else {
            faults.push(dialect.string(&format!("`{name}` is missing")));
            continue;
        };
        is_any_found = true;
        if let Some(sql_type) = &expected.sql_type {
            let fault = format!("`{name}` is {}, not {sql_type}", column.sql_type);
            faults.push(format!(
                "CASE WHEN NOT {} THEN {} END",
                dialect.is_same_type(&column.sql_type, sql_type),
                dialect.string(&fault)
            ));
        }
    }
    let fault_count = dialect.list_length(&dialect.text_list(&faults));
    let violations = dialect.operator(&fault_count, "+", &extra.len().to_string());
    if is_any_found {
        let words = |column: &&Column| dialect.string(&format!("`{}` is extra", column.name));
        faults.extend(extra.iter().map(words));
    } else if !extra.is_empty() {
        // If a file has lost its header, these names are a row's values.
        faults.push(dialect.string(&format!(
            "it has {}",
            count(extra.len() as u64, "other column")
        )));
    }
    // The function needs a text to join, even if there is no fault.
    faults.push(format!("CAST(NULL AS {})", dialect.text_type()));
    Criterion::Schema {
        violations,
        faults: format!("concat_ws('; ', {})", faults.join(", ")),
    }
}
