//! Plans the SQL that a run would use for some nodes, without reading any rows.

use std::collections::BTreeSet;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Relation, Select};
use rowgate_engine::Engine;
use rowgate_project::window::{END_MARK, START_MARK};
use rowgate_project::{Node, Project};

use crate::database::EngineDatabase;
use crate::judge::{Judge, Scope};
use crate::past::Past;
use crate::{Catalog, FailureOutput, hooks};

pub struct NodePlan<'a> {
    pub node: &'a Node,
    /// The query that its rows are staged from.
    pub query: String,
    /// The text of each of its checks.
    pub rules: Vec<String>,
    /// The one query that judges them all. `None` if there are none.
    pub checks_query: Option<String>,
}

/// The plans of the `chosen` nodes. `needed` holds them and all that is upstream.
///
/// A plan depends on the columns' types, so each needed node is staged as an empty table. The
/// engine must be that of a dry run, which undoes this.
pub fn plans<'a>(
    project: &'a Project,
    chosen: &BTreeSet<usize>,
    needed: &BTreeSet<usize>,
    catalog: &Catalog,
    engine: &dyn Engine,
) -> Result<Vec<NodePlan<'a>>> {
    let mut plans = Vec::new();
    for index in project
        .graph
        .order
        .iter()
        .filter(|index| needed.contains(index))
    {
        let node = &project.nodes[*index];
        let plan = plan(node, chosen.contains(index), catalog, engine)
            .map_err(|problem| problem.revealed(&node.privacy(engine.dialect().lexicon())))?;
        plans.extend(plan);
    }
    Ok(plans)
}

fn plan<'a>(
    node: &'a Node,
    is_chosen: bool,
    catalog: &Catalog,
    engine: &dyn Engine,
) -> Result<Option<NodePlan<'a>>> {
    let table = engine.search_path().full_name(&node.table);
    let mut draft = engine.draft(&table, catalog.get(&node.id(engine.search_path())))?;
    hooks::run_in_draft(&node.hooks.before_write, false, engine, draft.as_mut())?;
    let body = node.compile(false, &EngineDatabase(engine))?;
    let query = body
        .query()
        .replace(START_MARK, "NULL")
        .replace(END_MARK, "NULL");
    let no_rows = Select::from(format!("({query}\n) AS __model")).limit(Some(0));
    let staged = draft
        .replace(&no_rows.to_string(), false)
        .map_err(|error| Problem::from(error).at(body.place(None)))?;
    if !is_chosen {
        return Ok(None);
    }
    let mut checks_query = None;
    if !body.checks.is_empty() {
        let relation = Relation {
            name: node.table.to_string(),
            ..engine.describe(&Source::Table(staged.table))?
        };
        let judge = Judge::of_node(engine, node, &body.checks, &FailureOutput::NotOffered);
        checks_query = Some(judge.sql(Scope::whole(&relation, Past::FIRST_RUN))?);
    }
    Ok(Some(NodePlan {
        node,
        query: body.query().to_owned(),
        rules: body
            .checks
            .iter()
            .map(|check| check.rule.text.clone())
            .collect(),
        checks_query,
    }))
}
