//! Ephemeral models, which build no table. Each query that reads one gets it as a CTE.

use std::collections::HashMap;
use std::sync::Arc;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsEvent, depth_first_search};
use rowgate_constraints::problem::{Place, Problem, Result};

use crate::file::Derived;
use crate::graph::cycle_problem;
use crate::late_template::LateTemplate;
use crate::template::{JinjaRelation, RelationKind};
use crate::{Body, Compile, Database};

const MAX_DEPTH: usize = 200;

#[derive(Debug)]
pub(crate) struct Ephemeral {
    pub name: String,
    /// Its SQL is the name of its CTE.
    pub relation: JinjaRelation,
    pub body: Body,
    /// Set if its body is provisional.
    pub template: Option<Arc<LateTemplate>>,
    pub used: Vec<JinjaRelation>,
}

impl Ephemeral {
    fn place(&self) -> Place {
        self.body.place(None)
    }
}

/// Gives a provisional body its final query, with the CTEs that it needs.
#[derive(Debug)]
pub struct LateBody {
    pub template: Arc<LateTemplate>,
    pub ephemerals: Arc<Ephemerals>,
}

impl Compile for LateBody {
    fn compile(&self, parsed: Body, is_incremental: bool, database: &dyn Database) -> Result<Body> {
        if !parsed.is_provisional {
            return Ok(parsed);
        }
        let mut body = Body {
            checks: parsed.checks,
            ..self.template.body(is_incremental, database)?
        };
        self.ephemerals
            .inline(&mut body, &self.template.used, Some(database))?;
        Ok(body)
    }
}

#[derive(Debug, Default)]
pub struct Ephemerals {
    /// An edge leads from an ephemeral model to one that it reads.
    graph: DiGraph<Ephemeral, ()>,
    /// By the `id` of its relation.
    by_id: HashMap<String, NodeIndex>,
}

impl Ephemerals {
    pub(crate) fn new(models: Vec<Ephemeral>) -> Self {
        let mut all = Self::default();
        for model in models {
            all.by_id
                .insert(model.relation.id.clone(), all.graph.add_node(model));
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
            .filter(|relation| relation.kind == RelationKind::Ephemeral)
            .filter_map(|relation| self.by_id.get(&relation.id).copied())
            .collect()
    }

    /// Puts the ephemeral models among `used` in front of the query as CTEs, and records every node
    /// that it then reads. If that takes the database and there is none, the body becomes
    /// provisional.
    pub fn inline(
        &self,
        body: &mut Body,
        used: &[JinjaRelation],
        database: Option<&dyn Database>,
    ) -> Result<()> {
        let needed = self.needed_by(used)?;
        body.is_provisional |=
            database.is_none() && needed.iter().any(|model| model.template.is_some());
        for relation in used
            .iter()
            .chain(needed.iter().flat_map(|model| &model.used))
        {
            body.named.extend(relation.node.clone());
            // A source may be a seed's table, and a provisional text may not show it.
            if let (RelationKind::Table(table), true) = (&relation.kind, body.is_provisional) {
                body.named.push(table.clone());
            }
        }
        if needed.is_empty() || body.is_provisional {
            return Ok(());
        }
        let own = Arc::new(body.file.clone());
        let mut whole = Derived::default();
        for (index, model) in needed.iter().enumerate() {
            let cte = match model.template.as_ref().zip(database) {
                Some((template, database)) => template.body(false, database)?,
                None => model.body.clone(),
            };
            let joint = if index == 0 { "WITH" } else { "\n)," };
            let head = format!("{joint} {} AS (\n", model.relation.sql);
            whole.write(&head, &own, body.query.clone());
            whole.copy(&Arc::new(cte.file), cte.query);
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
