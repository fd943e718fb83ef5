//! What users have added to tables and views, and a rebuild would drop.

use std::collections::HashMap;

use rowgate_constraints::{SearchPath, TableId};

use super::session::Session;
use crate::{Attachment, SqlResult};

/// Gives the schema, the table, and then a column and its comment, or NULL and what else is there.
/// The text of a default or a CHECK is left out, since it may hold a value.
const QUERY: &str = "
    WITH columns AS (FROM duckdb_columns() WHERE database_name = current_database() AND NOT internal)
    SELECT schema_name, table_name, column_name, comment FROM columns WHERE comment IS NOT NULL
    UNION ALL
    SELECT schema_name, table_name, NULL, 'the default of ' || column_name FROM columns WHERE column_default IS NOT NULL
    UNION ALL
    SELECT schema_name, table_name, NULL, 'the index ' || index_name
    FROM duckdb_indexes() WHERE database_name = current_database()
    UNION ALL
    SELECT schema_name, table_name, NULL, 'the trigger ' || trigger_name
    FROM duckdb_triggers() WHERE database_name = current_database()
    UNION ALL
    SELECT schema_name, table_name, NULL, constraint_type || ' on ' || array_to_string(constraint_column_names, ' and ')
    FROM duckdb_constraints() WHERE database_name = current_database()
    ORDER BY ALL";

pub fn read(
    session: &Session,
    search_path: &SearchPath,
) -> SqlResult<HashMap<TableId, Vec<Attachment>>> {
    let mut attachments: HashMap<TableId, Vec<Attachment>> = HashMap::new();
    for row in session.query(QUERY)? {
        let Ok([Some(schema), Some(table), column, Some(text)]) = <[_; 4]>::try_from(row) else {
            continue;
        };
        let key = search_path.table_id(&schema, &table);
        attachments.entry(key).or_default().push(match column {
            Some(column) => Attachment::Comment { column, text },
            None => Attachment::Other(text),
        });
    }
    Ok(attachments)
}
