//! Plans the functions that return a relation's own rows, such as `flag` and `checked`.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{
    Check, Dialect, FAILED_RULES, ROW_ID, Relation, RowVerdicts, Select, Storage, seal,
    unguessable_alias,
};

use crate::Result;

pub fn flagged(rows: &Relation, checks: &[Check]) -> Result<String> {
    Ok(row_verdicts(rows, checks)?.all_rows_sql())
}

/// As [`flagged`], with a last column [`ROW_ID`] that orders the rows.
pub fn numbered(rows: &Relation, checks: &[Check]) -> Result<String> {
    Ok(row_verdicts(rows, checks)?.numbered_rows_sql())
}

/// [`ROW_ID`] and [`FAILED_RULES`] of each row that fails, in order. The caller has put the first
/// beside the relation's own columns.
pub fn failing_ids(rows: &Relation, checks: &[Check]) -> Result<String> {
    let verdicts = row_verdicts(rows, checks)?;
    let [row_id, failed_rules] = [ROW_ID, FAILED_RULES].map(|name| DuckDb.identifier(name));
    if let Some(sql) = verdicts.failing_ids_sql(&row_id) {
        return Ok(sql);
    }
    // Without an ORDER BY, DuckDB would scan a frame on one thread to keep its order.
    let failing = verdicts.failing_rows_sql(Some(&row_id));
    Ok(format!(
        "SELECT {row_id}, {failed_rules} FROM ({failing}) ORDER BY {row_id}"
    ))
}

/// Every row, with a file's columns in their types.
pub fn unchecked(rows: &Relation) -> String {
    let all = Select::from(rows.aliased(&DuckDb)).list(rows.typed_columns(&DuckDb));
    seal(&all.to_string(), &[rows], &DuckDb)
}

fn row_verdicts<'c, 'a>(
    rows: &'a Relation,
    checks: &'c [Check<'a>],
) -> Result<RowVerdicts<'c, 'a>> {
    if let Some(check) = checks.iter().find(|check| !check.rule.names_rows()) {
        return Err(format!(
            "{}: this rule judges the rows together, so it cannot name rows to flag; \
             use rowgate.validate or rowgate.checked",
            check.rule.text
        ));
    }
    for check in checks {
        check
            .require_row_verdicts()
            .map_err(|error| format!("{}: {error}", check.rule.text))?;
    }
    if rows.find(FAILED_RULES).is_some() {
        return Err(format!(
            "{} already has a column {FAILED_RULES}, which rowgate.flag would add; \
             flag a view that leaves it out or renames it",
            rows.name
        ));
    }
    Ok(RowVerdicts {
        dialect: &DuckDb,
        rows,
        checks,
        published: None,
    })
}

/// If a second read of the relation could give other rows, this makes it read a CTE instead, and
/// returns that CTE.
pub fn pin(relation: &mut Relation) -> Option<String> {
    if relation.storage != Storage::Streamed {
        return None;
    }
    let name = unguessable_alias("rows");
    let from = std::mem::replace(&mut relation.from, name.clone());
    relation.storage = Storage::Small;
    Some(DuckDb.computed_first(&name, &Select::from(from).to_string()))
}

/// All rows, once the query `enforced` has returned its verdicts without an error. `pinned` is what
/// [`pin`] gave.
pub fn checked(rows: &Relation, pinned: Option<String>, enforced: &str) -> String {
    let gate = unguessable_alias("gate");
    let mut ctes = Vec::from_iter(pinned);
    let verdicts = format!("SELECT count(*) AS __verdicts FROM ({enforced})");
    ctes.push(DuckDb.computed_first(&gate, &verdicts));
    let passed = Select::from(rows.aliased(&DuckDb))
        .list(rows.typed_columns(&DuckDb))
        .filter(format!("(SELECT __verdicts > 0 FROM {gate})"));
    // DuckDB skips that filter if there are no rows. This branch adds none, but is always run.
    let nothing = Select::from(gate)
        .list(rows.columns.iter().map(|_| "NULL"))
        .filter("__verdicts = 0");
    let sql = format!("WITH {} {passed} UNION ALL {nothing}", ctes.join(", "));
    seal(&sql, &[rows], &DuckDb)
}
