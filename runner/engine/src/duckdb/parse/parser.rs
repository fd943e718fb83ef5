//! The [`Parser`] interface on DuckDB.

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::{Lexicon, Token};
use rowgate_constraints::problem::Problem;
use rowgate_constraints::{Dialect, Parser, SearchPath, SyntaxError, TableName, brackets};

use super::fault::{Fault, MAX_NESTING};
use super::tree::{self, Reads};
use crate::EngineConfig;
use crate::duckdb::open;
use crate::duckdb::session::Session;

/// How many queries DuckDB parses in one statement.
const BATCH_SIZE: usize = 256;

type Tables = Result<Vec<TableName>, Fault>;

pub struct DuckDbParser {
    session: Session,
    search_path: SearchPath,
}

impl DuckDbParser {
    pub fn new(config: &EngineConfig) -> Result<Self, Problem> {
        Ok(Self {
            session: Session::in_memory()?,
            search_path: open::search_path(config),
        })
    }

    fn tables_of_each(&self, queries: &[&str]) -> Vec<Tables> {
        queries
            .chunks(BATCH_SIZE)
            .flat_map(|batch| self.tables_of_batch(batch))
            .collect()
    }

    fn tables_of_batch(&self, queries: &[&str]) -> Vec<Tables> {
        // A query that nests too deep could overflow the parser's stack, so it is not sent.
        let sent: Vec<&str> = queries
            .iter()
            .map(|query| if is_too_deep(query) { "" } else { query })
            .collect();
        match tree::parse(&self.session, &sent) {
            Ok(parsed) => queries
                .iter()
                .zip(parsed)
                .map(|(query, reads)| self.tables(query, reads))
                .collect(),
            Err(error) => {
                let fault = Fault::Syntax(SyntaxError::new(error.into_public().message));
                vec![Err(fault); queries.len()]
            }
        }
    }

    fn tables(&self, query: &str, parsed: Result<Reads, Fault>) -> Tables {
        if is_too_deep(query) {
            return Err(Fault::TooDeep);
        }
        let reads = match parsed {
            Ok(reads) => reads,
            Err(Fault::NotOneSelect) => return tables_of_pivot(query),
            Err(fault) => return Err(fault),
        };
        let mut tables = reads.tables;
        let inner_queries: Vec<&str> = reads.inner_queries.iter().map(String::as_str).collect();
        for inner in self.tables_of_each(&inner_queries) {
            match inner {
                Ok(read) => tables.extend(read),
                Err(Fault::Writes) => return Err(Fault::Writes),
                // The constant may be only a piece of the text that `query(…)` is given.
                Err(_) => {}
            }
        }
        Ok(tables)
    }
}

impl Parser for DuckDbParser {
    fn lexicon(&self) -> Lexicon {
        DuckDb.lexicon()
    }

    fn search_path(&self) -> &SearchPath {
        &self.search_path
    }

    fn tables_read(&self, queries: &[&str]) -> Vec<Result<Vec<TableName>, SyntaxError>> {
        self.tables_of_each(queries)
            .into_iter()
            .map(|tables| tables.map_err(SyntaxError::from))
            .collect()
    }
}

/// A PIVOT that finds its own columns is several statements inside DuckDB, which gives no tree for
/// it. Its tables are found in its tokens.
fn tables_of_pivot(query: &str) -> Tables {
    const QUERY_STARTS: [&str; 6] = ["select", "from", "with", "pivot", "pivot_wider", "unpivot"];
    let tokens = DuckDb.lexicon().code(query).unwrap_or_default();
    let first_word = tokens.iter().find(|token| !token.is("("));
    let is_query = first_word.is_some_and(|word| word.is_any(&QUERY_STARTS));
    let has_pivot = tokens
        .iter()
        .any(|token| token.is_any(&["pivot", "pivot_wider"]));
    if !is_query || !has_pivot {
        return Err(Fault::NotOneSelect);
    }
    if writes(&tokens) {
        return Err(Fault::Writes);
    }
    Ok(tables_in_tokens(&tokens))
}

/// Whether a CTE, or the statement after the CTEs, writes.
fn writes(tokens: &[Token]) -> bool {
    const VERBS: [&str; 6] = ["insert", "update", "delete", "truncate", "merge", "copy"];
    tokens.array_windows().any(|[before, bracket, verb, next]| {
        let starts_cte = before.is_any(&["as", "materialized"]) && bracket.is("(");
        let follows_cte = bracket.is(")") && (next.name().is_some() || next.is("("));
        (starts_cte || follows_cte) && verb.is_any(&VERBS)
    })
}

fn is_too_deep(query: &str) -> bool {
    // Counting bytes spares nearly every query the lexer.
    if query.bytes().filter(|byte| b"([{".contains(byte)).count() <= MAX_NESTING {
        return false;
    }
    let tokens = DuckDb.lexicon().code(query).unwrap_or_default();
    brackets::depths(&tokens).any(|(_, depth)| depth > MAX_NESTING.cast_signed())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tables(query: &str) -> Tables {
        let parser = DuckDbParser {
            session: Session::in_memory().unwrap(),
            search_path: SearchPath {
                database: "memory".to_owned(),
                schema: "main".to_owned(),
            },
        };
        parser.tables_of_each(&[query]).remove(0)
    }

    #[test]
    fn a_cte_hides_a_table_only_after_its_own_definition() {
        let read = tables("WITH a AS (FROM a), b AS (FROM a) FROM b, query('FROM c')").unwrap();
        let names: Vec<&str> = read.iter().map(TableName::table).collect();
        assert_eq!(names, ["a", "c"]);
    }

    #[test]
    fn each_refusal_has_its_fault() {
        let writing = "WITH w AS (DELETE FROM t RETURNING *) FROM w";
        let nested = format!("SELECT {}1{}", "(".repeat(1001), ")".repeat(1001));
        assert!(matches!(tables("SELECT 1 1"), Err(Fault::Syntax(_))));
        assert!(matches!(tables("DROP TABLE t"), Err(Fault::NotOneSelect)));
        assert!(matches!(tables(writing), Err(Fault::Writes)));
        assert!(matches!(
            tables(&format!("FROM query('{writing}')")),
            Err(Fault::Writes)
        ));
        assert!(matches!(tables(&nested), Err(Fault::TooDeep)));
    }
}
