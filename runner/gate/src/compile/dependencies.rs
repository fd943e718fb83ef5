//! Completes a project's graph with what only the database knows.

use std::collections::HashMap;

use rowgate_constraints::problem::Problems;
use rowgate_constraints::{Parser, TableId};
use rowgate_engine::{Engine, Existing, SqlError};
use rowgate_project::{HandMadeViews, Project};

/// The tables and views in the database.
pub type Catalog = HashMap<TableId, Existing>;

/// Reads the catalog, and makes each node depend on what it reads through hand-made views.
pub fn complete_graph(
    project: &mut Project,
    parser: &dyn Parser,
    engine: &dyn Engine,
) -> Result<Catalog, Problems> {
    let catalog = engine
        .existing(&project.schemas(engine.search_path()))
        .map_err(SqlError::into_public)?;
    let mut views = HandMadeViews::new();
    for (id, existing) in &catalog {
        if let Some(query) = &existing.query {
            // The graph was made before connecting, when the name of Spark's catalog was not known.
            views.insert(parser.search_path().table_id(&id.schema, &id.table), query);
        }
    }
    if !views.is_empty() {
        project.follow_views(&views, parser)?;
    }
    Ok(catalog)
}
