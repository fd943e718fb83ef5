//! A node that is ready to be built, which all later stages work from.

use std::borrow::Cow;

use chrono::NaiveDateTime;
use rowgate_constraints::problem::Result;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Privacy, Relation, Select, Storage, TableName};
use rowgate_engine::{Engine, Existing, Marker, Staged};
use rowgate_project::{Body, Declared, Node};

use crate::context::Context;
use crate::database::EngineDatabase;
use crate::past::Past;
use crate::query;

/// Below this, planning a further scan takes longer than reading the rows.
const SMALL_ROWS: u64 = 200_000;

pub struct Compiled<'a> {
    pub context: &'a Context<'a>,
    pub engine: &'a dyn Engine,
    /// The node's index in the project.
    pub index: usize,
    pub node: &'a Node,
    pub body: Cow<'a, Body>,
    /// The node's table, with all three parts of its name.
    pub table: TableName,
    /// The rows in the table before this build. A view has none of its own.
    pub old_rows: u64,
    /// What `is_incremental()` returned in the node's template.
    pub is_incremental: bool,
}

impl<'a> Compiled<'a> {
    pub fn new(context: &'a Context, engine: &'a dyn Engine, index: usize) -> Result<Self> {
        let node = context.node(index);
        if let Some(refusal) = &node.refusal {
            return Err(refusal.clone());
        }
        let table = engine.search_path().full_name(&node.table);
        let old_rows = match context.existing(index) {
            Some(old) if !old.is_view => match old.rows {
                Some(rows) => rows,
                None => query::count_rows(engine, Select::from(table.sql(engine.dialect())), &[])?,
            },
            _ => 0,
        };
        let is_reloaded = old_rows == 0 && node.write.reloads_if_empty;
        let is_incremental = context.adds_to_table(index) && !is_reloaded;
        let body = node.compile(is_incremental, &EngineDatabase(engine))?;
        Ok(Self {
            context,
            engine,
            index,
            node,
            body,
            table,
            old_rows,
            is_incremental,
        })
    }

    /// Gives the query its last form, which may depend on what the hooks have done.
    pub fn rewrite(&mut self) -> Result<()> {
        for rewriter in &self.node.rewriters {
            let body = self.body.as_ref().clone();
            self.body = Cow::Owned(rewriter.compile(
                body,
                self.is_incremental,
                &EngineDatabase(self.engine),
            )?);
        }
        Ok(())
    }

    /// Takes out the checks that are to be judged at another time.
    pub fn take_checks(&mut self, is_taken: impl Fn(&Declared) -> bool) -> Vec<Declared> {
        let checks = &mut self.body.to_mut().checks;
        let (taken, left) = std::mem::take(checks).into_iter().partition(is_taken);
        *checks = left;
        taken
    }

    pub fn past(&self) -> Past<'a> {
        self.context.past(self.index)
    }

    /// A microbatch's watermark, as its last published run left it.
    pub fn last_loaded_at(&self) -> Option<NaiveDateTime> {
        self.context.marker(self.index)?.loaded_at
    }

    pub fn privacy(&self) -> Privacy {
        self.node.privacy(self.engine.dialect().lexicon())
    }

    /// Whether rows may be set aside, or may still wait from when the node had such a rule.
    pub fn has_quarantine(&self) -> bool {
        let has_own_table = self
            .quarantine_table()
            .is_some_and(|table| table.marker == Some(Marker::of_quarantine()));
        !self.node.is_view() && (self.node.has_quarantine_rules() || has_own_table)
    }

    /// Whatever had the name of the node's quarantine table when the run began.
    pub fn quarantine_table(&self) -> Option<&Existing> {
        self.context
            .other_table(&self.node.quarantine_id(self.engine.search_path()))
    }

    /// Describes staged rows under the node's own name, which is what its checks call them.
    pub fn describe(&self, staged: &Staged) -> Result<Relation> {
        let mut relation = self.engine.describe(&Source::Table(staged.table.clone()))?;
        relation.name = self.node.table.to_string();
        relation.alias = self.table.table().to_owned();
        if staged.rows.is_some_and(|rows| rows < SMALL_ROWS) {
            relation.storage = Storage::Small;
        }
        Ok(relation)
    }

    /// Whether the check reaches the node's own table through SQL or a view, so that the engine
    /// looks it up by name. A table argument is bound to the staged rows without the engine.
    pub fn reads_own_table_by_name(&self, check: &Declared) -> bool {
        let project = self.context.project;
        project
            .behind_check(self.index, check)
            .contains(&self.index)
            && !project.graph.reads_only(self.index, check, self.index)
    }

    /// A parent that was published without judging this reference, if this node has not made up
    /// for that since.
    pub fn parent_that_skipped(&self, reference: &Declared) -> Option<usize> {
        let context = self.context;
        let judged_at = context
            .marker(self.index)
            .and_then(|marker| marker.parents_judged_at);
        let has_skipped = |parent: usize| {
            context
                .marker(parent)
                .is_some_and(|marker| marker.children_skipped_at > judged_at)
        };
        let parents = context.project.behind_check(self.index, reference);
        parents
            .into_iter()
            .find(|parent| *parent != self.index && has_skipped(*parent))
    }
}
