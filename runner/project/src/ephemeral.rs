//! Ephemeral models, which build no table. Each query that reads one gets it as a CTE.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsEvent, depth_first_search};
use rowgate_constraints::problem::{Place, Problem, Result};

use crate::file::Derived;
use crate::graph::cycle_problem;
use crate::template::JinjaRelation;
use crate::{Body, SourceFile};

const MAX_DEPTH: usize = 200;

pub(crate) struct Ephemeral {
    name: String,
    /// The name of its CTE, which is what a `ref` to it gives.
    alias: String,
    file: Arc<SourceFile>,
    query: Range<usize>,
    used: Vec<JinjaRelation>,
}

impl Ephemeral {
    pub fn new(name: &str, relation: &JinjaRelation, body: &Body, used: &[JinjaRelation]) -> Self {
        Self {
            name: name.to_owned(),
            alias: relation.sql.clone(),
            file: Arc::new(body.file.clone()),
            query: body.query.clone(),
            used: used.to_vec(),
        }
    }

    fn place(&self) -> Place {
        self.file.place(self.query.clone())
    }
}

#[derive(Default)]
pub struct Ephemerals {
    /// An edge leads from an ephemeral model to one that it reads.
    graph: DiGraph<Ephemeral, ()>,
    by_alias: HashMap<String, NodeIndex>,
}

impl Ephemerals {
    pub(crate) fn new(models: Vec<Ephemeral>) -> Self {
        let mut all = Self::default();
        for model in models {
            all.by_alias
                .insert(model.alias.clone(), all.graph.add_node(model));
        }
        for reader in all.graph.node_indices() {
            // petgraph follows the newest edge first, and CTEs are to be in the order of the
            // `ref`s.
            for read in all.among(&all.graph[reader].used).into_iter().rev() {
                all.graph.add_edge(reader, read, ());
            }
        }
        all
    }

    fn among(&self, relations: &[JinjaRelation]) -> Vec<NodeIndex> {
        relations
            .iter()
            .filter_map(|relation| self.by_alias.get(&relation.sql).copied())
            .collect()
    }

    /// Puts the ephemeral models among `used` in front of the query as CTEs, and records every node
    /// that it then reads.
    pub fn inline(&self, body: &mut Body, used: &[JinjaRelation]) -> Result<()> {
        let needed = self.needed_by(used)?;
        let all_used = used
            .iter()
            .chain(needed.iter().flat_map(|ephemeral| &ephemeral.used));
        body.named = all_used
            .filter_map(|relation| relation.node.clone())
            .collect();
        if needed.is_empty() {
            return Ok(());
        }
        let own = Arc::new(body.file.clone());
        let mut whole = Derived::default();
        for (index, ephemeral) in needed.iter().enumerate() {
            let joint = if index == 0 { "WITH" } else { "\n)," };
            whole.write(
                &format!("{joint} {} AS (\n", ephemeral.alias),
                &own,
                body.query.clone(),
            );
            whole.copy(&ephemeral.file, ephemeral.query.clone());
        }
        whole.write("\n)\nSELECT * FROM (\n", &own, body.query.clone());
        whole.copy(&own, body.query.clone());
        whole.write("\n) AS __model", &own, body.query.clone());
        body.file = whole.into_file(&own.path);
        body.query = 0..body.file.text.len();
        Ok(())
    }

    /// The ephemeral models that a query needs, each after those that it reads.
    fn needed_by(&self, used: &[JinjaRelation]) -> Result<Vec<&Ephemeral>> {
        let mut needed = Vec::new();
        let mut path = Vec::new();
        depth_first_search(&self.graph, self.among(used), |event| {
            match event {
                DfsEvent::Discover(model, _) if path.len() >= MAX_DEPTH => {
                    let message =
                        format!("ephemeral models nest deeper than the limit of {MAX_DEPTH}");
                    return Err(Problem::new(message)
                        .help("make one of them a view")
                        .at(self.graph[model].place()));
                }
                DfsEvent::Discover(model, _) => path.push(model),
                DfsEvent::BackEdge(_, first) => {
                    let cycle = path
                        .iter()
                        .skip_while(|model| **model != first)
                        .chain([&first]);
                    let names: Vec<&str> = cycle
                        .map(|model| self.graph[*model].name.as_str())
                        .collect();
                    return Err(cycle_problem(&names).at(self.graph[first].place()));
                }
                DfsEvent::Finish(model, _) => {
                    path.pop();
                    needed.push(&self.graph[model]);
                }
                DfsEvent::TreeEdge(..) | DfsEvent::CrossForwardEdge(..) => {}
            }
            Ok(())
        })?;
        Ok(needed)
    }
}
