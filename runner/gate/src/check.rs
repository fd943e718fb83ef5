//! Judges a table or a file as it is, with no write.

use std::time::Instant;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Privacy, Relation, TableId};
use rowgate_engine::Engine;
use rowgate_project::{Declared, Node, private_rules};

use crate::FailureOutput;
use crate::judge::{Judge, Scope};
use crate::outcome::ModelOutcome;
use crate::past::Past;

/// A relation and its checks.
pub struct Target {
    pub source: Source,
    pub checks: Vec<Declared>,
    /// What the project keeps private in the relation, besides what these checks do.
    pub privacy: Privacy,
    outcome: ModelOutcome,
    is_node: bool,
}

impl Target {
    /// A table or a file, as a command line names it.
    pub fn of_relation(name: String, checks: Vec<Declared>) -> Result<Self> {
        Ok(Self {
            source: Source::parse(&name)?,
            checks,
            privacy: Privacy::Nothing,
            outcome: ModelOutcome::of_relation(name),
            is_node: false,
        })
    }

    pub fn of_node(node: &Node, privacy: Privacy) -> Self {
        Self {
            source: Source::Table(node.table.clone()),
            checks: node.published_checks().to_vec(),
            privacy,
            outcome: ModelOutcome::of_model(node),
            is_node: true,
        }
    }

    pub fn name(&self) -> &str {
        &self.outcome.name
    }

    /// Whether it can be judged with no database open.
    pub fn reads_only_files(&self) -> bool {
        let reads_table = |check: &Declared| {
            let may_have_subquery = check
                .rule
                .expressions()
                .any(|sql| sql.to_lowercase().contains("from"));
            may_have_subquery
                || check.table_argument().is_some()
                || check.rule.definition.is_custom()
        };
        matches!(self.source, Source::File { .. }) && !self.checks.iter().any(reads_table)
    }

    pub fn judge(
        &self,
        engine: &dyn Engine,
        failure_output: &FailureOutput,
        is_wanted: impl Fn(&Declared) -> bool,
    ) -> ModelOutcome {
        let started = Instant::now();
        engine.monitor().show(format!("checking {}", self.name()));
        let source = match &self.source {
            // A node's schema may be called like a database.
            Source::Table(table) if self.is_node => {
                Source::Table(engine.search_path().full_name(table))
            }
            other => other.clone(),
        };
        let own_table = match &source {
            Source::Table(name) => Some(engine.search_path().resolve(name)),
            Source::File { .. } => None,
        };
        let privacy = self
            .privacy
            .clone()
            .with_rules(private_rules(&self.checks), engine.dialect().lexicon());
        let judge = Judge {
            engine,
            name: self.name(),
            own_table,
            kind: None,
            declared: &self.checks,
            privacy,
            failure_output,
        };
        let mut outcome = self.outcome.clone();
        match judge_source(&judge, &source, is_wanted, &mut outcome) {
            Ok(()) => {}
            Err(problem) if self.is_node => {
                outcome.problem = Some(problem.help("build it with `rowgate run`"))
            }
            Err(problem) => outcome.problem = Some(problem),
        }
        outcome.settle(started, &judge.privacy);
        outcome
    }
}

fn judge_source(
    judge: &Judge,
    source: &Source,
    is_wanted: impl Fn(&Declared) -> bool,
    outcome: &mut ModelOutcome,
) -> Result<()> {
    let judged = |relation: &Relation| {
        let scope = Scope::whole(relation, Past::of_table(baseline(judge)));
        judge.judge(scope, &is_wanted)
    };
    // A scan verifies only the columns that it reads, and a check on types reads none.
    let judges_types = judge.declared.iter().any(Declared::judges_schema);
    let (relation, verdicts) = if !judges_types
        && let Some(sample) = judge.engine.describe_by_sample(source)
        && let verdicts = judged(&sample.relation)
        && sample.has_held()
        // An error may be the sample's doing, as when it lacks a key that later records have.
        && !verdicts.has_error()
    {
        (sample.relation, verdicts)
    } else {
        let relation = judge.engine.describe(source)?;
        let verdicts = judged(&relation);
        (relation, verdicts)
    };
    outcome.warnings = skipped_lines(&relation);
    outcome.row_count = verdicts.table_rows;
    outcome.checks = verdicts.into_outcomes();
    Ok(())
}

/// A warning for the lines of a text file that the reader skipped.
pub(crate) fn skipped_lines(relation: &Relation) -> Vec<Problem> {
    relation
        .skipped()
        .iter()
        .map(|lines| Problem::new(&lines.note))
        .collect()
}

fn baseline(judge: &Judge) -> Baseline<'static> {
    if judge.declared.iter().any(Declared::needs_baseline)
        && let Some(table) = &judge.own_table
        && let Some(rows) = published_row_count(judge.engine, table)
    {
        return Baseline::Rows(rows);
    }
    Baseline::Unknown
}

/// The count that the table's last published run noted. A check that needs it and gets none is an
/// error of its own.
fn published_row_count(engine: &dyn Engine, table: &TableId) -> Option<u64> {
    let mut catalog = engine.existing(&[table.schema.clone()].into()).ok()?;
    catalog.remove(table)?.marker?.rows
}
