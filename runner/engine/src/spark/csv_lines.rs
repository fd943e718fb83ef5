//! Refuses a CSV file that Spark's reader would take in silence, but read otherwise than DuckDB's:
//! it lets an open quote swallow the rest of the file, keeps a stray CR in a value or drops one
//! from it, and replaces bytes that are not UTF-8.
//!
//! Each line is judged twice, side by side on the executors: as if it began outside a quoted value,
//! and as if inside. Only the few lines that can change that state are then followed in their
//! order.

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::Spark;

use super::connection::Connection;
use crate::{SqlError, SqlResult};

// The states that a line can end in. A bad one lasts to the end of the file.
const OUTSIDE: usize = 0;
const INSIDE: usize = 1;
const BAD_QUOTE: usize = 2;
const BAD_ENDING: usize = 3;
const BAD_BYTES: usize = 4;
const BAD_BREAK: usize = 5;

/// `lines` has each line's `value`, with any CR, and the `part` of a file that it is in.
pub fn refuse_misread(connection: &Connection, lines: &str, delimiter: &str) -> SqlResult<()> {
    let Some(row) = connection.session.query(&query(lines, delimiter))?.pop() else {
        return Ok(());
    };
    let cause = match row[1].as_deref().and_then(|state| state.parse().ok()) {
        Some(INSIDE) => "has a quote that never closes",
        Some(BAD_ENDING) => "mixes kinds of line ending, or ends its lines with CR alone",
        Some(BAD_BREAK) => "has CRLF inside a quoted value as well as between its rows",
        Some(BAD_BYTES) => "is not UTF-8 text",
        _ => "has a stray quote, or a space beside one",
    };
    let file = row[0].as_deref().unwrap_or_default();
    Err(SqlError::new(format!(
        "{file} {cause}, so Spark would misread it; mend it, or check it with `--engine duckdb`"
    )))
}

/// Refuses a file of one column in which Spark would skip an empty line, or join two lines at an LF
/// among CRLFs. In a wider file, the row would have the wrong number of values and be an error.
pub fn refuse_lost_values(connection: &Connection, lines: &str) -> SqlResult<()> {
    let is_crlf = r"endswith(value, '\r')";
    let sql = format!(
        r"SELECT file FROM ({}) GROUP BY file HAVING bool_or(btrim(value, ' \r') = '')
          OR bool_or({is_crlf}) AND min(CASE WHEN NOT {is_crlf} THEN struct(block, id) END) < max(struct(block, id)) LIMIT 1",
        numbered(lines)
    );
    let Some(file) = connection.session.value(&sql)? else {
        return Ok(());
    };
    Err(SqlError::new(format!(
        "{file} has one column, and empty values or mixed line endings, which Spark would lose"
    )))
}

/// The lines of each `file` are in the order of `block` and `id`.
fn numbered(lines: &str) -> String {
    format!(
        "SELECT value, part.file_path AS file, part.file_block_start AS block, monotonically_increasing_id() AS id FROM {lines}"
    )
}

/// Gives a file that does not end outside all quotes, and the state that it ends in.
fn query(lines: &str, delimiter: &str) -> String {
    let (separator, delimiter) = (regex::escape(&delimiter[..1]), regex::escape(delimiter));
    let opened = r#""[^"]*+(?:""[^"]*+)*+"#;
    let field = format!(
        r#"(?:{opened}"|(?! *")[^{separator}\r]*+(?:(?!{delimiter}){separator}[^{separator}\r]*+)*+)"#
    );
    let state_after = |line: &str| {
        let is = |last: &str| {
            format!(
                "{line} RLIKE {}",
                Spark.string(&format!(r"\A(?:{field}{delimiter})*+{last}\z"))
            )
        };
        format!(
            "WHEN {} THEN {OUTSIDE} WHEN {} THEN if(is_crlf, {BAD_BREAK}, {INSIDE})
             WHEN contains(line, '\\r') THEN {BAD_ENDING} ELSE {BAD_QUOTE}",
            is(&field),
            is(opened)
        )
    };
    let endings = format!(
        "SELECT file, min_by(endswith(value, '\\r'), id) AS has_crlf FROM ({}) GROUP BY file",
        numbered(&format!("{lines} WHERE part.file_block_start = 0"))
    );
    format!(
        "SELECT file, state FROM (
           SELECT file, aggregate(sort_array(collect_list(struct(block, id, from_outside, from_inside))), {OUTSIDE},
             (state, line) -> CASE state WHEN {OUTSIDE} THEN line.from_outside WHEN {INSIDE} THEN line.from_inside ELSE state END
           ) AS state FROM (
             SELECT file, block, id,
               CASE WHEN NOT is_valid_utf8(line) THEN {BAD_BYTES}
                 WHEN NOT contains(line, '\"') AND NOT contains(line, '\\r') THEN {OUTSIDE} {} END AS from_outside,
               CASE WHEN NOT is_valid_utf8(line) THEN {BAD_BYTES} WHEN NOT contains(line, '\"') THEN {INSIDE} {} END AS from_inside
             FROM (
               SELECT /*+ BROADCAST(endings) */ file, block, id, has_crlf AND endswith(value, '\\r') AS is_crlf,
                 CASE WHEN is_crlf THEN CAST(substr(CAST(value AS BINARY), 1, octet_length(value) - 1) AS STRING)
                   ELSE value END AS line
               FROM ({}) JOIN ({endings}) AS endings USING (file))
           ) WHERE from_outside <> {OUTSIDE} OR from_inside = {OUTSIDE} GROUP BY file
         ) WHERE state <> {OUTSIDE} LIMIT 1",
        state_after("line"),
        state_after("'\"' || line"),
        numbered(lines)
    )
}
