//! What a check knows of its model's earlier runs.

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Baseline, Metric, Rule};

use crate::history::{Entry, Recorded};

#[derive(Clone, Copy)]
pub struct Past<'a> {
    /// The rows that the table last had.
    pub table: Baseline<'a>,
    /// Absent unless it is a run that is being judged.
    pub runs: Option<Runs<'a>>,
}

#[derive(Clone, Copy)]
pub struct Runs<'a> {
    /// The rows of the last batch.
    pub batch: Baseline<'a>,
    /// The model's last published runs, if a check needs them, or why they cannot be read.
    pub published: std::result::Result<&'a [Recorded], &'a Problem>,
}

impl<'a> Past<'a> {
    /// For a relation that is no model.
    pub const UNKNOWN: Self = Self::of_table(Baseline::Unknown);

    pub const FIRST_RUN: Self = Self {
        table: Baseline::FirstRun,
        runs: Some(Runs {
            batch: Baseline::FirstRun,
            published: Ok(&[]),
        }),
    };

    /// For a table that is judged as it was published.
    pub const fn of_table(table: Baseline<'a>) -> Self {
        Self { table, runs: None }
    }

    /// What a rule on the change in the row count compares with.
    pub fn row_count(&self, rule: &Rule) -> Baseline<'a> {
        match self.runs {
            Some(runs) if rule.on_batch => runs.batch,
            _ => self.table,
        }
    }

    /// The rule's metric in each published run that has it. `None` if it has no metric, or no run
    /// is being judged.
    pub fn metrics(&self, rule: &Rule, lexicon: Lexicon) -> Result<Option<Vec<f64>>> {
        let (Some(runs), Some(_)) = (self.runs, rule.args.metric) else {
            return Ok(None);
        };
        let runs = runs.published.map_err(Problem::clone)?.iter();
        let metrics = runs.filter_map(|run| metric_in(&run.entry, rule, lexicon));
        Ok(Some(metrics.filter(|metric| metric.is_finite()).collect()))
    }
}

fn metric_in(entry: &Entry, rule: &Rule, lexicon: Lexicon) -> Option<f64> {
    // Every run has its row counts recorded, so a new check on those need not start from nothing.
    if rule.args.metric == Some(Metric::RowCount) && rule.filter.is_none() {
        let rows = match &rule.versions {
            _ if rule.on_batch => entry.row_count,
            None => entry.table_row_count.or(entry.row_count),
            Some(_) => None,
        };
        if let Some(rows) = rows {
            return Some(rows as f64);
        }
    }
    let has_same_metric = |text: &str| {
        Rule::parse_with(text, &[], lexicon).is_ok_and(|earlier| earlier.has_same_metric_as(rule))
    };
    let check = entry
        .checks
        .iter()
        .find(|check| has_same_metric(&check.rule))?;
    check.observed.as_ref()?.parse().ok()
}
