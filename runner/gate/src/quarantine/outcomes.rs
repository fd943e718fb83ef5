//! Each quarantine rule's outcome, from the rows that the batch had set aside.

use rowgate_constraints::problem::Result;
use rowgate_constraints::{Check, Reading, Select, count, seal};
use rowgate_project::Declared;
use rowgate_project::quarantine::Limit;
use serde_json::Map;

use super::rows::{Rows, has_failed};
use super::sift::Sifted;
use crate::compile::Compiled;
use crate::judge::{Mask, SAMPLES, Scope, export_rows, judge_for, shareable};
use crate::outcome::{CheckOutcome, Status};
use crate::query::column_names;
use crate::{FailureOutput, failure_output, query};

pub struct RuleOutcomes<'a> {
    pub compiled: &'a Compiled<'a>,
    /// The whole batch.
    pub batch: &'a Rows,
    pub sifted: &'a Sifted,
}

impl RuleOutcomes<'_> {
    /// Each outcome, with the index of its check. Past a limit, a rule that set rows aside has failed.
    pub fn all(&self) -> Result<Vec<(usize, CheckOutcome)>> {
        let compiled = self.compiled;
        let binder = judge_for(compiled).binder(Declared::quarantines);
        let bindings = binder
            .bind(Scope::whole(&self.batch.relation, compiled.past()))
            .all_bound()?;
        let mut outcomes = Vec::new();
        for (index, check) in &bindings.bound {
            outcomes.push((*index, self.of_rule(*index, check)?));
        }
        Ok(outcomes)
    }

    fn of_rule(&self, index: usize, check: &Check) -> Result<CheckOutcome> {
        let declared = &self.compiled.body.checks[index];
        let reading = self.reading(check)?;
        let mut outcome = CheckOutcome::of_reading(declared, &reading);
        outcome.shareable = shareable(&reading, declared);
        if reading.passed {
            return Ok(outcome);
        }
        outcome.help = self.passed_limit(check, &reading);
        if outcome.help.is_none() {
            outcome.status = Status::Quarantined;
        }
        self.add_samples(check, &mut outcome)?;
        self.add_offending_rows(index, check, &mut outcome);
        Ok(outcome)
    }

    fn rows_that_failed(&self, check: &Check) -> Select {
        let dialect = self.compiled.engine.dialect();
        let alias = dialect.identifier(&self.batch.relation.alias);
        Select::from(format!(
            "({}) AS {alias}",
            query::union_of(&self.sifted.failed)
        ))
        .filter(has_failed(&check.rule.text, dialect))
    }

    fn count(&self, rows: Select) -> Result<u64> {
        Ok(query::count_rows(
            self.compiled.engine,
            rows,
            &[&self.batch.relation],
        )?)
    }

    fn reading(&self, check: &Check) -> Result<Reading> {
        let rows = match check.filter() {
            Some(filter) => self.count(
                self.batch
                    .select(self.compiled.engine.dialect())
                    .filter(filter),
            )?,
            None => self.batch.count,
        };
        let violations = if self.sifted.failed_count == 0 {
            0
        } else {
            self.count(self.rows_that_failed(check))?
        };
        let mut null_keys = 0;
        if violations > 0 && check.rule.definition.traits.refuses_null_keys {
            let is_null: Vec<String> = check
                .key()
                .iter()
                .map(|part| format!("{} IS NULL", part.sql))
                .collect();
            null_keys = self.count(self.rows_that_failed(check).filter(is_null.join(" OR ")))?;
        }
        Ok(Reading {
            passed: violations == 0,
            rows,
            violations: Some(violations),
            noted: null_keys,
            observed: None,
            failed_groups: None,
            usual: None,
        })
    }

    /// What to do, if the model's limit or the rule's own is passed.
    fn passed_limit(&self, check: &Check, reading: &Reading) -> Option<String> {
        let limit = self.compiled.node.write.quarantine_limit;
        if !limit.allows(self.sifted.failed_count, self.batch.count) {
            return Some(format!(
                "{} of the batch's {} would be set aside, and the limit is {limit}; mend the source, or \
                 allow more with `-- @quarantine_limit: …`",
                self.sifted.failed_count,
                count(self.batch.count, "row")
            ));
        }
        let own_limit = Limit::Share(check.rule.stated_tolerance()?);
        let is_within = own_limit.allows(reading.violations?, reading.rows);
        (!is_within).then(|| {
            format!("this rule may set aside at most {own_limit} of the rows that it judges")
        })
    }

    fn add_samples(&self, check: &Check, outcome: &mut CheckOutcome) -> Result<()> {
        let (engine, relation) = (self.compiled.engine, &self.batch.relation);
        let dialect = engine.dialect();
        let columns = check.columns();
        if columns.is_empty() {
            return Ok(());
        }
        let as_text = |column| {
            format!(
                "CAST({} AS {})",
                relation.value(column, dialect).sql,
                dialect.text_type()
            )
        };
        let texts: Vec<String> = columns.iter().map(|column| as_text(column)).collect();
        let samples = self
            .rows_that_failed(check)
            .list(&texts)
            .group_by(texts)
            .order_by(["ALL NULLS LAST"]);
        let privacy = self.compiled.privacy();
        for row in query::rows(engine, &samples.limit(Some(SAMPLES)), &[relation])? {
            let mut sample = Map::new();
            for (column, text) in columns.iter().zip(row) {
                sample.insert(column.name.clone(), Mask(&privacy).value(column, text));
            }
            outcome.samples.push(sample);
        }
        Ok(())
    }

    fn add_offending_rows(&self, index: usize, check: &Check, outcome: &mut CheckOutcome) {
        let Compiled {
            engine,
            node,
            context,
            ..
        } = self.compiled;
        let FailureOutput::Folder(folder) = &context.options.failure_output else {
            outcome.list_command = context.options.failure_output.command(&node.name);
            return;
        };
        let relation = &self.batch.relation;
        let rows = self
            .rows_that_failed(check)
            .list(column_names(relation, engine.dialect()));
        let sql = seal(&rows.to_string(), &[relation], engine.dialect());
        let file = failure_output::file_name(&node.name, index, check.rule.definition.name);
        match export_rows(*engine, &sql, folder, &file) {
            Ok(path) => outcome.failures_file = Some(path),
            Err(problem) => outcome.problem = Some(problem.revealed(&self.compiled.privacy())),
        }
    }
}
