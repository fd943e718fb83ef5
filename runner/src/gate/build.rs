//! Takes one model through the gate.

use std::time::Instant;

use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Relation, Storage, TableName};

use super::judge::Judged;
use super::{Judge, Options, Rows, evidence, increment};
use crate::engine::{Alteration, Draft, Engine, Existing, Marker, Published, SqlError, Staged};
use crate::problem::{Problem, Result};
use crate::project::settings::Kind;
use crate::project::{Body, Model};
use crate::report::ModelReport;
use crate::{interrupt, progress};

/// Below this, planning a further scan takes longer than reading the rows.
const SMALL_ROWS: u64 = 200_000;

/// One model on its way through the gate.
pub struct Build<'a> {
    pub engine: &'a dyn Engine,
    pub model: &'a Model,
    pub body: &'a Body,
    pub options: &'a Options,
    pub table: TableName,
    pub marker: Option<&'a Marker>,
    /// What `is_incremental()` is.
    pub is_incremental: bool,
}

/// What came of staging and judging.
pub struct Verdict {
    pub judged: Judged,
    pub batch_rows: Option<u64>,
    pub changes_table: bool,
    pub alterations: Vec<Alteration>,
}

pub fn build(engine: &dyn Engine, model: &Model, existing: Option<&Existing>, options: &Options) -> ModelReport {
    let started = Instant::now();
    let mut report = ModelReport::of_model(model);
    if let Err(problem) = attempt(engine, model, existing, options, &mut report) {
        report.problem = Some(problem.at(model.body.place(None)));
    }
    if interrupt::is_requested() && !report.may_be_published && report.problems().next().is_some() {
        (report.checks, report.problem) = (Vec::new(), Some(Problem::new("it was interrupted, and rolled back")));
    }
    report.settle(started);
    report
}

fn attempt(
    engine: &dyn Engine,
    model: &Model,
    existing: Option<&Existing>,
    options: &Options,
    report: &mut ModelReport,
) -> Result<()> {
    progress::show(format!("building {}", model.name));
    model.refusal.clone().map_or(Ok(()), Err)?;
    let full_refresh = model.write.full_refresh.unwrap_or(options.full_refresh);
    refuse_to_lose_rows(model, existing, options.adopt, full_refresh)?;
    let table = engine.home().full_name(&model.table);
    let adds_to_table =
        model.write.kind.is_incremental() && !full_refresh && existing.is_some_and(|existing| !existing.is_view);
    let is_incremental =
        adds_to_table && !engine.query(&format!("SELECT 1 FROM {} LIMIT 1", table.sql(engine.dialect())))?.is_empty();
    let marker = existing.and_then(|existing| existing.marker.as_ref());
    let build = Build { engine, model, body: model.body_when(is_incremental), options, table, marker, is_incremental };
    let load = increment::Load::plan(&build)?;
    let mut draft = engine.draft(&build.table, existing)?;
    let mut verdict = if adds_to_table {
        increment::add(&build, &load, draft.as_mut())?
    } else {
        build.replace(&load, draft.as_mut())?
    };
    let (blocks, table_rows) = (verdict.judged.blocks(), verdict.judged.table_rows);
    verdict.judged.reports.sort_by_key(|(index, _)| *index);
    report.checks = verdict.judged.reports.into_iter().map(|(_, report)| report).collect();
    report.row_count = verdict.batch_rows.or(table_rows);
    report.table_row_count = table_rows.filter(|_| adds_to_table && !blocks);
    if !blocks && verdict.changes_table {
        let marker = Marker { kind: model.write.kind, rows: table_rows, loaded_at: load.loaded_at };
        match interrupt::holding(|| draft.publish(&marker)) {
            Ok(Published::Surely) => {}
            Ok(Published::Perhaps(error)) => {
                report.may_be_published = true;
                report.problem = Some(Problem::from(error).help("look at the table before you load this batch again"));
            }
            // The query is not at fault, so it is not pointed at.
            Err(error) => report.problem = Some(error.into()),
        }
        let changes: Vec<String> = verdict.alterations.iter().map(ToString::to_string).collect();
        report.message = (!changes.is_empty() && report.problem.is_none()).then(|| changes.join(", "));
    }
    Ok(())
}

fn refuse_to_lose_rows(model: &Model, existing: Option<&Existing>, adopt: bool, full_refresh: bool) -> Result<()> {
    match existing.map(|existing| &existing.marker) {
        Some(None) if !adopt => Err(Problem::new(format!("{} exists, and rowgate did not build it", model.table))
            .help("run once with --adopt to let the model take it over, or rename the model")),
        Some(Some(marker)) if marker.kind.is_incremental() && !model.write.kind.is_incremental() && !full_refresh => {
            let (was, is) = (marker.kind.name(), model.write.kind.name());
            Err(Problem::new(format!(
                "{} was built up as kind `{was}`; as kind `{is}` it would lose the rows of earlier runs",
                model.table
            ))
            .help("run once with --full-refresh if that is meant"))
        }
        _ => Ok(()),
    }
}

impl Build<'_> {
    fn replace(&self, load: &increment::Load, draft: &mut dyn Draft) -> Result<Verdict> {
        let as_view = self.model.write.kind == Kind::View;
        let staged = draft.replace(&load.query, as_view).map_err(|error| self.in_query(error, load))?;
        let verdict =
            |judged| Verdict { judged, batch_rows: staged.rows, changes_table: true, alterations: Vec::new() };
        if self.body.checks.is_empty() && !self.model.write.kind.is_incremental() && (as_view || staged.rows.is_some())
        {
            return Ok(verdict(Judged { reports: Vec::new(), table_rows: staged.rows }));
        }
        let relation = self.describe(&staged)?;
        let window = load.inspect(self, &relation)?;
        // The batch is the whole table, so one query serves constraints, audits and warnings.
        let judged =
            self.judge().judge(Rows { window: window.as_ref(), ..Rows::all_of(&relation, self.baseline()) }, |_| true);
        Ok(verdict(judged))
    }

    pub fn judge(&self) -> Judge<'_> {
        progress::show(format!("checking {}", self.model.name));
        Judge {
            engine: self.engine,
            name: &self.model.name,
            own_table: self.engine.home().key(&self.table),
            declared: &self.body.checks,
            privacy: self.model.privacy(self.engine.dialect().lexicon()),
            listing: &self.options.listing,
        }
    }

    pub fn baseline(&self) -> Baseline {
        self.marker.and_then(|marker| marker.rows).map_or(Baseline::FirstRun, Baseline::Rows)
    }

    /// The staged rows, under the model's name.
    pub fn describe(&self, staged: &Staged) -> Result<Relation> {
        let relation = self.engine.describe(&Source::Table(staged.table.clone()))?;
        let storage = if staged.rows.is_some_and(|rows| rows < SMALL_ROWS) { Storage::Small } else { relation.storage };
        Ok(Relation { name: self.model.table.to_string(), alias: self.table.table().to_owned(), storage, ..relation })
    }

    pub fn in_query(&self, error: SqlError, load: &increment::Load) -> Problem {
        let offset = error.offset.and_then(|offset| offset.checked_sub(load.query_start?));
        // DuckDB gives no place for a file that it cannot read, but names it.
        let mut names = error.message.split('"').skip(1).step_by(2);
        let offset = offset.or_else(|| names.find_map(|name| Some(self.body.query().find(&format!("'{name}'"))? + 1)));
        let privacy = self.model.privacy(self.engine.dialect().lexicon());
        Problem::new(evidence::without_values(error.message, &privacy)).at(self.body.place(offset))
    }
}
