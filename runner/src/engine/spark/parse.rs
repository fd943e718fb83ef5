//! Finds the tables that Spark SQL reads. Its parser is on the server and gives no tree, so this goes by tokens.

use rowgate_constraints::dialect::Spark;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::{Dialect, TableName};

use crate::engine::{Parser, SqlError, SqlResult, tables_in_tokens};
use crate::project::Home;

pub struct SparkParser {
    home: Home,
}

impl SparkParser {
    pub fn new() -> Self {
        Self { home: Home { database: "spark_catalog".to_owned(), schema: "default".to_owned() } }
    }
}

impl Parser for SparkParser {
    fn lexicon(&self) -> Lexicon {
        Spark.lexicon()
    }

    fn home(&self) -> &Home {
        &self.home
    }

    fn tables_read(&self, queries: &[&str]) -> Vec<SqlResult<Vec<TableName>>> {
        let tables = |query: &&str| {
            let tokens = self.lexicon().code(query).map_err(|error| SqlError::new(error.message))?;
            let first = tokens.iter().find(|token| !token.is("("));
            if !first
                .is_some_and(|first| ["select", "from", "with", "values", "table"].iter().any(|word| first.is(word)))
            {
                return Err(SqlError::new("a model is one query, such as a SELECT; rowgate writes the table itself"));
            }
            Ok(tables_in_tokens(&tokens))
        };
        queries.iter().map(tables).collect()
    }
}
