//! Turns a relation's checks into outcomes: binds, measures, masks, and gathers evidence.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Check, Privacy, Reading, Select, Subject, TableId};
use rowgate_engine::{Engine, ErrorKind, Row, SqlError};
use rowgate_project::{Declared, Node};

use super::bind::Binder;
use super::evidence::Evidence;
use super::mask::{self, Mask};
use super::measure::{self, Measured, Query};
use super::scope::Scope;
use crate::outcome::CheckOutcome;
use crate::{FailureOutput, query};

pub struct Judge<'a> {
    pub engine: &'a dyn Engine,
    /// The node or relation, as a command line names it.
    pub name: &'a str,
    /// The table that the rows are, or will be, published as.
    pub own_table: Option<TableId>,
    /// All its checks, of which a call may judge some.
    pub declared: &'a [Declared],
    pub privacy: Privacy,
    pub failure_output: &'a FailureOutput,
}

pub struct Verdicts {
    /// Each outcome, with the index of its check.
    pub outcomes: Vec<(usize, CheckOutcome)>,
    pub table_rows: Option<u64>,
}

impl Verdicts {
    pub fn block(&self) -> bool {
        self.outcomes.iter().any(|(_, outcome)| outcome.blocks())
    }

    /// Adds the outcomes of the checks that have none yet.
    pub fn add_unjudged(&mut self, mut outcomes: Vec<(usize, CheckOutcome)>) {
        outcomes.retain(|(index, _)| self.outcomes.iter().all(|(judged, _)| judged != index));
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
            declared,
            privacy: privacy.clone(),
            failure_output: &FailureOutput::NotOffered,
        }
    }

    pub fn judge(&self, scope: Scope, is_wanted: impl Fn(&Declared) -> bool) -> Verdicts {
        let binder = self.binder(is_wanted);
        let bindings = binder.bind(scope);
        let (results, table_rows) = measure::all(self.engine, &bindings.checks(), scope.table);
        let mut outcomes = Vec::new();
        for ((index, check), result) in bindings.bound.iter().zip(results) {
            let outcome = match result {
                Ok(measured) => self.outcome(*index, check, measured, scope),
                Err(error) => self.error_outcome(*index, explain_error(error)),
            };
            outcomes.push((*index, outcome));
        }
        for (index, problem) in bindings.refused {
            outcomes.push((index, self.error_outcome(index, problem)));
        }
        Verdicts {
            outcomes,
            table_rows,
        }
    }

    /// `None` unless one query finds that every wanted check holds.
    pub fn judge_if_all_hold(
        &self,
        scope: Scope,
        is_wanted: impl Fn(&Declared) -> bool,
    ) -> Option<Verdicts> {
        let binder = self.binder(is_wanted);
        let bindings = binder.bind(scope).all_bound().ok()?;
        let (results, table_rows) = measure::at_once(self.engine, &bindings.checks(), scope.table)?;
        let mut outcomes = Vec::new();
        for ((index, check), measured) in bindings.bound.iter().zip(results) {
            if !measured.reading.passed {
                return None;
            }
            outcomes.push((*index, self.outcome(*index, check, measured, scope)));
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
        let as_text = |name: &String| {
            format!(
                "CAST(__rows.{} AS {})",
                dialect.identifier(name),
                dialect.text_type()
            )
        };
        let key: Vec<String> = declared.rule.args.columns.iter().map(as_text).collect();
        let keys = Select::from(format!("({}) AS __rows", check.offenders_sql()))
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
    ) -> CheckOutcome {
        let declared = &self.declared[index];
        let reading = Mask(&self.privacy).reading(measured.reading, declared, check);
        let mut outcome = CheckOutcome::of_reading(declared, &reading);
        outcome.uniqueness = measured
            .distinct_keys
            .map(|keys| keys.max(1) as f64 / reading.rows.max(1) as f64);
        outcome.shareable = mask::shareable(&reading, declared);
        if reading.passed {
            return outcome;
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
        if check.rule.definition.family == Family::Row || (scope.replaces_rows && !forbids_repeats)
        {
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
