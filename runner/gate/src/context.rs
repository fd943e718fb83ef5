//! What a run knows before it builds its first model.

use std::collections::BTreeSet;

use rowgate_constraints::problem::Result;
use rowgate_engine::{Engine, Existing, Marker, SqlError, SqlResult};
use rowgate_project::{Declared, Node, NodeKind, Project};

use crate::Options;
use crate::dependencies::Catalog;
use crate::references::{self, Reference};

/// DuckDB's planning time grows faster than the number of tables in a query.
const TABLES_PER_COUNT: usize = 100;

/// Models are known by their index in the project.
pub struct Context<'a> {
    pub project: &'a Project,
    pub options: &'a Options,
    /// The models to build.
    pub chosen: BTreeSet<usize>,
    /// The views that those models read, directly or through other views.
    pub views_read: BTreeSet<usize>,
    /// For each model, the foreign keys of published models that depend on its rows.
    pub references: Vec<Vec<Reference<'a>>>,
    /// For each model, its table as the run found it.
    existing: Vec<Option<Existing>>,
}

impl<'a> Context<'a> {
    pub fn new(
        project: &'a Project,
        chosen: &BTreeSet<usize>,
        mut catalog: Catalog,
        engine: &dyn Engine,
        options: &'a Options,
    ) -> Result<Self> {
        let existing: Vec<Option<Existing>> = project
            .nodes
            .iter()
            .map(|model| catalog.remove(&model.id(engine.search_path())))
            .collect();
        let views_read = views_read(project, chosen);
        // Its readers hold its query itself, so the view that an earlier run checked may be out of date.
        let ephemerals = views_read
            .iter()
            .filter(|view| project.nodes[**view].kind == NodeKind::Ephemeral);
        let chosen = chosen.iter().chain(ephemerals).copied().collect();
        let references = references::by_parent(project, |child| existing[child].is_some());
        let mut context = Self {
            project,
            options,
            chosen,
            views_read,
            references,
            existing,
        };
        context.count_old_rows(engine);
        context.find_attachments(engine)?;
        Ok(context)
    }

    pub fn model(&self, index: usize) -> &'a Node {
        &self.project.nodes[index]
    }

    pub fn existing(&self, model: usize) -> Option<&Existing> {
        self.existing[model].as_ref()
    }

    pub fn marker(&self, model: usize) -> Option<&Marker> {
        self.existing(model)?.marker.as_ref()
    }

    /// The row count of the model's last published run. If none was noted then, the count at this run's start.
    pub fn last_row_count(&self, model: usize) -> Option<u64> {
        self.marker(model)
            .and_then(|marker| marker.rows)
            .or(self.existing(model)?.rows)
    }

    pub fn is_full_refresh(&self, model: usize) -> bool {
        self.model(model)
            .write
            .full_refresh
            .unwrap_or(self.options.full_refresh)
    }

    /// Whether a build of the model adds a batch to its old rows.
    pub fn adds_to_table(&self, model: usize) -> bool {
        self.model(model).write.kind.is_incremental()
            && !self.is_full_refresh(model)
            && self
                .existing(model)
                .is_some_and(|existing| !existing.is_view)
    }

    /// Whether this run is to replace all of the model's rows. Those of a view are the rows of the tables behind it.
    pub fn rebuilds_whole(&self, model: usize) -> bool {
        let mut tables = self.project.behind([model]);
        tables.retain(|table| !self.model(*table).is_view());
        if tables.is_empty() {
            return self.chosen.contains(&model);
        }
        tables
            .iter()
            .all(|table| self.chosen.contains(table) && !self.adds_to_table(*table))
    }

    /// Counts before anything is built, since a view's rows change with the tables behind it.
    fn count_old_rows(&mut self, engine: &dyn Engine) {
        let is_table = |model: &usize| {
            self.existing(*model)
                .is_some_and(|old| !old.is_view && old.rows.is_none())
        };
        let tables: Vec<usize> = self.chosen.iter().copied().filter(is_table).collect();
        for tables in tables.chunks(TABLES_PER_COUNT) {
            // If one cannot be read, each is counted when it is built, and only that one's model fails.
            let _ = self.count(tables, engine);
        }
        for model in 0..self.existing.len() {
            let needs_baseline = self
                .model(model)
                .published_checks()
                .iter()
                .any(Declared::needs_baseline);
            if needs_baseline
                && self.existing(model).is_some()
                && self.last_row_count(model).is_none()
            {
                // A view that can no longer be read has no rows to compare with, and its next build is like a first.
                let _ = self.count(&[model], engine);
            }
        }
    }

    fn count(&mut self, models: &[usize], engine: &dyn Engine) -> SqlResult<()> {
        let name = |model: usize| {
            engine
                .search_path()
                .full_name(&self.model(model).table)
                .sql(engine.dialect())
        };
        let counts: Vec<String> = models
            .iter()
            .map(|model| format!("SELECT {model}, count(*) FROM {}", name(*model)))
            .collect();
        for row in engine.query(&counts.join(" UNION ALL "))? {
            let number = |at: usize| row.get(at)?.as_ref()?.parse::<u64>().ok();
            if let Some(Some(existing)) =
                number(0).and_then(|model| self.existing.get_mut(model as usize))
            {
                existing.rows = number(1);
            }
        }
        Ok(())
    }

    fn find_attachments(&mut self, engine: &dyn Engine) -> Result<()> {
        let is_replaced =
            |model: &usize| self.existing(*model).is_some() && !self.adds_to_table(*model);
        let replaced: Vec<usize> = self.chosen.iter().copied().filter(is_replaced).collect();
        if replaced.is_empty() {
            return Ok(());
        }
        let mut attachments = engine.attachments().map_err(SqlError::into_public)?;
        for model in replaced {
            let found = attachments.remove(&self.model(model).id(engine.search_path()));
            if let (Some(existing), Some(found)) = (&mut self.existing[model], found) {
                existing.attachments = found;
            }
        }
        Ok(())
    }
}

fn views_read(project: &Project, readers: &BTreeSet<usize>) -> BTreeSet<usize> {
    let mut views = BTreeSet::new();
    let mut waiting = Vec::from_iter(readers.iter().copied());
    while let Some(reader) = waiting.pop() {
        let is_view = |parent: &usize| project.nodes[*parent].is_view();
        waiting.extend(
            project
                .graph
                .parents(reader)
                .filter(is_view)
                .filter(|view| views.insert(*view)),
        );
    }
    views
}
