//! Judges a published model that the run does not build: a view that is about to be read, or a model whose verdicts
//! rest on a table that the run has changed.

use std::time::Instant;

use rowgate_constraints::problem::Problem;
use rowgate_constraints::source::Source;
use rowgate_engine::Engine;
use rowgate_project::{Declared, Severity};

use crate::context::Context;
use crate::judge::baseline;
use crate::outcome::{ModelOutcome, Status};
use crate::{Judge, Rows};

pub struct Recheck<'a> {
    model: usize,
    checks: Vec<&'a Declared>,
    /// A model that this run has changed, and that the checks depend on.
    changed: Option<usize>,
}

impl<'a> Recheck<'a> {
    /// `None` if none of the model's checks is in doubt.
    pub fn plan(
        context: &Context<'a>,
        index: usize,
        has_changed: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        let (project, model) = (context.project, context.model(index));
        context.existing(index)?;
        let mut checks: Vec<&Declared> = model
            .published_checks()
            .iter()
            .filter(|check| check.severity != Severity::Warns)
            .collect();
        if checks.is_empty() {
            return None;
        }
        let changed_rows = project
            .behind([index])
            .into_iter()
            .find(|table| has_changed(*table));
        let is_read = context.views_read.contains(&index) && model.is_published();
        if is_read || changed_rows.is_some() {
            return Some(Self {
                model: index,
                checks,
                changed: changed_rows,
            });
        }
        // A reference was judged before its parent was published.
        checks.retain(|check| !check.is_reference());
        let changed_input = |check: &Declared| {
            project
                .behind_check(index, check)
                .into_iter()
                .find(|table| has_changed(*table))
        };
        checks.retain(|check| changed_input(check).is_some());
        let changed = changed_input(checks.first()?);
        Some(Self {
            model: index,
            checks,
            changed,
        })
    }

    /// `None` if all the checks hold.
    pub fn judge(&self, context: &Context, engine: &dyn Engine) -> Option<ModelOutcome> {
        let (model, started) = (context.model(self.model), Instant::now());
        engine.monitor().show(format!("checking {}", model.name));
        let mut report = ModelOutcome {
            only_checked: true,
            ..ModelOutcome::of_model(model)
        };
        match engine.describe(&Source::Table(engine.search_path().full_name(&model.table))) {
            Ok(relation) => {
                let judge = Judge::of_model(
                    engine,
                    model,
                    model.published_checks(),
                    &context.options.listing,
                );
                let rows = Rows::all_of(&relation, baseline(context.last_row_count(self.model)));
                let judged = judge.judge(rows, |check| {
                    self.checks.iter().any(|own| std::ptr::eq(*own, check))
                });
                report.row_count = judged.table_rows;
                report.checks = judged.into_reports();
            }
            Err(error) => {
                report.problem = Some(Problem::from(error).help("build it with `rowgate run`"))
            }
        }
        if report.problem.is_none()
            && report
                .checks
                .iter()
                .all(|check| check.status == Status::Passed)
        {
            return None;
        }
        self.explain(context, &mut report);
        report.settle(started, &model.privacy(engine.dialect().lexicon()));
        Some(report)
    }

    fn explain(&self, context: &Context, report: &mut ModelOutcome) {
        let Some(changed) = self.changed.map(|changed| &context.model(changed).name) else {
            report.message = Some("not built, but checked because this run reads it".to_owned());
            return;
        };
        report.message = Some(format!(
            "not built, but checked because this run changed {changed}"
        ));
        if context.model(self.model).is_view() {
            return;
        }
        for check in report
            .checks
            .iter_mut()
            .filter(|check| check.status != Status::Passed)
        {
            // The command would build the table anew, and so not find these rows.
            check.list_command = None;
            check.help = Some(format!(
                "bring it up to date with `rowgate run {}`, or run `{changed}+` from the start",
                report.name
            ));
        }
    }
}
