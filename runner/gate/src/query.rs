//! Runs the queries that the gate writes itself, as opposed to those of the planner.

use rowgate_constraints::source::Source;
use rowgate_constraints::{Dialect, Relation, Select, Storage, seal};
use rowgate_engine::{Engine, Row, SqlError, SqlResult};
use rowgate_project::Node;

/// The query's rows. `relations` are those that it reads, whose columns its aliases must avoid.
pub fn rows(engine: &dyn Engine, select: &Select, relations: &[&Relation]) -> SqlResult<Vec<Row>> {
    engine.query(&seal(&select.to_string(), relations, engine.dialect()))
}

/// Whether a query that has no select list yet gives any row.
pub fn has_rows(engine: &dyn Engine, select: Select, relations: &[&Relation]) -> SqlResult<bool> {
    let first = select.list(["1"]).limit(Some(1));
    Ok(!rows(engine, &first, relations)?.is_empty())
}

/// How many rows a query that has no select list yet gives.
pub fn count_rows(engine: &dyn Engine, select: Select, relations: &[&Relation]) -> SqlResult<u64> {
    let sql = select.list(["count(*)"]).to_string();
    number(engine, &seal(&sql, relations, engine.dialect()))
}

/// The single count that a sealed statement gives.
pub fn number(engine: &dyn Engine, sql: &str) -> SqlResult<u64> {
    count_in(&value(engine, sql)?).ok_or_else(|| SqlError::new("the query gave no number"))
}

/// The single value that a sealed statement gives. `None` stands for NULL.
pub fn value(engine: &dyn Engine, sql: &str) -> SqlResult<Option<String>> {
    row(engine, sql)?
        .pop()
        .ok_or_else(|| SqlError::new("the query gave no column"))
}

/// The single row that a sealed statement gives.
pub fn row(engine: &dyn Engine, sql: &str) -> SqlResult<Row> {
    engine
        .query(sql)?
        .pop()
        .ok_or_else(|| SqlError::new("the query gave no row"))
}

/// The count in one cell of a result. `None` if the cell is NULL or holds something else.
pub fn count_in(cell: &Option<String>) -> Option<u64> {
    cell.as_ref()?.parse().ok()
}

/// The relation's columns, as a select list names them.
pub fn column_names(relation: &Relation, dialect: &dyn Dialect) -> Vec<String> {
    relation
        .columns
        .iter()
        .map(|column| dialect.identifier(&column.name))
        .collect()
}

/// The node's table under its own name, as this engine sees it.
pub fn describe_node(engine: &dyn Engine, node: &Node) -> SqlResult<Relation> {
    engine.describe(&Source::Table(engine.search_path().full_name(&node.table)))
}

/// The rows of both as one relation, with the batch's columns.
pub fn union_all(kept: &Relation, batch: &Relation, dialect: &dyn Dialect) -> Relation {
    let rows_of =
        |relation: &Relation| Select::from(&relation.from).list(column_names(batch, dialect));
    Relation {
        from: format!("({} UNION ALL {})", rows_of(kept), rows_of(batch)),
        storage: if batch.storage == Storage::Small {
            kept.storage
        } else {
            batch.storage
        },
        ..batch.clone()
    }
}

pub fn union_of(queries: &[Select]) -> String {
    let queries: Vec<String> = queries.iter().map(|query| format!("({query})")).collect();
    queries.join(" UNION ALL ")
}
