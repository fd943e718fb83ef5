//! Finds the tables that Spark SQL reads. Its parser is on the server and gives no tree, so this
//! goes by tokens.

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::{Dialect, Parser, SearchPath, SyntaxError, TableName};

pub struct SparkParser {
    search_path: SearchPath,
}

impl SparkParser {
    pub fn new() -> Self {
        Self {
            search_path: SearchPath {
                database: "spark_catalog".to_owned(),
                schema: "default".to_owned(),
            },
        }
    }
}

impl Parser for SparkParser {
    fn lexicon(&self) -> Lexicon {
        Spark.lexicon()
    }

    fn search_path(&self) -> &SearchPath {
        &self.search_path
    }

    fn tables_read(&self, queries: &[&str]) -> Vec<Result<Vec<TableName>, SyntaxError>> {
        let tables = |query: &&str| {
            let tokens = self
                .lexicon()
                .code(query)
                .map_err(|error| SyntaxError::new(error.message))?;
            let first = tokens.iter().find(|token| !token.is("("));
            let query_starts = ["select", "from", "with", "values", "table"];
            if !first.is_some_and(|first| first.is_any(&query_starts)) {
                return Err(SyntaxError::new(
                    "a model is one query, such as a SELECT; rowgate writes the table itself",
                ));
            }
            Ok(tables_in_tokens(&tokens))
        };
        queries.iter().map(tables).collect()
    }
}
