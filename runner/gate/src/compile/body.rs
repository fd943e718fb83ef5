//! Lets a node ask the engine while it is compiled.

use std::borrow::Cow;

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::Result;
use rowgate_engine::{Engine, Row};
use rowgate_project::{Body, Database, Node};

pub fn compile_body<'a>(
    node: &'a Node,
    is_incremental: bool,
    engine: &dyn Engine,
) -> Result<Cow<'a, Body>> {
    node.compile(is_incremental, &Reader(engine))
}

struct Reader<'a>(&'a dyn Engine);

impl Database for Reader<'_> {
    fn lexicon(&self) -> Lexicon {
        self.0.dialect().lexicon()
    }

    fn query(&self, sql: &str) -> Result<Vec<Row>> {
        Ok(self.0.query(sql)?)
    }
}
