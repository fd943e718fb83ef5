//! Reads DuckDB's catalog and settings.
//!
//! Each query is sealed. Otherwise a macro that is stored in the database could stand in for
//! `duckdb_tables()`, and make someone's table look free to overwrite.

use std::collections::HashMap;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Dialect, TableId, seal};

use super::session::Session;
use crate::{Attachment, Existing, Marker, Row, SqlResult};

fn is_in(databases: &[String]) -> String {
    let names: Vec<String> = databases.iter().map(|name| DuckDb.string(name)).collect();
    format!("database_name IN ({})", names.join(", "))
}

fn query(session: &Session, sql: &str) -> SqlResult<Vec<Row>> {
    session.query(&seal(sql, &[], &DuckDb))
}

/// The values of a query with one column, without NULLs.
fn values(session: &Session, sql: &str) -> SqlResult<Vec<String>> {
    let rows = query(session, sql)?;
    Ok(rows.concat().into_iter().flatten().collect())
}

pub fn current_database(session: &Session) -> SqlResult<String> {
    let mut names = values(session, "SELECT current_database()")?;
    Ok(names.pop().unwrap_or_default())
}

/// How many threads DuckDB may use, if it says.
pub fn threads(session: &Session) -> Option<usize> {
    setting(session, "threads")?.parse().ok()
}

pub fn setting(session: &Session, name: &str) -> Option<String> {
    let sql = format!("SELECT current_setting({})", DuckDb.string(name));
    values(session, &sql).ok()?.pop()
}

/// Those of the lower-case `names` that are DuckDB's own functions.
pub fn built_in_functions(session: &Session, names: &[String]) -> SqlResult<Vec<String>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let literals: Vec<String> = names.iter().map(|name| DuckDb.string(name)).collect();
    let sql = format!(
        "SELECT function_name FROM duckdb_functions() WHERE internal AND function_name IN ({})",
        literals.join(", ")
    );
    values(session, &sql)
}

/// Every table and view of the databases.
pub fn existing(session: &Session, databases: &[String]) -> SqlResult<HashMap<TableId, Existing>> {
    let is_own = is_in(databases);
    let sql = format!(
        "SELECT database_name, schema_name, table_name, false, comment, NULL
         FROM duckdb_tables() WHERE {is_own}
         UNION ALL
         SELECT database_name, schema_name, view_name, true, comment, sql
         FROM duckdb_views() WHERE {is_own} AND NOT internal"
    );
    let mut found = HashMap::new();
    for row in query(session, &sql)? {
        let [
            Some(database),
            Some(schema),
            Some(table),
            Some(is_view),
            comment,
            statement,
        ] = row.as_slice()
        else {
            continue;
        };
        let comment = comment.as_deref().unwrap_or_default();
        let marker = Marker::parse(comment);
        let query = match (statement, &marker) {
            (Some(statement), None) => query_of_view(statement),
            _ => None,
        };
        let existing = Existing {
            is_view: is_view == "true",
            query,
            marker,
            note: Marker::note(comment).to_owned(),
            // The marker's count would miss what other programs have written since.
            rows: None,
            attachments: Vec::new(),
        };
        let id = TableId::new(database, schema, table);
        found.insert(id, existing);
    }
    Ok(found)
}

/// The query in a `CREATE VIEW` statement.
fn query_of_view(statement: &str) -> Option<String> {
    let tokens = DuckDb.lexicon().code(statement).ok()?;
    let keyword = tokens.iter().find(|token| token.is("as"))?;
    Some(statement[keyword.span.end..].to_owned())
}

/// What users have added to tables and views, and a rebuild would drop.
pub fn attachments(
    session: &Session,
    databases: &[String],
) -> SqlResult<HashMap<TableId, Vec<Attachment>>> {
    let mut attachments: HashMap<TableId, Vec<Attachment>> = HashMap::new();
    for row in query(session, &attachments_query(databases))? {
        let Ok(
            [
                Some(database),
                Some(schema),
                Some(table),
                column,
                Some(text),
            ],
        ) = <[_; 5]>::try_from(row)
        else {
            continue;
        };
        let attachment = match column {
            Some(column) => Attachment::Comment { column, text },
            None => Attachment::Other(text),
        };
        let id = TableId::new(&database, &schema, &table);
        attachments.entry(id).or_default().push(attachment);
    }
    Ok(attachments)
}

/// Gives the three parts of a table's name, and then either a column and its comment, or NULL and the name
/// of another attachment. The text of a default or a CHECK is left out, since it may hold a value.
fn attachments_query(databases: &[String]) -> String {
    let is_own = is_in(databases);
    format!(
        "WITH __columns AS (FROM duckdb_columns() WHERE {is_own} AND NOT internal)
         SELECT database_name, schema_name, table_name, column_name, comment
         FROM __columns WHERE comment IS NOT NULL
         UNION ALL
         SELECT database_name, schema_name, table_name, NULL, concat('the default of ', column_name)
         FROM __columns WHERE column_default IS NOT NULL
         UNION ALL
         SELECT database_name, schema_name, table_name, NULL, concat('the index ', index_name)
         FROM duckdb_indexes() WHERE {is_own}
         UNION ALL
         SELECT database_name, schema_name, table_name, NULL, concat('the trigger ', trigger_name)
         FROM duckdb_triggers() WHERE {is_own}
         UNION ALL
         SELECT database_name, schema_name, table_name, NULL,
           concat(constraint_type, ' on ', list_aggr(constraint_column_names, 'string_agg', ' and '))
         FROM duckdb_constraints() WHERE {is_own}
         ORDER BY ALL"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_macros_cannot_hide_a_table_or_its_attachments() {
        let session = Session::in_memory().unwrap();
        let setup = "CREATE TABLE t(a INT, b INT, UNIQUE (a, b));
            CREATE MACRO current_database() AS 'elsewhere';
            CREATE MACRO duckdb_tables() AS TABLE FROM system.main.duckdb_tables() LIMIT 0;
            CREATE MACRO concat(a, b, c) AS NULL";
        session.execute(setup).unwrap();
        let databases = [current_database(&session).unwrap()];
        let id = TableId::new("memory", "main", "t");
        assert!(existing(&session, &databases).unwrap().contains_key(&id));
        let found = attachments(&session, &databases).unwrap();
        assert!(
            matches!(&found[&id][..], [Attachment::Other(name)] if name == "UNIQUE on a and b")
        );
    }
}
