//! Parquet files say what their columns are, so only DuckDB reads them.

use super::survey::lacking_column;
use crate::dialect::DuckDb;
use crate::source::{is_glob, pattern};
use crate::{Dialect, Relation, seal};

/// pyarrow and Polars leave NaN out of their statistics, from which DuckDB would conclude that there is none.
pub const DISTRUST_STATISTICS: (&str, &str) = ("can_have_nan", "true");

/// Without `with_folders`, a folder such as `id=1` adds no column, and so cannot replace the file's own `id`.
pub fn reader(path: &str, with_folders: bool) -> String {
    // Otherwise later files are cast to the first one's types.
    let by_name = if is_glob(path) {
        ", union_by_name = true"
    } else {
        ""
    };
    let folders = if with_folders {
        ""
    } else {
        ", hive_partitioning = false"
    };
    let (option, value) = DISTRUST_STATISTICS;
    format!(
        "read_parquet({}, {option} = {value}{by_name}{folders})",
        DuckDb.string(&pattern(path))
    )
}

/// A query for each column `name` that some `file` of a glob lacks, in lower case, and the `doubt` that this casts.
pub fn lacking_columns_sql(glob: &str) -> String {
    let doubt = DuckDb.string(&lacking_column("{0}", "{1}"));
    let sql = format!(
        "WITH held AS MATERIALIZED (
           SELECT DISTINCT file_name AS file, lower(split_part(path_in_schema, ', ', 1)) AS name FROM parquet_metadata({})
         ) SELECT name, format({doubt}, min(file), name) AS doubt
         FROM (FROM (SELECT DISTINCT file FROM held), (SELECT DISTINCT name FROM held) EXCEPT FROM held) GROUP BY name",
        DuckDb.string(glob)
    );
    seal(&sql, &[], &DuckDb)
}

/// A query for each column `name` whose whole numbers or decimals would be rounded, in lower case,
/// and the `doubt` that says so. DuckDB reads a column as floats if any file of a glob has floats in
/// it, or if it is a decimal of over 38 digits. A file without statistics is taken to be at risk.
pub fn rounded_columns_sql(files_sql: &str) -> String {
    let doubt = DuckDb.string(
        "column {1} is read as floats, which would round its long numbers in {0}; \
         write it in one type of at most 38 digits in all files",
    );
    let sql = format!(
        "WITH chunks AS MATERIALIZED (
           SELECT file_name AS file, lower(path_in_schema) AS name, type, stats_null_count = num_values AS is_empty,
             greatest(abs(TRY_CAST(stats_min_value AS DOUBLE)), abs(TRY_CAST(stats_max_value AS DOUBLE))) AS largest
           FROM parquet_metadata({files_sql})
         ), decimals AS MATERIALIZED (
           SELECT file_name AS file, lower(name) AS name, max(\"precision\") AS digits, max(scale) AS scale
           FROM parquet_schema({files_sql}) WHERE \"precision\" > 0 GROUP BY ALL
         ), floats AS (
           SELECT name, bool_or(type = 'DOUBLE' OR digits > 38) AS is_double
           FROM chunks LEFT JOIN decimals USING (file, name)
           WHERE type IN ('FLOAT', 'DOUBLE') OR digits > 38 GROUP BY name
         ), exact AS (
           SELECT file, name, largest, CASE
             WHEN digits IS NULL THEN pow(2, CASE WHEN is_double THEN 53 ELSE 24 END)
             ELSE pow(10, subtract(CASE WHEN is_double THEN 15 ELSE 6 END, scale)) END AS first_rounded
           FROM chunks JOIN floats USING (name) LEFT JOIN decimals USING (file, name)
           WHERE (type IN ('INT32', 'INT64') OR digits IS NOT NULL) AND is_empty IS NOT TRUE
         ) SELECT split_part(name, ', ', 1) AS name, format({doubt}, min(file), name) AS doubt
         FROM exact WHERE (largest < first_rounded) IS NOT TRUE GROUP BY exact.name"
    );
    seal(&sql, &[], &DuckDb)
}

/// Whether [`rounded_columns_sql`] could find anything.
pub fn has_floats(relation: &Relation) -> bool {
    relation
        .columns
        .iter()
        .any(|column| column.sql_type.contains("DOUBLE") || column.sql_type.contains("FLOAT"))
}

/// A quicker query, which returns a row if [`rounded_columns_sql`] could find anything in a single file.
pub fn long_decimals_sql(file_sql: &str) -> String {
    seal(
        &format!("SELECT 1 FROM parquet_schema({file_sql}) WHERE \"precision\" > 38"),
        &[],
        &DuckDb,
    )
}
