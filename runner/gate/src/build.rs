//! Takes one model through the gate.

use std::borrow::Cow;
use std::time::Instant;

use chrono::{NaiveDateTime, Utc};
use rowgate_constraints::lexer::{Kind, Token, unquote};
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Relation, Storage, TableName, count};
use rowgate_engine::{Draft, Engine, Marker, Published, SqlError, Staged};
use rowgate_project::write::ModelKind;
use rowgate_project::{Body, Declared, Node};

use crate::context::Context;
use crate::judge::{self, Judged};
use crate::load::{self, Load};
use crate::outcome::{CheckOutcome, ModelOutcome};
use crate::references::Children;
use crate::{Judge, Rows, compile, files, increment};

/// Below this, planning a further scan takes longer than reading the rows.
const SMALL_ROWS: u64 = 200_000;

/// One model on its way through the gate.
pub struct Build<'a> {
    pub context: &'a Context<'a>,
    pub engine: &'a dyn Engine,
    pub index: usize,
    pub model: &'a Node,
    pub body: Cow<'a, Body>,
    pub table: TableName,
    /// The rows in its table before this build. A view has none of its own.
    pub old_rows: u64,
    /// What `is_incremental()` is.
    pub is_incremental: bool,
}

/// What a write does to the rows that were in its table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// The batch is empty, and nothing is written.
    Nothing,
    Adds,
    /// Rows go only where the batch has the same key.
    ReplacesByKey,
    Anything,
}

impl Change {
    /// Whether each value that the columns held is sure to be there after the write.
    pub fn keeps_values_of(self, columns: &[String], key: &[String]) -> bool {
        match self {
            Self::Nothing | Self::Adds => true,
            Self::ReplacesByKey => columns
                .iter()
                .all(|column| key.iter().any(|part| part.eq_ignore_ascii_case(column))),
            Self::Anything => false,
        }
    }
}

/// What came of staging and judging.
pub struct Verdict {
    pub judged: Judged,
    pub batch_rows: Option<u64>,
    pub removed_rows: Option<u64>,
    pub change: Change,
    /// What the write changes besides rows.
    pub remarks: Vec<String>,
    pub loaded_at: Option<NaiveDateTime>,
}

/// The model's report, and what changed if it was published.
pub fn build(
    context: &Context,
    engine: &dyn Engine,
    index: usize,
) -> (ModelOutcome, Option<Change>) {
    let (model, started) = (context.model(index), Instant::now());
    engine.monitor().show(format!("building {}", model.name));
    let mut report = ModelOutcome::of_model(model);
    let change = Build::new(context, engine, index).and_then(|build| build.attempt(&mut report));
    let change = change.unwrap_or_else(|problem| {
        report.problem = Some(problem.at(model.body.place(None)));
        None
    });
    if engine.monitor().is_cancelled()
        && !report.may_be_published
        && report.problems().next().is_some()
    {
        (report.checks, report.problem) = (
            Vec::new(),
            Some(Problem::new("it was interrupted, and rolled back")),
        );
    }
    report.settle(started, &model.privacy(engine.dialect().lexicon()));
    (report, change)
}

impl<'a> Build<'a> {
    fn new(context: &'a Context, engine: &'a dyn Engine, index: usize) -> Result<Self> {
        let model = context.model(index);
        if let Some(refusal) = &model.refusal {
            return Err(refusal.clone());
        }
        let table = engine.search_path().full_name(&model.table);
        let old_rows = match context
            .existing(index)
            .filter(|old| !old.is_view)
            .map(|old| old.rows)
        {
            Some(Some(rows)) => rows,
            Some(None) => count_rows(engine, &table)?,
            None => 0,
        };
        let is_incremental = context.adds_to_table(index) && old_rows > 0;
        let body = compile(model, is_incremental, engine)?;
        Ok(Self {
            context,
            engine,
            index,
            model,
            body,
            table,
            old_rows,
            is_incremental,
        })
    }

    fn attempt(&self, report: &mut ModelOutcome) -> Result<Option<Change>> {
        self.refuse_to_lose_rows()?;
        let adds_to_table = self.context.adds_to_table(self.index);
        let mut draft = self
            .engine
            .draft(&self.table, self.context.existing(self.index))?;
        let verdict = if adds_to_table {
            increment::add(self, draft.as_mut())?
        } else {
            self.replace(draft.as_mut())?
        };
        let file_notes = draft.take_file_notes();
        files::refuse_doubts(self, &file_notes)?;
        report.warnings.extend(
            file_notes
                .skipped
                .iter()
                .map(|lines| Problem::new(&lines.note)),
        );
        let table_rows = verdict.judged.table_rows;
        report.row_count = verdict.batch_rows.or(table_rows);
        report.checks = verdict.judged.into_reports();
        let children = Children {
            context: self.context,
            parent: self.index,
            change: verdict.change,
        };
        let is_blocked = |report: &ModelOutcome| report.checks.iter().any(CheckOutcome::blocks);
        if !is_blocked(report) {
            report
                .checks
                .extend(self.judge_children(&children, draft.as_mut())?);
        }
        if is_blocked(report) {
            return Ok(None);
        }
        if verdict.change != Change::Nothing {
            let marker = self.next_marker(&children, table_rows, verdict.loaded_at);
            if !publish(self.engine, draft, &marker, report) {
                return Ok(None);
            }
        }
        report.table_row_count = table_rows.filter(|_| adds_to_table);
        report.removed_row_count = verdict.removed_rows;
        report.message = (!verdict.remarks.is_empty()).then(|| verdict.remarks.join(", "));
        Ok(Some(verdict.change).filter(|change| *change != Change::Nothing))
    }

    fn refuse_to_lose_rows(&self) -> Result<()> {
        let Some(existing) = self.context.existing(self.index) else {
            return Ok(());
        };
        let (table, kind) = (&self.model.table, self.model.write.kind);
        match &existing.marker {
            None if !self.context.options.adopt => Err(Problem::new(format!(
                "{table} exists, and rowgate did not build it"
            ))
            .help("run once with --adopt to let the model take it over, or rename the model")),
            Some(marker)
                if holds_earlier_runs(marker)
                    && !kind.is_incremental()
                    && !self.context.is_full_refresh(self.index) =>
            {
                let (was, is, rows) = (&marker.kind, kind.name(), count(self.old_rows, "old row"));
                Err(Problem::new(format!(
                    "{table} was built up as kind `{was}`; as kind `{is}` it would lose the rows of earlier runs"
                ))
                .help(format!(
                    "keep an incremental kind; or, to have its {rows} dropped, run this model alone with --full-refresh"
                )))
            }
            _ => Ok(()),
        }
    }

    fn replace(&self, draft: &mut dyn Draft) -> Result<Verdict> {
        let load = Load::plan(self, load::fills_whole_days(self, draft, None)?, None)?;
        let staged = draft
            .replace(&load.query, self.model.is_view())
            .map_err(|error| self.in_query(error, &load))?;
        let needs_no_query = self.body.checks.is_empty()
            && !self.model.write.kind.is_incremental()
            && (self.model.is_view() || staged.rows.is_some());
        let judged = if needs_no_query {
            Judged {
                reports: Vec::new(),
                table_rows: staged.rows,
            }
        } else {
            let relation = self.describe(&staged)?;
            let window = load.inspect(self, &relation)?;
            self.expose_to_checks(draft)?;
            // The batch is the whole table, so one query serves constraints, audits and warnings.
            self.judge().judge(
                Rows {
                    window: window.as_ref(),
                    ..Rows::all_of(&relation, self.baseline())
                },
                |_| true,
            )
        };
        Ok(Verdict {
            judged,
            batch_rows: staged.rows,
            removed_rows: Some(self.old_rows),
            change: Change::Anything,
            remarks: draft
                .dropped()
                .iter()
                .map(|attachment| format!("{attachment} dropped"))
                .collect(),
            loaded_at: load.loaded_at,
        })
    }

    /// Whether the engine looks up the model's table for the check. Where an argument names it, the judge does.
    pub fn reads_own_table_by_name(&self, check: &Declared) -> bool {
        let project = self.context.project;
        project
            .behind_check(self.index, check)
            .contains(&self.index)
            && !project.graph.reads_only(self.index, check, self.index)
    }

    /// Lets the model's checks read its table as it would be published.
    pub fn expose_to_checks(&self, draft: &mut dyn Draft) -> Result<()> {
        let graph = &self.context.project.graph;
        let checks = self
            .body
            .checks
            .iter()
            .filter(|check| self.reads_own_table_by_name(check));
        let read: Vec<TableName> = checks
            .flat_map(|check| &graph.check_inputs(self.index, check).names)
            .cloned()
            .collect();
        if !read.is_empty() {
            draft.expose(&read)?;
        }
        Ok(())
    }

    fn judge_children(
        &self,
        children: &Children,
        draft: &mut dyn Draft,
    ) -> Result<Vec<CheckOutcome>> {
        let read = children.tables_read();
        // An atomic run judges them once all its models are written.
        if read.is_empty() || children.change == Change::Nothing || self.context.options.atomic {
            return Ok(Vec::new());
        }
        draft.expose(&read)?;
        Ok(children.judge(self.engine))
    }

    /// A parent that the reference was not judged against when that was published, nor since.
    pub fn parent_that_skipped(&self, reference: &Declared) -> Option<usize> {
        let context = self.context;
        let judged_at = context
            .marker(self.index)
            .and_then(|marker| marker.parents_judged_at);
        let has_skipped = |parent: &usize| {
            *parent != self.index
                && context
                    .marker(*parent)
                    .is_some_and(|marker| marker.children_skipped_at > judged_at)
        };
        context
            .project
            .behind_check(self.index, reference)
            .into_iter()
            .find(has_skipped)
    }

    fn next_marker(
        &self,
        children: &Children,
        rows: Option<u64>,
        loaded_at: Option<NaiveDateTime>,
    ) -> Marker {
        let (kind, old, now) = (
            self.model.write.kind,
            self.context.marker(self.index),
            Utc::now().timestamp_micros(),
        );
        let mut marker = Marker {
            kind: kind.name().to_owned(),
            rows,
            loaded_at,
            children_skipped_at: old.and_then(|old| old.children_skipped_at),
            parents_judged_at: old.and_then(|old| old.parents_judged_at),
        };
        if children.leaves_out_incremental_child() {
            marker.children_skipped_at = Some(now);
        }
        let is_caught_up = |reference: &Declared| {
            self.context.is_full_refresh(self.index)
                || self.parent_that_skipped(reference).is_some()
        };
        if kind.is_incremental()
            && self
                .body
                .checks
                .iter()
                .filter(|check| check.is_reference())
                .any(is_caught_up)
        {
            marker.parents_judged_at = Some(now);
        }
        marker
    }

    pub fn judge(&self) -> Judge<'_> {
        self.engine
            .monitor()
            .show(format!("checking {}", self.model.name));
        Judge::of_model(
            self.engine,
            self.model,
            &self.body.checks,
            &self.context.options.listing,
        )
    }

    pub fn baseline(&self) -> Baseline {
        judge::baseline(self.context.last_row_count(self.index))
    }

    /// The staged rows, under the model's name.
    pub fn describe(&self, staged: &Staged) -> Result<Relation> {
        let relation = self.engine.describe(&Source::Table(staged.table.clone()))?;
        let storage = if staged.rows.is_some_and(|rows| rows < SMALL_ROWS) {
            Storage::Small
        } else {
            relation.storage
        };
        Ok(Relation {
            name: self.model.table.to_string(),
            alias: self.table.table().to_owned(),
            storage,
            ..relation
        })
    }

    pub fn in_query(&self, error: SqlError, load: &Load) -> Problem {
        let offset = error
            .offset
            .and_then(|offset| offset.checked_sub(load.query_start?));
        // DuckDB gives no place for a file that it cannot read, but names it.
        let tokens = self
            .engine
            .dialect()
            .lexicon()
            .code(self.body.query())
            .unwrap_or_default();
        let is_named = |token: &&Token| {
            token.kind == Kind::String
                && error.text.mentions(&format!("\"{}\"", unquote(token.text)))
        };
        let offset = offset.or_else(|| Some(tokens.iter().find(is_named)?.span.start + 1));
        Problem::from(error).at(self.body.place(offset))
    }
}

/// A kind that only a later release knows may keep its rows too.
fn holds_earlier_runs(marker: &Marker) -> bool {
    ModelKind::parse(&marker.kind).map_or(true, ModelKind::is_incremental)
}

fn count_rows(engine: &dyn Engine, table: &TableName) -> Result<u64> {
    let rows = engine.query(&format!(
        "SELECT count(*) FROM {}",
        table.sql(engine.dialect())
    ))?;
    let count = rows
        .concat()
        .pop()
        .flatten()
        .and_then(|count| count.parse().ok());
    count.ok_or_else(|| Problem::new(format!("the rows of {table} could not be counted")))
}

/// Whether the draft was surely published. If not, the report says why.
fn publish(
    engine: &dyn Engine,
    draft: Box<dyn Draft + '_>,
    marker: &Marker,
    report: &mut ModelOutcome,
) -> bool {
    match engine.monitor().while_committing(|| draft.publish(marker)) {
        Ok(Published::Surely) => return true,
        Ok(Published::Perhaps(error)) => {
            report.may_be_published = true;
            report.problem = Some(
                Problem::from(error).help("look at the table before you load this batch again"),
            );
        }
        // The query is not at fault, so it is not pointed at.
        Err(error) => report.problem = Some(error.into()),
    }
    false
}
