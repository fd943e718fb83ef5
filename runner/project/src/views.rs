//! Follows dependencies through the views that users made by hand.

use std::collections::{BTreeSet, HashMap, HashSet};

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::problem::Problems;
use rowgate_constraints::{Parser, TableId, TableName};

use crate::{Graph, Project};

/// The query of each view in the database that rowgate did not build.
pub type HandMadeViews<'a> = HashMap<TableId, &'a str>;

impl Project {
    /// Makes whatever reads one of the views depend on the models that the view reads.
    pub fn follow_views(
        &mut self,
        views: &HandMadeViews,
        parser: &dyn Parser,
    ) -> Result<(), Problems> {
        let mut finder = Finder {
            views,
            parser,
            read_by_view: HashMap::new(),
        };
        for (index, model) in self.nodes.iter().enumerate() {
            self.graph
                .extend_inputs(index, model, |graph, names, schema| {
                    finder.models(graph, names, schema)
                });
        }
        let mut problems = Problems::default();
        self.graph.sort();
        self.graph.report_cycles(&self.nodes, &mut problems);
        problems.or(())
    }
}

struct Finder<'a> {
    views: &'a HandMadeViews<'a>,
    parser: &'a dyn Parser,
    /// The views that have been parsed.
    read_by_view: HashMap<TableId, Vec<TableName>>,
}

impl Finder<'_> {
    /// The models that the names lead to. A bare name is looked up in `schema` first, as a view's own names are.
    fn models(
        &mut self,
        graph: &Graph,
        names: &[TableName],
        schema: Option<&str>,
    ) -> BTreeSet<usize> {
        let mut waiting: Vec<TableId> = names
            .iter()
            .map(|name| self.key(graph, name, schema))
            .collect();
        let (mut models, mut seen) = (BTreeSet::new(), HashSet::new());
        while let Some(key) = waiting.pop() {
            if let Some(model) = graph.builder_of(&key) {
                models.insert(model);
            } else if seen.insert(key.clone()) {
                let read = self.read_by(&key);
                waiting.extend(
                    read.iter()
                        .map(|name| self.key(graph, name, Some(&key.schema))),
                );
            }
        }
        models
    }

    fn key(&self, graph: &Graph, name: &TableName, schema: Option<&str>) -> TableId {
        if let (Some(schema), [table]) = (schema, name.parts.as_slice()) {
            let beside = self.parser.search_path().table_id(schema, table);
            if graph.builder_of(&beside).is_some() || self.views.contains_key(&beside) {
                return beside;
            }
        }
        self.parser.search_path().resolve(name)
    }

    /// Empty for a table.
    fn read_by(&mut self, view: &TableId) -> Vec<TableName> {
        let (Some(query), parser) = (self.views.get(view), self.parser) else {
            return Vec::new();
        };
        let parse = || match parser.tables_read(&[query]).pop() {
            Some(Ok(tables)) => tables,
            // An engine does not always store a view as text that its own parser takes.
            _ => tables_in_tokens(&parser.lexicon().code(query).unwrap_or_default()),
        };
        self.read_by_view
            .entry(view.clone())
            .or_insert_with(parse)
            .clone()
    }
}
