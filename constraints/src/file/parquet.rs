//! Parquet files say what their columns are, so only DuckDB reads them.

use super::survey::lacking_column;
use crate::dialect::DuckDb;
use crate::source::{is_glob, pattern};
use crate::{Dialect, seal};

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
