//! Walks the syntax tree that `json_serialize_sql` gives.

use std::ops::Range;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Dialect, SyntaxError, TableName};
use serde::Deserialize;
use serde_json::Value;

use super::fault::Fault;
use crate::duckdb::session::Session;
use crate::{SqlError, SqlResult};

/// A tree is read by recursion, and the deepest that DuckDB allows needs a large stack.
const STACK_BYTES: usize = 256 << 20;

/// A table or a file where a query reads it.
pub struct Mention {
    pub name: TableName,
    /// The bytes that spell the name.
    pub span: Range<usize>,
    pub has_alias: bool,
}

/// What one query reads.
#[derive(Default)]
pub struct Reads {
    pub tables: Vec<TableName>,
    /// Each span is empty, and at the start of the name or of an alias before it.
    pub mentions: Vec<Mention>,
    /// The constant arguments of `query(…)`.
    pub inner_queries: Vec<String>,
}

/// Parses all the queries in one statement, and gives a result for each.
pub fn parse(session: &Session, queries: &[&str]) -> SqlResult<Vec<Result<Reads, Fault>>> {
    let literals: Vec<String> = queries.iter().map(|query| DuckDb.string(query)).collect();
    let sql = format!(
        "SELECT json_serialize_sql(unnest([{}]), skip_null := true, skip_empty := true)",
        literals.join(", ")
    );
    let trees = session.query(&sql)?;
    let read_trees = || {
        trees
            .iter()
            .map(|row| read_tree(row[0].as_deref().unwrap_or_default()))
            .collect()
    };
    let parsed = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, read_trees).ok()?.join().ok()
    });
    parsed.ok_or_else(|| SqlError::new("cannot read the query's tree"))
}

fn read_tree(json: &str) -> Result<Reads, Fault> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.disable_recursion_limit();
    let tree = Value::deserialize(&mut reader).map_err(|error| {
        Fault::Syntax(SyntaxError::new(format!(
            "cannot read the query's tree: {error}"
        )))
    })?;
    if tree["error"] == true {
        return Err(fault_of(&tree));
    }
    let mut reads = Reads::default();
    reads.walk(&tree, &mut Vec::new())?;
    Ok(reads)
}

fn fault_of(error: &Value) -> Fault {
    let offset = text(&error["position"]).parse().ok();
    let message = text(&error["error_message"]).to_owned();
    if offset.is_none() && message.contains("Only SELECT") {
        return Fault::NotOneSelect;
    }
    Fault::Syntax(SyntaxError { message, offset })
}

/// A field's text. The tree leaves out empty fields.
fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

/// A field's items. The tree leaves out empty lists.
fn items(field: &Value) -> &[Value] {
    field.as_array().map_or(&[], Vec::as_slice)
}

fn is_cte(name: &TableName, ctes: &[&str]) -> bool {
    name.parts.len() <= 1
        && ctes
            .iter()
            .any(|cte| cte.eq_ignore_ascii_case(name.table()))
}

impl Reads {
    /// `ctes` names the CTEs in scope. A CTE is in scope only after its own definition, unless it
    /// is recursive.
    fn walk<'a>(&mut self, node: &'a Value, ctes: &mut Vec<&'a str>) -> Result<(), Fault> {
        let Some(fields) = node.as_object() else {
            return items(node)
                .iter()
                .try_for_each(|item| self.walk(item, ctes));
        };
        let outer_ctes = ctes.len();
        for entry in items(&node["cte_map"]["map"]) {
            self.walk(&entry["value"], ctes)?;
            ctes.extend(entry["key"].as_str());
        }
        match text(&node["type"]) {
            "RECURSIVE_CTE_NODE" => ctes.extend(node["cte_name"].as_str()),
            "BASE_TABLE" => self.add_table(node, ctes),
            "TABLE_FUNCTION" => self.add_call(&node["function"], ctes),
            "INSERT_QUERY_NODE" | "UPDATE_QUERY_NODE" | "DELETE_QUERY_NODE"
            | "MERGE_QUERY_NODE" | "COPY_QUERY_NODE" => return Err(Fault::Writes),
            _ => {}
        }
        for (name, child) in fields {
            if name != "cte_map" {
                self.walk(child, ctes)?;
            }
        }
        ctes.truncate(outer_ctes);
        Ok(())
    }

    fn add_table(&mut self, node: &Value, ctes: &[&str]) {
        let parts = ["catalog_name", "schema_name", "table_name"]
            .into_iter()
            .map(|field| text(&node[field]).to_owned())
            .filter(|part| !part.is_empty())
            .collect();
        let name = TableName { parts };
        if is_cte(&name, ctes) {
            return;
        }
        if let Ok(start) = usize::deserialize(&node["query_location"]) {
            self.mentions.push(Mention {
                name: name.clone(),
                span: start..start,
                has_alias: node["alias"].is_string(),
            });
        }
        self.tables.push(name);
    }

    /// Notes what `query_table(…)` and `query(…)` are given as constants.
    fn add_call(&mut self, call: &Value, ctes: &[&str]) {
        let first = &call["arguments"][0]["expression"];
        // The argument may be a list or a concatenation, which is a call in the tree.
        let operands = items(&first["arguments"])
            .iter()
            .map(|argument| &argument["expression"]);
        let constants = std::iter::once(first)
            .chain(operands)
            .filter_map(|constant| constant["literal"]["text"].as_str());
        match text(&call["function_name"]).to_lowercase().as_str() {
            "query_table" => {
                let names = constants.filter_map(|constant| TableName::parse(constant).ok());
                self.tables.extend(names.filter(|name| !is_cte(name, ctes)));
            }
            "query" => self.inner_queries.extend(constants.map(str::to_owned)),
            _ => {}
        }
    }
}
