//! Finds the tables that a query reads in DuckDB's own parse of it.

use std::ops::Range;
use std::sync::Arc;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::{Lexicon, Token};
use rowgate_constraints::{Dialect, TableName};
use rowgate_extension::Database;
use serde::Deserialize;
use serde_json::Value;

use super::session::Session;
use crate::engine::{ErrorKind, Parser, SqlError, SqlResult, tables_in_tokens, tokens};
use crate::problem::{Problem, Result};
use crate::project::{Config, Home};

/// DuckDB's own limit on nesting is 1,000 expressions, and the tree of such a query is read by recursion.
const STACK_BYTES: usize = 256 << 20;
const MAX_NESTING: usize = 1000;
const WRITES: &str = "a model only reads; this one writes where no check guards it";

pub struct DuckParser {
    session: Session,
    home: Home,
}

impl DuckParser {
    pub fn new(config: &Config) -> Result<Self> {
        let database = Database::open(":memory:", &[("threads".to_owned(), "1".to_owned())]).map_err(Problem::new)?;
        Ok(Self { session: Session::new(Arc::new(database))?, home: super::home(config) })
    }

    fn tables(&self, query: &str, found: Found) -> SqlResult<Vec<TableName>> {
        let Found { mut tables, inner_queries, error, .. } = found;
        if let Some(error) = error {
            if error.offset.is_some() || !error.text.mentions("Only SELECT") {
                return Err(error);
            }
            // A PIVOT that finds its own columns is several statements inside, and has no tree.
            let tokens = self.lexicon().code(query).unwrap_or_default();
            let starts = |words: &[&str]| {
                tokens.iter().find(|token| !token.is("(")).is_some_and(|first| words.iter().any(|word| first.is(word)))
            };
            if starts(&["select", "from", "with", "pivot", "pivot_wider", "unpivot"])
                && tokens.iter().any(|token| token.is("pivot") || token.is("pivot_wider"))
            {
                return if writes(&tokens) {
                    Err(SqlError::of_kind(ErrorKind::Writes, WRITES))
                } else {
                    Ok(tables_in_tokens(&tokens))
                };
            }
            return Err(SqlError::new("a model is one query, such as a SELECT; rowgate writes the table itself"));
        }
        for inner in self.tables_read(&inner_queries.iter().map(String::as_str).collect::<Vec<_>>()) {
            match inner {
                Ok(read) => tables.extend(read),
                Err(error) if error.kind == ErrorKind::Writes => return Err(error),
                // It may be only a piece of the text that `query` is given.
                Err(_) => {}
            }
        }
        Ok(tables)
    }
}

impl Parser for DuckParser {
    fn lexicon(&self) -> Lexicon {
        DuckDb.lexicon()
    }

    fn home(&self) -> &Home {
        &self.home
    }

    fn tables_read(&self, queries: &[&str]) -> Vec<SqlResult<Vec<TableName>>> {
        let each = |queries: &[&str]| -> Vec<_> {
            let shallow: Vec<&str> = queries.iter().map(|query| if is_too_deep(query) { "" } else { query }).collect();
            match parse(&self.session, &shallow) {
                Ok(found) => queries
                    .iter()
                    .zip(found)
                    .map(|(query, found)| match is_too_deep(query) {
                        true => Err(SqlError::new(format!("this query nests deeper than the limit of {MAX_NESTING}"))),
                        false => self.tables(query, found),
                    })
                    .collect(),
                Err(error) => vec![Err(error); queries.len()],
            }
        };
        queries.chunks(256).flat_map(each).collect()
    }
}

fn parse(session: &Session, queries: &[&str]) -> SqlResult<Vec<Found>> {
    let texts: Vec<String> = queries.iter().map(|query| DuckDb.string(query)).collect();
    let sql =
        format!("SELECT json_serialize_sql(unnest([{}]), skip_null := true, skip_empty := true)", texts.join(", "));
    let trees = session.query(&sql)?;
    let read = || trees.iter().map(|row| Found::in_json(row[0].as_deref().unwrap_or_default())).collect();
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read).ok()?.join().ok()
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
    if found.error.is_some() {
        // A PIVOT that finds its own columns has no tree.
        let mention = |(name, span): (TableName, Range<usize>)| {
            let next = tokens.iter().find(|token| token.span.start >= span.end);
            Mention { name, span, has_alias: next.is_some_and(tokens::starts_alias) }
        };
        return Ok(tokens::mentions(tokens).into_iter().map(mention).collect());
    }
    let with_name_span = |mut mention: Mention| {
        let spelt = match &tokens[tokens.partition_point(|token| token.span.start < mention.span.start)..] {
            [_alias, colon, rest @ ..] if colon.is(":") => rest,
            spelt => spelt,
        };
        mention.span = spelt.first()?.span.start..spelt.get(2 * mention.name.parts.len() - 2)?.span.end;
        Some(mention)
    };
    let mut mentions: Vec<Mention> = found.mentions.into_iter().filter_map(with_name_span).collect();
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
            && is_any(verb, &["insert", "update", "delete", "truncate", "merge", "copy"])
    })
}

fn is_too_deep(query: &str) -> bool {
    if query.bytes().filter(|byte| b"([{".contains(byte)).count() <= MAX_NESTING {
        return false;
    }
    let mut depth = 0_usize;
    DuckDb.lexicon().code(query).unwrap_or_default().iter().any(|token| {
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
    error: Option<SqlError>,
}

impl Found {
    fn in_json(json: &str) -> Self {
        let mut reader = serde_json::Deserializer::from_str(json);
        reader.disable_recursion_limit();
        let mut found = Self::default();
        match Value::deserialize(&mut reader) {
            Err(error) => found.error = Some(SqlError::new(format!("cannot read the query's tree: {error}"))),
            Ok(tree) if tree["error"] == true => {
                let offset = tree["position"].as_str().and_then(|position| position.parse().ok());
                found.error = Some(SqlError {
                    offset,
                    ..SqlError::of_kind(ErrorKind::Syntax, tree["error_message"].as_str().unwrap_or_default())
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
            return node.as_array().into_iter().flatten().for_each(|item| self.walk(item, expressions));
        };
        let outer = expressions.len();
        for entry in node["cte_map"]["map"].as_array().into_iter().flatten() {
            self.walk(&entry["value"], expressions);
            expressions.extend(entry["key"].as_str());
        }
        match node["type"].as_str().unwrap_or_default() {
            "RECURSIVE_CTE_NODE" => expressions.extend(node["cte_name"].as_str()),
            "BASE_TABLE" => {
                let parts =
                    ["catalog_name", "schema_name", "table_name"].into_iter().filter_map(|part| node[part].as_str());
                let name = TableName { parts: parts.filter(|part| !part.is_empty()).map(str::to_owned).collect() };
                if self.add(name.clone(), expressions)
                    && let Some(start) = node["query_location"].as_u64().and_then(|start| usize::try_from(start).ok())
                {
                    self.mentions.push(Mention { name, span: start..start, has_alias: node["alias"].is_string() });
                }
            }
            "TABLE_FUNCTION" => self.read_call(&node["function"], expressions),
            "INSERT_QUERY_NODE" | "UPDATE_QUERY_NODE" | "DELETE_QUERY_NODE" | "MERGE_QUERY_NODE"
            | "COPY_QUERY_NODE" => {
                self.error = Some(SqlError::of_kind(ErrorKind::Writes, WRITES));
            }
            _ => {}
        }
        fields.iter().filter(|(name, _)| *name != "cte_map").for_each(|(_, child)| self.walk(child, expressions));
        expressions.truncate(outer);
    }

    /// Says whether the name is a table's, and not a common table expression's.
    fn add(&mut self, name: TableName, expressions: &[&str]) -> bool {
        let is_table =
            name.parts.len() > 1 || !expressions.iter().any(|expression| expression.eq_ignore_ascii_case(name.table()));
        self.tables.extend(is_table.then_some(name));
        is_table
    }

    fn read_call(&mut self, call: &Value, expressions: &[&str]) {
        let first = &call["arguments"][0]["expression"];
        let listed = first["arguments"].as_array().into_iter().flatten().map(|argument| &argument["expression"]);
        let texts = std::iter::once(first).chain(listed).filter_map(|constant| constant["literal"]["text"].as_str());
        match call["function_name"].as_str().unwrap_or_default().to_lowercase().as_str() {
            "query_table" => {
                texts.filter_map(|text| TableName::parse(text).ok()).for_each(|name| _ = self.add(name, expressions))
            }
            "query" => self.inner_queries.extend(texts.map(str::to_owned)),
            _ => {}
        }
    }
}
