//! Completes a project's graph with what only the database knows.

use std::collections::HashMap;

use crate::engine::{self, Engine, Existing, SqlError};
use crate::problem::Problems;
use crate::project::{Config, HandMadeViews, Project, TableKey};

/// The tables and views in the database.
pub type Catalog = HashMap<TableKey, Existing>;

/// Reads the catalog, and makes each model depend on what it reads through hand-made views and JSON checks.
pub fn complete_graph(project: &mut Project, config: &Config, engine: &dyn Engine) -> Result<Catalog, Problems> {
    let catalog = engine.existing(&project.schemas(engine.home())).map_err(SqlError::into_public)?;
    let views: HandMadeViews =
        catalog.iter().filter_map(|(key, existing)| Some((key, existing.query.as_deref()?))).collect();
    // Starting a parser takes as long as building several small models.
    if project.may_read(&views) || project.has_unread_checks() {
        let parser = engine::parser(config)?;
        project.read_added_checks(parser.as_ref())?;
        project.follow_views(&views, parser.as_ref())?;
    }
    Ok(catalog)
}
