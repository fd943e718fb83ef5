//! A node of the graph: one query, how its rows are written, and what must hold for them.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Privacy, SearchPath, TableId, TableName};

use crate::hooks::Hooks;
use crate::write::{ModelKind, Write};
use crate::{
    Body, Compile, Database, Declared, Labels, NodeKind, Stage, privacy_of_tags, private_rules,
    quarantine,
};

#[derive(Debug, Clone)]
pub struct Node {
    pub kind: NodeKind,
    /// What selectors and reports call it.
    pub name: String,
    /// The table that it builds: a name, after any schema, after any attached database.
    pub table: TableName,
    /// Its file, from the project's folder.
    pub path: PathBuf,
    pub write: Write,
    pub tags: Vec<String>,
    /// The columns that a dbt project tags `pii`, in lower case.
    pub private_columns: Vec<String>,
    pub body: Body,
    /// Its body once `is_incremental()` is true, if that differs.
    pub incremental_body: Option<Body>,
    /// Set if its final query depends on the database.
    pub compiler: Option<Arc<dyn Compile>>,
    /// What changes its query after that, once the hooks before its write have run.
    pub rewriters: Vec<Arc<dyn Compile>>,
    pub hooks: Hooks,
    pub labels: Labels,
    /// What it needs that rowgate lacks. A command that chooses it does not start.
    pub unsupported: Vec<Problem>,
    /// Why `run` must not build it, although it could be read.
    pub refusal: Option<Problem>,
}

impl Node {
    /// A node with no settings besides its `write`.
    pub fn new(kind: NodeKind, name: String, table: TableName, write: Write, body: Body) -> Self {
        Self {
            kind,
            labels: Labels {
                id: name.clone(),
                ..Labels::default()
            },
            name,
            table,
            path: PathBuf::new(),
            write,
            tags: Vec::new(),
            private_columns: Vec::new(),
            body,
            incremental_body: None,
            compiler: None,
            rewriters: Vec::new(),
            hooks: Hooks::default(),
            unsupported: Vec::new(),
            refusal: None,
        }
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        std::iter::once(&self.body).chain(&self.incremental_body)
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        std::iter::once(&mut self.body).chain(&mut self.incremental_body)
    }

    /// The checks that its table must meet once it is built.
    pub fn published_checks(&self) -> &[Declared] {
        &self.body_when(true).checks
    }

    pub fn has_quarantine_rules(&self) -> bool {
        self.bodies()
            .flat_map(|body| &body.checks)
            .any(|check| check.stage == Stage::Quarantine)
    }

    /// Whether a check of its reads the history's tables.
    pub fn compares_with_history(&self) -> bool {
        let mut checks = self.bodies().flat_map(|body| &body.checks);
        checks.any(|check| check.rule.args.metric.is_some())
    }

    /// Its quarantine table, which it need not have.
    pub fn quarantine_id(&self, search_path: &SearchPath) -> TableId {
        search_path.resolve(&search_path.full_name(&quarantine::table_of(&self.table)))
    }

    pub fn is_view(&self) -> bool {
        self.write.kind == ModelKind::View
    }

    /// False if it builds only a view in rowgate's own schema, which is there to be checked.
    pub fn is_published(&self) -> bool {
        self.kind.is_published()
    }

    /// The table or view that it builds.
    pub fn id(&self, search_path: &SearchPath) -> TableId {
        search_path.resolve(&search_path.full_name(&self.table))
    }

    pub fn checks_mut(&mut self) -> impl Iterator<Item = &mut Declared> {
        self.bodies_mut().flat_map(|body| &mut body.checks)
    }

    /// The query to run and the checks to judge. It is to be called just before the build.
    pub fn compile(&self, is_incremental: bool, database: &dyn Database) -> Result<Cow<'_, Body>> {
        let parsed = self.body_when(is_incremental);
        let Some(compiler) = &self.compiler else {
            return Ok(Cow::Borrowed(parsed));
        };
        compiler
            .compile(parsed.clone(), is_incremental, database)
            .map(Cow::Owned)
    }

    /// The attached database that its table is in.
    pub fn attached_database(&self) -> Option<&str> {
        match self.table.parts.as_slice() {
            [database, _, _] => Some(database),
            _ => None,
        }
    }

    /// Adds a check that is declared outside the node's file.
    pub fn add_check(&mut self, mut check: Declared) {
        check.notes.inherit_privacy(&self.tags);
        if let Some(body) = &mut self.incremental_body {
            body.checks.push(check.clone());
        }
        self.body.checks.push(check);
    }

    pub fn privacy(&self, lexicon: Lexicon) -> Privacy {
        privacy_of_tags(&self.tags, &self.private_columns).with_rules(
            private_rules(self.bodies().flat_map(|body| &body.checks)),
            lexicon,
        )
    }

    pub fn body_when(&self, is_incremental: bool) -> &Body {
        self.incremental_body
            .as_ref()
            .filter(|_| is_incremental)
            .unwrap_or(&self.body)
    }
}

/// What is private in a text that may quote a row of any of these nodes.
pub fn privacy_of_all<'a>(nodes: impl IntoIterator<Item = &'a Node>, lexicon: Lexicon) -> Privacy {
    let mut nodes = nodes.into_iter();
    if nodes.all(|node| node.privacy(lexicon) == Privacy::Nothing) {
        Privacy::Nothing
    } else {
        Privacy::Everything
    }
}
