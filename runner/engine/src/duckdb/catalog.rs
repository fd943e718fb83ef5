//! Reads DuckDB's catalog and settings.
//!
//! Each query is sealed. Otherwise a macro that is stored in the database could stand in for
//! `duckdb_tables()`, and make someone's table look free to overwrite.

use std::collections::HashMap;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Dialect, SearchPath, TableId, seal};

use super::session::Session;
use crate::{Attachment, Existing, Marker, Row, SqlResult};

const IN_THIS_DATABASE: &str = "database_name = current_database()";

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
    let settings = values(session, "SELECT current_setting('threads')").ok()?;
    settings.first()?.parse().ok()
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

/// Every table and view of the database.
pub fn existing(
    session: &Session,
    search_path: &SearchPath,
) -> SqlResult<HashMap<TableId, Existing>> {
    let sql = format!(
        "SELECT schema_name, table_name, false, comment, NULL
         FROM duckdb_tables() WHERE {IN_THIS_DATABASE}
         UNION ALL
         SELECT schema_name, view_name, true, comment, sql
         FROM duckdb_views() WHERE {IN_THIS_DATABASE} AND NOT internal"
    );
    let mut found = HashMap::new();
    for row in query(session, &sql)? {
        let [Some(schema), Some(table), Some(is_view), comment, statement] = row.as_slice() else {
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
        let id = search_path.table_id(&schema.to_ascii_lowercase(), &table.to_ascii_lowercase());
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
    search_path: &SearchPath,
) -> SqlResult<HashMap<TableId, Vec<Attachment>>> {
    let mut attachments: HashMap<TableId, Vec<Attachment>> = HashMap::new();
    for row in query(session, &attachments_query())? {
        let Ok([Some(schema), Some(table), column, Some(text)]) = <[_; 4]>::try_from(row) else {
            continue;
        };
        let attachment = match column {
            Some(column) => Attachment::Comment { column, text },
            None => Attachment::Other(text),
        };
        let id = search_path.table_id(&schema, &table);
        attachments.entry(id).or_default().push(attachment);
    }
    Ok(attachments)
}

/// Gives the schema and the table, and then either a column and its comment, or NULL and the name
/// of another attachment. The text of a default or a CHECK is left out, since it may hold a value.
fn attachments_query() -> String {
    format!(
        "WITH __columns AS (FROM duckdb_columns() WHERE {IN_THIS_DATABASE} AND NOT internal)
         SELECT schema_name, table_name, column_name, comment
         FROM __columns WHERE comment IS NOT NULL
         UNION ALL
         SELECT schema_name, table_name, NULL, concat('the default of ', column_name)
         FROM __columns WHERE column_default IS NOT NULL
         UNION ALL
         SELECT schema_name, table_name, NULL, concat('the index ', index_name)
         FROM duckdb_indexes() WHERE {IN_THIS_DATABASE}
         UNION ALL
         SELECT schema_name, table_name, NULL, concat('the trigger ', trigger_name)
         FROM duckdb_triggers() WHERE {IN_THIS_DATABASE}
         UNION ALL
         SELECT schema_name, table_name, NULL,
           concat(constraint_type, ' on ', list_aggr(constraint_column_names, 'string_agg', ' and '))
         FROM duckdb_constraints() WHERE {IN_THIS_DATABASE}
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
        let search_path = SearchPath {
            database: current_database(&session).unwrap(),
            schema: "main".to_owned(),
        };
        assert_eq!(search_path.database, "memory");
        let id = search_path.table_id("main", "t");
        assert!(existing(&session, &search_path).unwrap().contains_key(&id));
        let found = attachments(&session, &search_path).unwrap();
        assert!(
            matches!(&found[&id][..], [Attachment::Other(name)] if name == "UNIQUE on a and b")
        );
    }
}
