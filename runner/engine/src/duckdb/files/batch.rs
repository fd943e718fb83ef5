//! Reads a batch's file as its table's earlier batches were read.
//!
//! A file's types come from its own values. If today's codes are all like `1.10`, they would become
//! numbers, and reach the table's text column as `1.1`.

use rowgate_constraints::file::Description;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Class, TableName};

use super::reader::probed;
use crate::SqlResult;
use crate::duckdb::session::Session;

/// Keeps as text each of the file's columns that ends up in a text column of the table.
/// `query_with` gives the model's query for a description of the file.
pub fn fit_to_table(
    session: &Session,
    file: &mut Description,
    table: &TableName,
    query_with: impl Fn(&Description) -> String,
) -> SqlResult<()> {
    let table = probed(session, &Source::Table(table.clone()))?;
    let (text_columns, other_columns): (Vec<_>, Vec<_>) = table
        .columns
        .iter()
        .partition(|column| column.class() == Class::Text);
    for column in other_columns {
        file.expect_no_text(&column.name);
    }
    if text_columns.is_empty() || file.converted_columns().is_empty() {
        return Ok(());
    }

    let batch_types = column_types(session, &query_with(file));
    for column in text_columns {
        let Some(batch_type) =
            type_of(&batch_types, &column.name).filter(|sql_type| *sql_type != "VARCHAR")
        else {
            continue;
        };
        // The model may rename or cast the column, so only a trial shows where it comes from.
        let mut candidates = file.converted_columns();
        candidates.retain(|candidate| candidate.sql_type == batch_type);
        candidates.sort_by_key(|candidate| !candidate.name.eq_ignore_ascii_case(&column.name));
        let arrives_as_text = |file: &Description| {
            type_of(&column_types(session, &query_with(file)), &column.name) == Some("VARCHAR")
        };
        for candidate in candidates {
            if file.try_as_text(&candidate.name, arrives_as_text) {
                break;
            }
        }
    }
    Ok(())
}

/// Each column's name and type. Empty if the query does not bind, which running it will report.
fn column_types(session: &Session, query: &str) -> Vec<(String, String)> {
    let rows = session.query(&format!(
        "SELECT column_name, column_type FROM (DESCRIBE {query}\n)"
    ));
    let column = |row: Vec<Option<String>>| row[0].clone().zip(row[1].clone());
    rows.unwrap_or_default()
        .into_iter()
        .filter_map(column)
        .collect()
}

fn type_of<'a>(columns: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let (_, sql_type) = columns
        .iter()
        .find(|(own, _)| own.eq_ignore_ascii_case(name))?;
    Some(sql_type)
}
