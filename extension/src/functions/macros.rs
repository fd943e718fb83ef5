//! Defines the `rowgate.` table functions, as macros so that they run in the caller's connection.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{seal, unguessable_alias};

use crate::Result;
use crate::ffi::Connection;

/// Each function's name, its parameters after `relation`, and which of them are its subject, filter
/// and amount.
const FUNCTIONS: [(&str, &str, [&str; 3]); 10] = [
    (
        "unique",
        r#""column", "filter" := NULL, coverage := 100"#,
        [r#""column""#, r#""filter""#, "coverage"],
    ),
    (
        "composite_unique",
        r#""columns", "filter" := NULL, coverage := 100"#,
        [r#""columns""#, r#""filter""#, "coverage"],
    ),
    (
        "duplicate_percent",
        r#""columns", max_percent := 0, "filter" := NULL"#,
        [r#""columns""#, r#""filter""#, "max_percent"],
    ),
    (
        "duplicates",
        r#""columns", top := 10, "filter" := NULL"#,
        [r#""columns""#, r#""filter""#, "top"],
    ),
    ("validate", "rules", ["rules", "NULL", "NULL"]),
    ("violations", "rule", ["rule", "NULL", "NULL"]),
    ("flag", "rules", ["rules", "NULL", "NULL"]),
    ("checked", "rules", ["rules", "NULL", "NULL"]),
    ("enforce", "rules", ["rules", "NULL", "NULL"]),
    (
        "profile",
        "exact := NULL",
        ["NULL", "NULL", "exact::BOOLEAN"],
    ),
];

pub fn create(connection: &Connection) -> Result<()> {
    let run = |sql: &str| connection.run(&seal(sql, &[], &DuckDb));
    // A second `rowgate` would be refused, or would make the names in the user's own ambiguous.
    let is_taken = run(
        "SELECT 1 FROM duckdb_schemas() WHERE 'rowgate' IN (lower(database_name), lower(schema_name))",
    )?;
    let catalog = if is_taken {
        "rowgate_functions"
    } else {
        "rowgate"
    };
    let mut sql = format!("ATTACH ':memory:' AS {catalog} (READ_WRITE);");
    // The result may have a user's columns, of any name.
    let probe = unguessable_alias("probe");
    for (name, parameters, [subject, filter, amount]) in FUNCTIONS {
        let arguments = format!(
            "'{name}', relation::VARCHAR, typeof({subject}), {subject}::VARCHAR, {filter}::VARCHAR, {amount}::VARCHAR, NULL"
        );
        // The probe has no rows. It is there to be bound before the plan is made. Its `now()` makes
        // DuckDB bind a prepared call again for each run; before 2.0 it would keep what statistics
        // and files said the first time.
        sql += &format!(
            "CREATE MACRO {catalog}.main.\"{name}\"(relation, {parameters}) AS TABLE SELECT * EXCLUDE ({probe}) FROM (
                SELECT now() AS {probe} FROM query(rowgate_probe({arguments}))
                UNION ALL BY NAME FROM query(rowgate_plan({arguments})));"
        );
    }
    run(&sql).map(drop)
}
