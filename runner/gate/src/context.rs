//! What a run knows before it builds its first node.

use std::collections::BTreeSet;

use rowgate_constraints::problem::Result;
use rowgate_constraints::{Baseline, Select, TableId, Usual, seal};
use rowgate_engine::{Engine, Existing, Marker, SqlError, SqlResult};
use rowgate_project::write::ModelKind;
use rowgate_project::{Chosen, Declared, Node, NodeKind, Project};

use crate::history::{self, Recorded};
use crate::past::{Past, Runs};
use crate::reference::{self, Reference};
use crate::{Catalog, Options, query};

/// DuckDB's planning time grows faster than the number of tables in a query.
const TABLES_PER_COUNT: usize = 100;

/// Nodes are known by their index in the project.
pub struct Context<'a> {
    pub project: &'a Project,
    pub options: &'a Options,
    /// The nodes and tests that the command line selects.
    pub selected: &'a Chosen,
    /// The nodes to build: the selected ones, and the ephemeral models that they read.
    pub chosen: BTreeSet<usize>,
    /// The views that the chosen nodes read, directly or through other views.
    pub views_read: BTreeSet<usize>,
    /// For each node, the foreign keys of published nodes that depend on its rows.
    pub references: Vec<Vec<Reference<'a>>>,
    /// For each node, its table as the run found it.
    existing: Vec<Option<Existing>>,
    /// The tables and views that belong to no node.
    others: Catalog,
    /// The last published runs of the chosen nodes that compare with them, sorted by name.
    published_runs: Result<Vec<Recorded>>,
}

impl<'a> Context<'a> {
    pub fn new(
        project: &'a Project,
        selected: &'a Chosen,
        mut catalog: Catalog,
        engine: &dyn Engine,
        options: &'a Options,
    ) -> Result<Self> {
        let existing: Vec<Option<Existing>> = project
            .nodes
            .iter()
            .map(|node| catalog.remove(&node.id(engine.search_path())))
            .collect();
        let views_read = views_read(project, &selected.nodes);
        // Readers inline an ephemeral model's current query, which no earlier run may have
        // checked. So it is built along with them.
        let ephemerals = views_read
            .iter()
            .filter(|view| project.nodes[**view].kind == NodeKind::Ephemeral);
        let chosen = selected.nodes.iter().chain(ephemerals).copied().collect();
        let references = reference::by_parent(project, |child| existing[child].is_some());
        let mut context = Self {
            project,
            options,
            selected,
            chosen,
            views_read,
            references,
            existing,
            others: catalog,
            published_runs: Ok(Vec::new()),
        };
        context.read_published_runs(engine);
        context.count_chosen_tables(engine);
        context.count_baselines(engine);
        context.find_attachments(engine)?;
        Ok(context)
    }

    pub fn node(&self, index: usize) -> &'a Node {
        &self.project.nodes[index]
    }

    pub fn existing(&self, node: usize) -> Option<&Existing> {
        self.existing[node].as_ref()
    }

    /// The query of a view that rowgate did not build.
    pub fn hand_made_view(&self, view: &TableId) -> Option<&str> {
        self.others.get(view)?.query.as_deref()
    }

    /// A table or view that is no node's own.
    pub fn other_table(&self, table: &TableId) -> Option<&Existing> {
        self.others.get(table)
    }

    pub fn marker(&self, node: usize) -> Option<&Marker> {
        self.existing(node)?.marker.as_ref()
    }

    /// What a check on the change in the node's row count compares with.
    pub fn baseline(&self, node: usize) -> Baseline<'static> {
        self.last_row_count(node)
            .map_or(Baseline::FirstRun, Baseline::Rows)
    }

    /// What the checks of the node's build compare with.
    pub fn past(&self, node: usize) -> Past<'_> {
        let Node { name, write, .. } = self.node(node);
        let table = self.baseline(node);
        let batch = if write.kind.is_incremental() {
            let rows = self.marker(node).and_then(|marker| marker.batch_rows);
            rows.map_or(Baseline::FirstRun, Baseline::Rows)
        } else {
            table
        };
        let published = self.published_runs.as_ref().map(|runs| {
            let mut by_name = runs.chunk_by(|run, next| run.entry.name == next.entry.name);
            by_name
                .find(|runs| runs[0].entry.name == *name)
                .unwrap_or_default()
        });
        Past {
            table,
            runs: Some(Runs { batch, published }),
        }
    }

    fn read_published_runs(&mut self, engine: &dyn Engine) {
        let nodes = self.chosen.iter().map(|node| self.node(*node));
        let names: Vec<&str> = nodes
            .filter(|node| node.compares_with_history())
            .map(|node| node.name.as_str())
            .collect();
        if !names.is_empty() {
            self.published_runs = history::published_runs(engine, &names, Usual::MAX_RUNS);
        }
    }

    /// The row count of the node's last published run, or else the count at this run's start.
    fn last_row_count(&self, node: usize) -> Option<u64> {
        let noted = self.marker(node).and_then(|marker| marker.rows);
        noted.or(self.existing(node)?.rows)
    }

    /// A snapshot's history could not be built again, so it has no full refresh.
    pub fn is_full_refresh(&self, node: usize) -> bool {
        let write = &self.node(node).write;
        write.snapshot.is_none() && write.full_refresh.unwrap_or(self.options.full_refresh)
    }

    /// Whether a build of the node adds a batch to its old rows.
    pub fn adds_to_table(&self, node: usize) -> bool {
        let write = &self.node(node).write;
        // A table's rows are its query's, so a snapshot that takes its place starts from those.
        let was_table = self
            .marker(node)
            .is_some_and(|old| old.kind == ModelKind::Table.name());
        write.kind.is_incremental()
            && !self.is_full_refresh(node)
            && self.existing(node).is_some_and(|old| !old.is_view)
            && !(was_table && write.snapshot.is_some())
    }

    /// Whether this run is to replace all of the node's rows. A view's rows are those of the
    /// tables behind it.
    pub fn rebuilds_whole(&self, node: usize) -> bool {
        let mut tables = self.project.behind([node]);
        tables.retain(|table| !self.node(*table).is_view());
        if tables.is_empty() {
            return self.chosen.contains(&node);
        }
        tables
            .iter()
            .all(|table| self.chosen.contains(table) && !self.adds_to_table(*table))
    }

    /// Counts the old rows of many tables in one query, which is quicker than one for each build.
    fn count_chosen_tables(&mut self, engine: &dyn Engine) {
        let is_uncounted_table = |node: &usize| {
            self.existing(*node)
                .is_some_and(|old| !old.is_view && old.rows.is_none())
        };
        let tables: Vec<usize> = self
            .chosen
            .iter()
            .copied()
            .filter(is_uncounted_table)
            .collect();
        for tables in tables.chunks(TABLES_PER_COUNT) {
            // After an error each table is counted by its own build, so that only the unreadable
            // one fails.
            let _ = self.count(tables, engine);
        }
    }

    /// Counts before anything is built, since a view's rows change with the tables behind it.
    fn count_baselines(&mut self, engine: &dyn Engine) {
        for node in 0..self.existing.len() {
            let checks = self.node(node).published_checks();
            if checks.iter().any(Declared::needs_baseline)
                && self.existing(node).is_some()
                && self.last_row_count(node).is_none()
            {
                // A view that can no longer be read has no baseline, as on its first run.
                let _ = self.count(&[node], engine);
            }
        }
    }

    fn count(&mut self, nodes: &[usize], engine: &dyn Engine) -> SqlResult<()> {
        let dialect = engine.dialect();
        let count_of = |node: &usize| {
            let table = engine.search_path().full_name(&self.node(*node).table);
            Select::from(table.sql(dialect))
                .list([node.to_string(), "count(*)".to_owned()])
                .to_string()
        };
        let counts: Vec<String> = nodes.iter().map(count_of).collect();
        for row in engine.query(&seal(&counts.join(" UNION ALL "), &[], dialect))? {
            if let [node, rows] = row.as_slice()
                && let Some(node) = query::count_in(node)
                && let Some(Some(existing)) = self.existing.get_mut(node as usize)
            {
                existing.rows = query::count_in(rows);
            }
        }
        Ok(())
    }

    /// Notes the indexes and comments of the tables that are to be replaced.
    fn find_attachments(&mut self, engine: &dyn Engine) -> Result<()> {
        let is_replaced =
            |node: &usize| self.existing(*node).is_some() && !self.adds_to_table(*node);
        let replaced: Vec<usize> = self.chosen.iter().copied().filter(is_replaced).collect();
        if replaced.is_empty() {
            return Ok(());
        }
        let mut attachments = engine.attachments().map_err(SqlError::into_public)?;
        for node in replaced {
            let found = attachments.remove(&self.node(node).id(engine.search_path()));
            if let (Some(existing), Some(found)) = (&mut self.existing[node], found) {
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
        for parent in project.graph.parents(reader) {
            if project.nodes[parent].is_view() && views.insert(parent) {
                waiting.push(parent);
            }
        }
    }
    views
}
