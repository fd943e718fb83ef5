//! Lets a project's templates and hooks ask the engine.

use std::path::Path;

use rowgate_constraints::Answer;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::Result;
use rowgate_engine::Engine;
use rowgate_project::Database;

pub struct EngineDatabase<'a>(pub &'a dyn Engine);

impl Database for EngineDatabase<'_> {
    fn lexicon(&self) -> Lexicon {
        self.0.dialect().lexicon()
    }

    fn run(&self, sql: &str) -> Result<Answer> {
        Ok(self.0.run_script(sql)?)
    }

    fn copy_to(&self, query: &str, path: &Path, options: &str) -> Result<()> {
        Ok(self.0.copy_to(query, path, options)?)
    }
}
