//! Follows dependencies through the views that users made by hand.

use std::collections::{BTreeSet, HashMap};

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::problem::Problems;
use rowgate_constraints::{Parser, TableId, TableName};

use crate::graph::reachable;
use crate::{Graph, Project};

/// The query of each view in the database that rowgate did not build.
pub type HandMadeViews<'a> = HashMap<TableId, &'a str>;

impl Project {
    /// Makes whatever reads one of the views depend on the nodes that the view reads.
    pub fn follow_views(
        &mut self,
        views: &HandMadeViews,
        parser: &dyn Parser,
    ) -> Result<(), Problems> {
        let mut resolver = ViewResolver {
            views,
            parser,
            read_by_view: HashMap::new(),
        };
        for (index, node) in self.nodes.iter().enumerate() {
            self.graph
                .extend_inputs(index, node, |graph, names, schema| {
                    resolver.nodes(graph, names, schema)
                });
        }
        self.refuse_self_readers();
        let mut problems = Problems::default();
        self.graph.sort();
        self.graph.report_cycles(&self.nodes, &mut problems);
        problems.or(())
    }
}

struct ViewResolver<'a> {
    views: &'a HandMadeViews<'a>,
    parser: &'a dyn Parser,
    /// The views that have been parsed.
    read_by_view: HashMap<TableId, Vec<TableName>>,
}

impl ViewResolver<'_> {
    /// The nodes that the names lead to. A bare name is looked up in `schema` first, as a view's
    /// own names are.
    fn nodes(
        &mut self,
        graph: &Graph,
        names: &[TableName],
        schema: Option<&str>,
    ) -> BTreeSet<usize> {
        let starts: Vec<TableId> = names
            .iter()
            .map(|name| self.resolve(graph, name, schema))
            .collect();
        let tables = reachable(starts, |table| {
            // What a node reads is already in the graph.
            if graph.builder_of(table).is_some() {
                return Vec::new();
            }
            let read = self.read_by(table);
            read.iter()
                .map(|name| self.resolve(graph, name, Some(&table.schema)))
                .collect()
        });
        tables
            .iter()
            .filter_map(|table| graph.builder_of(table))
            .collect()
    }

    fn resolve(&self, graph: &Graph, name: &TableName, schema: Option<&str>) -> TableId {
        if let (Some(schema), [table]) = (schema, name.parts.as_slice()) {
            let beside = self.parser.search_path().table_id(schema, table);
            if graph.builder_of(&beside).is_some() || self.views.contains_key(&beside) {
                return beside;
            }
        }
        self.parser.search_path().resolve(name)
    }

    /// The tables that a hand-made view reads. Empty for any other relation.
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
