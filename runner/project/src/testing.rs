//! Small projects for unit tests, read from text.

use std::sync::Arc;

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::Problems;
use rowgate_constraints::{Parser, SearchPath, SyntaxError, TableName};

use crate::loader::{DiscoveredNode, Loader};
use crate::node_config::NodeConfig;
use crate::template::{Globals, Library, Templates};
use crate::{Config, Graph, Macros, Project, SourceFile};

/// Finds tables from tokens alone, so that no engine is needed.
struct TokenParser(SearchPath);

impl Parser for TokenParser {
    fn lexicon(&self) -> Lexicon {
        Lexicon::default()
    }

    fn search_path(&self) -> &SearchPath {
        &self.0
    }

    fn tables_read(&self, queries: &[&str]) -> Vec<Result<Vec<TableName>, SyntaxError>> {
        queries
            .iter()
            .map(|query| Ok(tables_in_tokens(&self.lexicon().code(query).unwrap())))
            .collect()
    }
}

/// A project of these models, each a name and its SQL, and the messages of its problems.
pub fn project(models: &[(&str, &str)]) -> (Project, Vec<String>) {
    let parser = TokenParser(SearchPath {
        database: "warehouse".to_owned(),
        schema: "main".to_owned(),
    });
    let config = Config::default();
    let macros = Macros::default();
    let templates = Arc::new(Templates::new(
        Library::default(),
        Globals::of(&config, &parser.0),
    ));
    let loader = Loader {
        config: &config,
        parser: &parser,
        macros: &macros,
        templates: &templates,
        default_kind: None,
    };
    let mut discovered = Vec::new();
    for &(name, sql) in models {
        let path = format!("models/{name}.sql");
        let file = SourceFile::new(path.clone(), sql.to_owned());
        let mut model =
            DiscoveredNode::new(name.to_owned(), path.into(), file, NodeConfig::default());
        loader
            .name_table(&mut model, None, None, name.to_owned())
            .unwrap();
        discovered.push(model);
    }
    let mut problems = Problems::default();
    let loaded = loader.load(&discovered, &Arc::default(), &mut problems);
    let graph = Graph::new(&loaded.nodes, &macros, &parser, &mut problems);
    let messages = problems
        .0
        .into_iter()
        .map(|problem| problem.message)
        .collect();
    (
        Project::new(loaded.nodes, macros, graph, loaded.findings),
        messages,
    )
}
