//! A node of the graph: one query, how its rows are written, and what must hold for them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Place, Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Privacy, Rule, SearchPath, TableId, TableName};
use serde::Serialize;

use crate::write::{ModelKind, Write};
use crate::{Compile, Database, PII, SourceFile, has_pii, privacy_of_tags};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Constraint,
    Audit,
    Warning,
}

/// What a check's failure does in this command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Blocks,
    Warns,
    /// It only warns, because of --waive.
    Waived,
}

/// What a check's descriptive lines say. None of it changes a verdict.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Notes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub meta: BTreeMap<String, serde_json::Value>,
}

impl Notes {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own.eq_ignore_ascii_case(tag))
    }

    /// Of a model's tags, only the one that masks values counts for its checks.
    pub fn inherit_privacy(&mut self, model_tags: &[String]) {
        if has_pii(model_tags) && !has_pii(&self.tags) {
            self.tags.push(PII.to_owned());
        }
    }
}

/// A constraint as a project or a command line declares it.
#[derive(Debug, Clone)]
pub struct Declared {
    pub rule: Rule,
    pub stage: Stage,
    pub severity: Severity,
    /// Whether it is the primary key that a merge relies on.
    pub is_merge_key: bool,
    pub notes: Notes,
    pub place: Option<Place>,
}

impl Declared {
    pub fn new(rule: Rule, stage: Stage, place: Option<Place>) -> Self {
        let severity = if stage == Stage::Warning {
            Severity::Warns
        } else {
            Severity::Blocks
        };
        Self {
            rule,
            stage,
            severity,
            is_merge_key: false,
            notes: Notes::default(),
            place,
        }
    }

    /// The table that it names as an argument.
    pub fn table_argument(&self) -> Option<&TableName> {
        match &self.rule.args.table {
            Some(Source::Table(table)) => Some(table),
            _ => None,
        }
    }

    /// Whether it is a foreign key.
    pub fn is_reference(&self) -> bool {
        !self.rule.args.parent_columns.is_empty()
    }

    /// Whether it compares with the row count of the last published run.
    pub fn needs_baseline(&self) -> bool {
        self.rule.definition.traits.needs_history
    }

    /// Whether it holds SQL that could read a table. Any call may be that of a macro which does.
    pub fn may_query_tables(&self) -> bool {
        self.rule.definition.is_custom() || self.rule.expressions().any(|sql| sql.contains('('))
    }
}

/// The rules of the checks that are tagged `pii`.
pub fn private_rules<'a>(
    checks: impl IntoIterator<Item = &'a Declared>,
) -> impl Iterator<Item = &'a Rule> {
    checks
        .into_iter()
        .filter(|check| has_pii(&check.notes.tags))
        .map(|check| &check.rule)
}

/// A model's SQL, ready to run, and its checks in the order written.
#[derive(Debug, Clone)]
pub struct Body {
    pub file: SourceFile,
    /// The query within the file's text, without the comments around it or its semicolon.
    pub query: Range<usize>,
    pub checks: Vec<Declared>,
    /// Tables that its template named, which it waits for even if the query does not show them.
    pub named: Vec<TableName>,
}

impl Body {
    pub fn new(file: SourceFile, checks: Vec<Declared>, lexicon: Lexicon) -> Result<Self> {
        let mut statements = file.statements(lexicon)?.into_iter();
        let Some(query) = statements.next() else {
            return Err(Problem::new("this model has no query").at(file.place(0..0)));
        };
        if let Some(second) = statements.next() {
            let problem = Problem::new("a model is one query, but a second statement starts here");
            return Err(problem
                .help("move it to a model or a macro of its own")
                .at(file.place(second[0].span.clone())));
        }
        let query = query[0].span.start..query[query.len() - 1].span.end;
        Ok(Self {
            file,
            query,
            checks,
            named: Vec::new(),
        })
    }

    pub fn query(&self) -> &str {
        &self.file.text[self.query.clone()]
    }

    /// The word at an offset into [`Self::query`], or the query's first line where none is known.
    pub fn place(&self, offset: Option<usize>) -> Place {
        let query = self.query();
        let Some(at) = offset
            .filter(|at| *at <= query.len())
            .map(|at| query.floor_char_boundary(at))
        else {
            return self.file.place(self.query.clone());
        };
        let length = query[at..]
            .find(|ch: char| !ch.is_alphanumeric() && !"_.\"".contains(ch))
            .unwrap_or(query.len() - at);
        self.file
            .place(self.query.start + at..self.query.start + at + length)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Model,
    /// A CSV file that a dbt project loads.
    Seed,
    /// A model that its readers inline, so that it has no table.
    Ephemeral,
    /// A table of someone else's that a dbt project tests.
    Source,
    /// A dbt test that reads no other node.
    Test,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub kind: NodeKind,
    /// What selectors and reports call it.
    pub name: String,
    /// The table that it builds: a name, or a schema and a name.
    pub table: TableName,
    /// Its file, from the project's folder.
    pub path: PathBuf,
    pub write: Write,
    pub tags: Vec<String>,
    /// Those that a dbt project tags `pii`, in lower case.
    pub private_columns: Vec<String>,
    pub body: Body,
    /// What it is once `is_incremental()` is true, if that differs.
    pub incremental_body: Option<Body>,
    /// Set if its final query depends on the database.
    pub compiler: Option<Arc<dyn Compile>>,
    /// Why `run` must not build it, although it could be read.
    pub refusal: Option<Problem>,
}

impl Node {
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

    pub fn is_view(&self) -> bool {
        self.write.kind == ModelKind::View
    }

    /// False if it builds only a view in rowgate's own schema, which is there to be checked.
    pub fn is_published(&self) -> bool {
        matches!(self.kind, NodeKind::Model | NodeKind::Seed)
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
        match &self.compiler {
            None => Ok(Cow::Borrowed(parsed)),
            Some(compiler) => Body::new(
                compiler.query(database)?,
                parsed.checks.clone(),
                database.lexicon(),
            )
            .map(Cow::Owned),
        }
    }

    /// Adds a check that is declared outside the model's file.
    pub fn add_check(&mut self, mut check: Declared) {
        check.notes.inherit_privacy(&self.tags);
        self.incremental_body
            .iter_mut()
            .for_each(|body| body.checks.push(check.clone()));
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
