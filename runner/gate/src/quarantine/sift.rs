//! Splits rows into those that pass some rules and those that fail one.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{FAILED_RULES, ROW_ID, Relation, RowVerdicts, Select};
use rowgate_engine::{Draft, Replaced};
use rowgate_project::Declared;

use super::rows::Rows;
use crate::compile::Compiled;
use crate::judge::{Scope, judge_for};
use crate::query::{self, column_names};
use crate::snapshot::takes_its_place;

/// The published rows that the sifted ones are to join.
pub struct PublishedRows {
    pub rows: Relation,
    /// Those of them that a sifted row replaces if it passes.
    pub replaced: Replaced,
}

impl PublishedRows {
    /// The published rows that would stay beside these.
    pub fn beside(&self, compiled: &Compiled, rows: &Relation) -> Relation {
        if matches!(self.replaced, Replaced::Nothing) {
            return self.rows.clone();
        }
        let dialect = compiled.engine.dialect();
        // A snapshot passes over a row that is no new version, and keeps the current one.
        let snapshot = compiled.node.write.snapshot.as_ref();
        let only_if = snapshot.and_then(|snapshot| takes_its_place(snapshot, &self.rows, dialect));
        let staying = self
            .replaced
            .remaining_if(&self.rows.from, &rows.from, only_if, dialect);
        Relation {
            from: format!("({staying})"),
            ..self.rows.clone()
        }
    }
}

/// Rows after the rules have split them.
pub struct Sifted {
    /// A query for the rows that passed.
    pub passed: Select,
    /// Those rows, if they are in a table of their own already.
    passed_rows: Option<Rows>,
    /// Queries that together give the rows that failed, each with its `_failed_rules`. There is at
    /// least one.
    pub failed: Vec<Select>,
    pub failed_count: u64,
}

impl Sifted {
    /// For rows of which none fails.
    pub fn of_clean(compiled: &Compiled, rows: &Rows) -> Self {
        let dialect = compiled.engine.dialect();
        let no_rules = format!("{} AS {FAILED_RULES}", dialect.text_list(&[]));
        let failed = rows.select(dialect).list(["*".to_owned(), no_rules]);
        Self {
            passed: rows.select(dialect),
            passed_rows: Some(rows.clone()),
            failed: vec![failed.limit(Some(0))],
            failed_count: 0,
        }
    }

    pub fn stage_passed(
        &self,
        compiled: &Compiled,
        draft: &mut dyn Draft,
        source: &Relation,
    ) -> Result<Rows> {
        match &self.passed_rows {
            Some(rows) => Ok(rows.clone()),
            None => Rows::stage(compiled, draft, &self.passed.to_string(), source),
        }
    }
}

/// The rules that rows are split by, and the published rows that they are judged beside.
pub struct Sieve<'a> {
    pub compiled: &'a Compiled<'a>,
    pub is_rule: &'a dyn Fn(&Declared) -> bool,
    pub published: Option<&'a PublishedRows>,
}

impl Sieve<'_> {
    /// A row that falls can take others with it: its children, or under a merge a row whose unique
    /// value the fallen one would have given up. So those rules are judged until nothing more falls.
    pub fn sift(&self, draft: &mut dyn Draft, rows: &Rows) -> Result<Sifted> {
        let mut sifted = self.round(draft, rows, self.is_rule)?;
        let may_cascade = |check: &Declared| (self.is_rule)(check) && self.may_cascade(check);
        let repeats = self.compiled.body.checks.iter().any(may_cascade);
        while repeats && sifted.passed_rows.is_none() {
            let left = sifted.stage_passed(self.compiled, draft, &rows.relation)?;
            let mut next = self.round(draft, &left, &may_cascade)?;
            next.failed.append(&mut sifted.failed);
            next.failed_count += sifted.failed_count;
            sifted = next;
        }
        Ok(sifted)
    }

    /// Judges the rows on their own. Counting violations is several times as quick as naming them.
    pub fn has_no_violation(&self, rows: &Rows) -> bool {
        let scope = Scope::whole(&rows.relation, self.compiled.past());
        let verdicts = judge_for(self.compiled).judge_if_all_hold(scope, self.is_rule);
        verdicts.is_some_and(|verdicts| {
            verdicts
                .outcomes
                .iter()
                .all(|(_, outcome)| outcome.violations == Some(0))
        })
    }

    fn may_cascade(&self, check: &Declared) -> bool {
        let Compiled { engine, node, .. } = self.compiled;
        let search_path = engine.search_path();
        if check
            .table_argument()
            .is_some_and(|parent| search_path.resolve(parent) == node.id(search_path))
        {
            return true;
        }
        let Some(PublishedRows {
            replaced: Replaced::SameKey { columns: key, .. },
            ..
        }) = self.published
        else {
            return false;
        };
        // Two rows with different merge keys cannot repeat a key that includes the merge key.
        let is_in_rule = |part: &String| {
            check
                .rule
                .args
                .columns
                .iter()
                .any(|name| name.eq_ignore_ascii_case(part))
        };
        check.rule.definition.family == Family::Key && !key.iter().all(is_in_rule)
    }

    fn round(
        &self,
        draft: &mut dyn Draft,
        rows: &Rows,
        is_rule: &dyn Fn(&Declared) -> bool,
    ) -> Result<Sifted> {
        let compiled = self.compiled;
        let binder = judge_for(compiled).binder(is_rule);
        let bindings = binder
            .bind(Scope::whole(&rows.relation, compiled.past()))
            .all_bound()?;
        for (index, check) in &bindings.bound {
            let declared = &compiled.body.checks[*index];
            if declared.quarantines() {
                let in_rule = |error| Problem::in_rule(error, declared.place.as_ref());
                check.require_row_verdicts().map_err(in_rule)?;
            }
        }
        let checks: Vec<_> = bindings.bound.into_iter().map(|(_, check)| check).collect();
        let published = self
            .published
            .map(|published| published.beside(compiled, &rows.relation));
        let verdicts = RowVerdicts {
            dialect: compiled.engine.dialect(),
            rows: &rows.relation,
            checks: &checks,
            published: published.as_ref(),
        };
        let sifted = match compiled.engine.row_id(&rows.relation) {
            Some(row_id) => self.split_by_row_id(draft, &verdicts, row_id)?,
            None => self.split_by_copying(draft, &verdicts)?,
        };
        if sifted.failed_count == 0 {
            return Ok(Sifted::of_clean(compiled, rows));
        }
        Ok(sifted)
    }

    /// Keeps the verdicts of only the failing rows, and knows the others by their ids.
    fn split_by_row_id(
        &self,
        draft: &mut dyn Draft,
        verdicts: &RowVerdicts,
        row_id: &str,
    ) -> Result<Sifted> {
        let dialect = verdicts.dialect;
        let failing = draft.stage(&verdicts.failing_rows_sql(Some(row_id)))?;
        let failing_rows = Select::from(failing.table.sql(dialect));
        let failing_ids = failing_rows.clone().list([dialect.identifier(ROW_ID)]);
        Ok(Sifted {
            passed: Select::from(verdicts.rows.aliased(dialect))
                .filter(format!("{row_id} NOT IN ({failing_ids})")),
            passed_rows: None,
            failed: vec![
                failing_rows
                    .list(column_names(verdicts.rows, dialect))
                    .list([FAILED_RULES]),
            ],
            failed_count: Rows::of(self.compiled, failing)?.count,
        })
    }

    /// Keeps every row with its verdict, since evaluating a rule again could give another.
    fn split_by_copying(&self, draft: &mut dyn Draft, verdicts: &RowVerdicts) -> Result<Sifted> {
        let dialect = verdicts.dialect;
        let flagged = Rows::of(self.compiled, draft.stage(&verdicts.all_rows_sql())?)?;
        let rules = flagged
            .relation
            .value(flagged.relation.column(FAILED_RULES)?, dialect);
        let rule_count = dialect.element_count(&rules).unwrap_or_default();
        let failed = flagged.select(dialect).filter(format!("{rule_count} > 0"));
        Ok(Sifted {
            passed: flagged
                .select(dialect)
                .list(column_names(verdicts.rows, dialect))
                .filter(format!("{rule_count} = 0")),
            passed_rows: None,
            failed_count: query::count_rows(
                self.compiled.engine,
                failed.clone(),
                &[&flagged.relation],
            )?,
            failed: vec![failed],
        })
    }
}
