//! Finds the tables that a query reads in DuckDB's own parse of it.

use std::ops::Range;
use std::sync::Arc;

use rowgate_constraints::analysis::{self, tables_in_tokens};
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::{Lexicon, Token};
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Dialect, Parser, SearchPath, SyntaxError, TableName};
use rowgate_extension::Database;
use serde::Deserialize;
use serde_json::Value;

use super::session::Session;
use crate::{EngineConfig, SqlError, SqlResult};

/// DuckDB's own limit on nesting is 1,000 expressions, and the tree of such a query is read by recursion.
const STACK_BYTES: usize = 256 << 20;
const MAX_NESTING: usize = 1000;
const WRITES: &str = "a model only reads; this one writes where no check guards it";

pub struct DuckDbParser {
    session: Session,
    search_path: SearchPath,
}

impl DuckDbParser {
    pub fn new(config: &EngineConfig) -> Result<Self> {
        let database = Database::open(":memory:", &[("threads".to_owned(), "1".to_owned())])
            .map_err(Problem::new)?;
        Ok(Self {
            session: Session::new(Arc::new(database), Arc::default())?,
            search_path: super::search_path(config),
        })
    }

    fn tables(&self, query: &str, found: Found) -> Tables {
        match found.fault {
            Some(Fault::Writes) => return Err(SyntaxError::new(WRITES)),
            Some(Fault::Syntax(error)) => return Err(error),
            Some(Fault::NotOneSelect) => return tables_of_pivot(query),
            None => {}
        }
        let mut tables = found.tables;
        for inner in self.tables_read(
            &found
                .inner_queries
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>(),
        ) {
            match inner {
                Ok(read) => tables.extend(read),
                Err(error) if error.message == WRITES => return Err(error),
                // It may be only a piece of the text that `query` is given.
                Err(_) => {}
            }
        }
        Ok(tables)
    }
}

type Tables = std::result::Result<Vec<TableName>, SyntaxError>;

/// A PIVOT that finds its own columns is several statements inside, so DuckDB gives no tree for it.
fn tables_of_pivot(query: &str) -> Tables {
    let tokens = DuckDb.lexicon().code(query).unwrap_or_default();
    let first_word = tokens.iter().find(|token| !token.is("("));
    let is_query = first_word.is_some_and(|word| {
        word.is_any(&["select", "from", "with", "pivot", "pivot_wider", "unpivot"])
    });
    if !is_query
        || !tokens
            .iter()
            .any(|token| token.is_any(&["pivot", "pivot_wider"]))
    {
        return Err(SyntaxError::new(
            "a model is one query, such as a SELECT; rowgate writes the table itself",
        ));
    }
    if writes(&tokens) {
        return Err(SyntaxError::new(WRITES));
    }
    Ok(tables_in_tokens(&tokens))
}

impl Parser for DuckDbParser {
    fn lexicon(&self) -> Lexicon {
        DuckDb.lexicon()
    }

    fn search_path(&self) -> &SearchPath {
        &self.search_path
    }

    fn tables_read(&self, queries: &[&str]) -> Vec<Tables> {
        let each = |queries: &[&str]| -> Vec<_> {
            let shallow: Vec<&str> = queries
                .iter()
                .map(|query| if is_too_deep(query) { "" } else { query })
                .collect();
            match parse(&self.session, &shallow) {
                Ok(found) => queries
                    .iter()
                    .zip(found)
                    .map(|(query, found)| match is_too_deep(query) {
                        true => Err(SyntaxError::new(format!(
                            "this query nests deeper than the limit of {MAX_NESTING}"
                        ))),
                        false => self.tables(query, found),
                    })
                    .collect(),
                Err(error) => {
                    vec![Err(SyntaxError::new(error.into_public().message)); queries.len()]
                }
            }
        };
        queries.chunks(256).flat_map(each).collect()
    }
}

fn parse(session: &Session, queries: &[&str]) -> SqlResult<Vec<Found>> {
    let texts: Vec<String> = queries.iter().map(|query| DuckDb.string(query)).collect();
    let sql = format!(
        "SELECT json_serialize_sql(unnest([{}]), skip_null := true, skip_empty := true)",
        texts.join(", ")
    );
    let trees = session.query(&sql)?;
    let read = || {
        trees
            .iter()
            .map(|row| Found::in_json(row[0].as_deref().unwrap_or_default()))
            .collect()
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, read)
            .ok()?
            .join()
            .ok()
    })
    .ok_or_else(|| SqlError::new("cannot read the query's tree"))
}

/// A table or a file where a query reads it.
pub struct Mention {
    pub name: TableName,
    /// The bytes that spell the name.
    pub span: Range<usize>,
    pub has_alias: bool,
}

/// What the query, whose tokens these are, reads by name.
pub fn mentions(session: &Session, query: &str, tokens: &[Token]) -> SqlResult<Vec<Mention>> {
    let found = parse(session, &[query])?.pop().unwrap_or_default();
    if found.fault.is_some() {
        // A PIVOT that finds its own columns has no tree.
        let mention = |(name, span): (TableName, Range<usize>)| {
            let next = tokens.iter().find(|token| token.span.start >= span.end);
            Mention {
                name,
                span,
                has_alias: next.is_some_and(analysis::starts_alias),
            }
        };
        return Ok(analysis::mentions(tokens)
            .into_iter()
            .map(mention)
            .collect());
    }
    let with_name_span = |mut mention: Mention| {
        let spelt = match &tokens
            [tokens.partition_point(|token| token.span.start < mention.span.start)..]
        {
            [_alias, colon, rest @ ..] if colon.is(":") => rest,
            spelt => spelt,
        };
        mention.span =
            spelt.first()?.span.start..spelt.get(2 * mention.name.parts.len() - 2)?.span.end;
        Some(mention)
    };
    let mut mentions: Vec<Mention> = found
        .mentions
        .into_iter()
        .filter_map(with_name_span)
        .collect();
    // The tree may hold a part of the query twice.
    mentions.sort_by_key(|mention| mention.span.start);
    mentions.dedup_by_key(|mention| mention.span.start);
    Ok(mentions)
}

/// Whether a common table expression, or what follows some, is a statement that writes.
fn writes(tokens: &[Token]) -> bool {
    let is_any = |token: &Token, words: &[&str]| words.iter().any(|word| token.is(word));
    tokens.array_windows().any(|[before, bracket, verb, next]| {
        let starts_expression = is_any(before, &["as", "materialized"]) && bracket.is("(");
        let follows_expression = bracket.is(")") && (next.name().is_some() || next.is("("));
        (starts_expression || follows_expression)
            && is_any(
                verb,
                &["insert", "update", "delete", "truncate", "merge", "copy"],
            )
    })
}

fn is_too_deep(query: &str) -> bool {
    if query.bytes().filter(|byte| b"([{".contains(byte)).count() <= MAX_NESTING {
        return false;
    }
    let mut depth = 0_usize;
    DuckDb
        .lexicon()
        .code(query)
        .unwrap_or_default()
        .iter()
        .any(|token| {
            match token.text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth > MAX_NESTING
        })
}

#[derive(Default)]
struct Found {
    tables: Vec<TableName>,
    /// Each span is empty, and at the start of the name or of an alias before it.
    mentions: Vec<Mention>,
    /// The constant arguments of `query(…)`.
    inner_queries: Vec<String>,
    fault: Option<Fault>,
}

enum Fault {
    Syntax(SyntaxError),
    NotOneSelect,
    Writes,
}

impl Found {
    fn in_json(json: &str) -> Self {
        let mut reader = serde_json::Deserializer::from_str(json);
        reader.disable_recursion_limit();
        let mut found = Self::default();
        match Value::deserialize(&mut reader) {
            Err(error) => {
                found.fault = Some(Fault::Syntax(SyntaxError::new(format!(
                    "cannot read the query's tree: {error}"
                ))));
            }
            Ok(tree) if tree["error"] == true => {
                let offset = tree["position"]
                    .as_str()
                    .and_then(|position| position.parse().ok());
                let message = tree["error_message"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned();
                found.fault = Some(if offset.is_none() && message.contains("Only SELECT") {
                    Fault::NotOneSelect
                } else {
                    Fault::Syntax(SyntaxError { message, offset })
                });
            }
            Ok(tree) => found.walk(&tree, &mut Vec::new()),
        }
        found
    }

    /// `expressions` are the common table expressions in scope. Each is so only after its own definition, unless it is
    /// recursive.
    fn walk<'a>(&mut self, node: &'a Value, expressions: &mut Vec<&'a str>) {
        let Some(fields) = node.as_object() else {
            return node
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|item| self.walk(item, expressions));
        };
        let outer = expressions.len();
        for entry in node["cte_map"]["map"].as_array().into_iter().flatten() {
            self.walk(&entry["value"], expressions);
            expressions.extend(entry["key"].as_str());
        }
        match node["type"].as_str().unwrap_or_default() {
            "RECURSIVE_CTE_NODE" => expressions.extend(node["cte_name"].as_str()),
            "BASE_TABLE" => {
                let parts = ["catalog_name", "schema_name", "table_name"]
                    .into_iter()
                    .filter_map(|part| node[part].as_str());
                let name = TableName {
                    parts: parts
                        .filter(|part| !part.is_empty())
                        .map(str::to_owned)
                        .collect(),
                };
                if self.add(name.clone(), expressions)
                    && let Some(start) = node["query_location"]
                        .as_u64()
                        .and_then(|start| usize::try_from(start).ok())
                {
                    self.mentions.push(Mention {
                        name,
                        span: start..start,
                        has_alias: node["alias"].is_string(),
                    });
                }
            }
            "TABLE_FUNCTION" => self.read_call(&node["function"], expressions),
            "INSERT_QUERY_NODE" | "UPDATE_QUERY_NODE" | "DELETE_QUERY_NODE"
            | "MERGE_QUERY_NODE" | "COPY_QUERY_NODE" => {
                self.fault = Some(Fault::Writes);
            }
            _ => {}
        }
        fields
            .iter()
            .filter(|(name, _)| *name != "cte_map")
            .for_each(|(_, child)| self.walk(child, expressions));
        expressions.truncate(outer);
    }

    /// Says whether the name is a table's, and not a common table expression's.
    fn add(&mut self, name: TableName, expressions: &[&str]) -> bool {
        let is_table = name.parts.len() > 1
            || !expressions
                .iter()
                .any(|expression| expression.eq_ignore_ascii_case(name.table()));
        self.tables.extend(is_table.then_some(name));
        is_table
    }

    fn read_call(&mut self, call: &Value, expressions: &[&str]) {
        let first = &call["arguments"][0]["expression"];
        let listed = first["arguments"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|argument| &argument["expression"]);
        let texts = std::iter::once(first)
            .chain(listed)
            .filter_map(|constant| constant["literal"]["text"].as_str());
        match call["function_name"]
            .as_str()
            .unwrap_or_default()
            .to_lowercase()
            .as_str()
        {
            "query_table" => texts
                .filter_map(|text| TableName::parse(text).ok())
                .for_each(|name| _ = self.add(name, expressions)),
            "query" => self.inner_queries.extend(texts.map(str::to_owned)),
            _ => {}
        }
    }
}
