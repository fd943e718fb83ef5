//! Turns a relation's checks into outcomes: binds, measures, masks, and gathers evidence.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Check, Privacy, Reading, Select, Subject, TableId};
use rowgate_engine::{Engine, ErrorKind, Row, SqlError};
use rowgate_project::write::ModelKind;
use rowgate_project::{Declared, Node};

use super::bind::Binder;
use super::diagnosis::Write;
use super::evidence::{EmptyRows, Evidence};
use super::mask::{self, Mask};
use super::measure::{self, Measured, Query};
use super::scope::Scope;
use crate::outcome::{CheckOutcome, Status};
use crate::{FailureOutput, query};

/// Why a check is skipped after a column constraint has failed.
pub const WRONG_COLUMNS: &str = "the columns are not as declared";

pub struct Judge<'a> {
    pub engine: &'a dyn Engine,
    /// The node or relation, as a command line names it.
    pub name: &'a str,
    /// The table that the rows are, or will be, published as.
    pub own_table: Option<TableId>,
    /// How the rows are written, if they are a node's.
    pub kind: Option<ModelKind>,
    /// All its checks, of which a call may judge some.
    pub declared: &'a [Declared],
    pub privacy: Privacy,
    pub failure_output: &'a FailureOutput,
}

#[derive(Default)]
pub struct Verdicts {
    /// Each outcome, with the index of its check.
    pub outcomes: Vec<(usize, CheckOutcome)>,
    pub table_rows: Option<u64>,
}

impl Verdicts {
    pub fn block(&self) -> bool {
        self.outcomes.iter().any(|(_, outcome)| outcome.blocks())
    }

    pub fn has_error(&self) -> bool {
        let is_error = |(_, outcome): &(usize, CheckOutcome)| outcome.status == Status::Error;
        self.outcomes.iter().any(is_error)
    }

    /// Adds the outcomes of the checks that have none yet.
    pub fn add_unjudged(&mut self, mut outcomes: Vec<(usize, CheckOutcome)>) {
        outcomes.retain(|(index, _)| self.outcomes.iter().all(|(judged, _)| judged != index));
        self.outcomes.extend(outcomes);
    }

    /// Puts each of these outcomes that did not pass in the place of its check's own.
    pub fn overrule(&mut self, mut outcomes: Vec<(usize, CheckOutcome)>) {
        outcomes.retain(|(_, outcome)| outcome.status != Status::Passed);
        self.outcomes
            .retain(|(index, _)| outcomes.iter().all(|(other, _)| other != index));
        self.outcomes.extend(outcomes);
    }

    /// In the order in which the checks were written.
    pub fn into_outcomes(mut self) -> Vec<CheckOutcome> {
        self.outcomes.sort_by_key(|(index, _)| *index);
        self.outcomes
            .into_iter()
            .map(|(_, outcome)| outcome)
            .collect()
    }
}

impl<'a> Judge<'a> {
    pub fn of_node(
        engine: &'a dyn Engine,
        node: &'a Node,
        declared: &'a [Declared],
        failure_output: &'a FailureOutput,
    ) -> Self {
        Self {
            engine,
            name: &node.name,
            own_table: Some(node.id(engine.search_path())),
            kind: Some(node.write.kind),
            declared,
            privacy: node.privacy(engine.dialect().lexicon()),
            failure_output,
        }
    }

    /// For a relation that has no table of its own, and whose offending rows are not listed.
    pub fn of_relation(
        engine: &'a dyn Engine,
        name: &'a str,
        declared: &'a [Declared],
        privacy: &Privacy,
    ) -> Self {
        Self {
            engine,
            name,
            own_table: None,
            kind: None,
            declared,
            privacy: privacy.clone(),
            failure_output: &FailureOutput::NotOffered,
        }
    }

    pub fn judge(&self, scope: Scope, is_wanted: impl Fn(&Declared) -> bool) -> Verdicts {
        let (binder, mut outcomes) = self.binder_and_skips(scope, is_wanted);
        let bindings = binder.bind(scope);
        let (results, table_rows) = measure::all(self.engine, &bindings.checks(), scope.table);
        let empty_rows = EmptyRows::default();
        for ((index, check), result) in bindings.bound.iter().zip(results) {
            let outcome = match result {
                Ok(measured) => self.outcome(*index, check, measured, scope, &empty_rows),
                Err(error) => self.error_outcome(*index, explain_error(error)),
            };
            outcomes.push((*index, outcome));
        }
        for (index, problem) in bindings.refused {
            outcomes.push((index, self.error_outcome(index, problem)));
        }
        self.skip_errors_after_wrong_columns(&mut outcomes);
        Verdicts {
            outcomes,
            table_rows,
        }
    }

    /// A binder for the wanted checks, and outcomes for those among them that the scope cannot judge.
    fn binder_and_skips(
        &self,
        scope: Scope,
        is_wanted: impl Fn(&Declared) -> bool,
    ) -> (Binder<'a>, Vec<(usize, CheckOutcome)>) {
        let is_skipped = |check: &Declared| check.rule.needs_run() && scope.past.runs.is_none();
        let mut skipped = Vec::new();
        for (index, check) in self.declared.iter().enumerate() {
            if is_wanted(check) && is_skipped(check) {
                skipped.push((
                    index,
                    CheckOutcome::skipped(check, "only a run can judge it"),
                ));
            }
        }
        (
            self.binder(|check| is_wanted(check) && !is_skipped(check)),
            skipped,
        )
    }

    /// Once a column constraint has failed, the errors that follow from that would only hide it.
    fn skip_errors_after_wrong_columns(&self, outcomes: &mut [(usize, CheckOutcome)]) {
        let has_wrong_columns = outcomes.iter().any(|(index, outcome)| {
            self.declared[*index].judges_schema() && outcome.status == Status::Failed
        });
        for (index, outcome) in outcomes.iter_mut().filter(|_| has_wrong_columns) {
            if outcome.status == Status::Error {
                *outcome = CheckOutcome::skipped(&self.declared[*index], WRONG_COLUMNS);
            }
        }
    }

    /// `None` unless one query finds that every wanted check holds.
    pub fn judge_if_all_hold(
        &self,
        scope: Scope,
        is_wanted: impl Fn(&Declared) -> bool,
    ) -> Option<Verdicts> {
        let (binder, mut outcomes) = self.binder_and_skips(scope, is_wanted);
        let bindings = binder.bind(scope).all_bound().ok()?;
        let (results, table_rows) = measure::at_once(self.engine, &bindings.checks(), scope.table)?;
        for ((index, check), measured) in bindings.bound.iter().zip(results) {
            if !measured.reading.passed {
                return None;
            }
            let outcome = self.outcome(*index, check, measured, scope, &EmptyRows::default());
            outcomes.push((*index, outcome));
        }
        Some(Verdicts {
            outcomes,
            table_rows,
        })
    }

    /// The checks that hold. No evidence is gathered on the others.
    pub fn holding(
        &self,
        scope: Scope,
        is_wanted: impl Fn(&Declared) -> bool,
    ) -> Vec<&'a Declared> {
        let binder = self.binder(is_wanted);
        let bindings = binder.bind(scope);
        let (results, _) = measure::all(self.engine, &bindings.checks(), scope.table);
        let mut holding = Vec::new();
        for ((index, _), result) in bindings.bound.iter().zip(results) {
            if result.is_ok_and(|measured| measured.reading.passed) {
                holding.push(&self.declared[*index]);
            }
        }
        holding
    }

    /// The distinct values, as text, that the rows which break one check have in its columns. Empty
    /// if the check holds.
    pub fn offending_keys(&self, index: usize, scope: Scope, limit: usize) -> Result<Vec<Row>> {
        let declared = &self.declared[index];
        let binder = self.binder(|check| std::ptr::eq(check, declared));
        let bindings = binder.bind(scope).all_bound()?;
        let check = bindings.checks()[0];
        if measure::one(self.engine, check, scope.table)?.passed {
            return Ok(Vec::new());
        }
        let dialect = self.engine.dialect();
        let relation = check.subject.relation;
        let as_text = |column| {
            relation
                .value(column, dialect)
                .cast(dialect.text_type())
                .sql
        };
        let key: Vec<String> = check.columns().into_iter().map(as_text).collect();
        let alias = dialect.identifier(&relation.alias);
        let keys = Select::from(format!("({}) AS {alias}", check.offenders_sql()))
            .list(&key)
            .group_by(key)
            .limit(Some(limit as u64));
        Ok(query::rows(self.engine, &keys, &[scope.table])?)
    }

    /// The one query that [`Self::judge`] would run for all checks.
    pub fn sql(&self, scope: Scope) -> Result<String> {
        let binder = self.binder(|_| true);
        let bindings = binder.bind(scope).all_bound()?;
        Ok(Query::plan(self.engine, &bindings.checks(), scope.table).sql)
    }

    pub fn binder(&self, is_wanted: impl Fn(&Declared) -> bool) -> Binder<'a> {
        Binder::new(
            self.engine,
            self.declared,
            self.own_table.as_ref(),
            is_wanted,
        )
    }

    fn error_outcome(&self, index: usize, problem: Problem) -> CheckOutcome {
        let declared = &self.declared[index];
        CheckOutcome::of_problem(declared, problem.at(declared.place.clone()), &self.privacy)
    }

    fn outcome(
        &self,
        index: usize,
        check: &Check,
        measured: Measured,
        scope: Scope,
        empty_rows: &EmptyRows,
    ) -> CheckOutcome {
        let declared = &self.declared[index];
        let mut reading = Reading {
            usual: check.usual(),
            ..measured.reading
        };
        if let Some(sql) = check.late_metric_sql().filter(|_| !reading.passed) {
            // The verdict stands without it.
            reading.observed = query::value(self.engine, &sql).ok().flatten();
        }
        let mask = Mask(&self.privacy);
        if let Some(problem) = mask.keeps_out_of_history(declared, check) {
            return self.error_outcome(index, problem);
        }
        let reading = mask.reading(reading, declared, check);
        let mut outcome = CheckOutcome::of_reading(declared, &reading);
        outcome.uniqueness = measured
            .distinct_keys
            .map(|keys| keys.max(1) as f64 / reading.rows.max(1) as f64);
        outcome.shareable = mask::shareable(&reading, declared);
        if reading.passed {
            return outcome;
        }
        if reading.usual.is_some() && outcome.blocks() {
            let name = declared.rule.definition.name;
            outcome.help = Some(format!(
                "if the change is real, publish it with --waive {name}, and the check learns from it"
            ));
        }
        if let Some(violations) = self.old_violations(check, &reading, scope) {
            outcome.append(&format!(
                ". The table already holds {violations} of these, before this batch. Mend those \
                 rows, or run this model alone with --full-refresh: all its old rows will then be \
                 dropped"
            ));
        }
        let evidence = Evidence {
            engine: self.engine,
            privacy: &self.privacy,
            failure_output: self.failure_output,
            name: self.name,
            index,
            check,
            write: Write::of(self.kind, declared),
            empty_rows,
        };
        evidence.add_to(&mut outcome, measured.repeats);
        outcome
    }

    /// How many violations the old rows have on their own, if those are surely at fault.
    fn old_violations(&self, check: &Check, reading: &Reading, scope: Scope) -> Option<u64> {
        let kept = scope.kept?;
        let with_batch = reading.violations?;
        // Taking out the replaced rows can itself open gaps and shift shares, but it cannot repeat
        // a key.
        let forbids_repeats = !check.key().is_empty() && check.rule.tolerance.is_zero();
        let judges_table = !matches!(check.rule.definition.family, Family::Row | Family::Schema)
            && !check.rule.on_batch;
        if !judges_table || (scope.replaces_rows && !forbids_repeats) {
            return None;
        }
        let subject = Subject {
            relation: kept,
            ..check.subject
        };
        let on_old_rows = Check::bind(check.rule, subject, self.engine.dialect()).ok()?;
        let old = measure::one(self.engine, &on_old_rows, kept).ok()?;
        let alone = old.violations?;
        if old.passed || alone == 0 {
            return None;
        }
        (alone == with_batch || (alone < with_batch && forbids_repeats)).then_some(alone)
    }
}

fn explain_error(error: SqlError) -> Problem {
    if error.kind != ErrorKind::NestedAggregate {
        return error.into();
    }
    Problem::new("a condition sees one row, so it cannot hold an aggregate or a window")
        .help("put that in a subquery, or compute it in the model")
}
