//! Judges waiting rows again. They must not block the model, so each has to meet its constraints
//! as well as its quarantine rules.

use rowgate_constraints::problem::Result;
use rowgate_constraints::{FAILED_RULES, Relation, Select, Value};
use rowgate_engine::Draft;
use rowgate_project::{Declared, Severity};

use super::rows::{QUARANTINED_AT, Rows, has_failed};
use super::sift::{PublishedRows, Sieve};
use super::waiting::lost_to_keep;
use crate::compile::Compiled;
use crate::judge::{Scope, judge_for};
use crate::query::{column_names, union_all};

pub struct Retry<'a> {
    pub compiled: &'a Compiled<'a>,
    /// The batch's rows that will be published.
    pub batch: &'a Relation,
    pub window: Option<&'a Value>,
    /// The table as it will be, with those rows.
    pub table: PublishedRows,
}

pub struct Retried {
    /// Absent if there are none.
    pub released: Option<Rows>,
    /// Queries for the rows that go on waiting, in the columns of the quarantine table.
    pub still_waiting: Vec<Select>,
}

impl Retry<'_> {
    pub fn run(&self, draft: &mut dyn Draft, waiting: &Rows) -> Result<Retried> {
        let compiled = self.compiled;
        let dialect = compiled.engine.dialect();
        let columns = column_names(self.batch, dialect);
        let in_quarantine =
            |rows: Select, rules: &str| rows.list(&columns).list([rules, QUARANTINED_AT]);

        let waiting = &self.with_losers_marked(draft, waiting)?;
        let is_lost = lost_to_keep(compiled, waiting)?;
        let mut still_waiting = vec![waiting.select(dialect).filter(&is_lost)];
        let candidates = waiting
            .select(dialect)
            .list(&columns)
            .list([QUARANTINED_AT])
            .filter(format!("NOT {is_lost}"));
        let candidates = Rows::stage(compiled, draft, &candidates.to_string(), &waiting.relation)?;

        let sieve = Sieve {
            compiled,
            is_rule: &|check| self.judges_each_row(check),
            published: Some(&self.table),
        };
        let sifted = sieve.sift(draft, &candidates)?;
        still_waiting.extend(
            sifted
                .failed
                .iter()
                .map(|failed| in_quarantine(failed.nested("__failed"), FAILED_RULES)),
        );
        if sifted.failed_count == candidates.count {
            return Ok(Retried {
                released: None,
                still_waiting,
            });
        }

        let passed = sifted.stage_passed(compiled, draft, &candidates.relation)?;
        let broken = self.broken_by(&passed.relation);
        if broken.is_empty() {
            return Ok(Retried {
                released: Some(passed),
                still_waiting,
            });
        }
        let rules = format!("{} AS {FAILED_RULES}", dialect.text_list(&broken));
        still_waiting.push(in_quarantine(passed.select(dialect), &rules));
        Ok(Retried {
            released: None,
            still_waiting,
        })
    }

    /// A row that failed another rule took no part in `keep`. If a better row of its key was
    /// published, it must lose now, or a merge would put it in that row's place.
    fn with_losers_marked(&self, draft: &mut dyn Draft, waiting: &Rows) -> Result<Rows> {
        let compiled = self.compiled;
        let dialect = compiled.engine.dialect();
        let merges = compiled.node.write.kind.updates_by_key();
        let binder = judge_for(compiled)
            .binder(|check| merges && check.quarantines() && check.rule.keep.is_some());
        let bindings = binder
            .bind(Scope::whole(&waiting.relation, compiled.past()))
            .all_bound()?;
        let mut marked = waiting.clone();
        for check in bindings.checks() {
            let Some(loses) = check.loses_to(&self.table.rows) else {
                continue;
            };
            let text = &check.rule.text;
            let rules = format!(
                "CASE WHEN {} THEN {FAILED_RULES} WHEN {loses} THEN array_append({FAILED_RULES}, {}) \
                 ELSE {FAILED_RULES} END AS {FAILED_RULES}",
                has_failed(text, dialect),
                dialect.string(text)
            );
            let rows = marked
                .select(dialect)
                .list(column_names(self.batch, dialect));
            let rows = rows.list([rules.as_str(), QUARANTINED_AT]);
            marked = Rows::stage(compiled, draft, &rows.to_string(), &waiting.relation)?;
        }
        Ok(marked)
    }

    /// A check that reads the table by its name cannot be judged before the write, and one that is
    /// `on batch` does not see the released rows.
    fn blocks_before_write(&self, check: &Declared) -> bool {
        check.severity == Severity::Blocks
            && !check.rule.on_batch
            && !self.compiled.reads_own_table_by_name(check)
    }

    fn judges_each_row(&self, check: &Declared) -> bool {
        let allows_no_violation = check.rule.names_rows() && check.rule.tolerance.is_zero();
        check.quarantines() || (allows_no_violation && self.blocks_before_write(check))
    }

    /// SQL for the text of each other check that would fail if these rows were released.
    fn broken_by(&self, released: &Relation) -> Vec<String> {
        let compiled = self.compiled;
        let dialect = compiled.engine.dialect();
        let is_wanted =
            |check: &Declared| self.blocks_before_write(check) && !self.judges_each_row(check);
        let mut wanted: Vec<&Declared> = compiled
            .body
            .checks
            .iter()
            .filter(|check| is_wanted(check))
            .collect();
        if wanted.is_empty() {
            return Vec::new();
        }
        let batch = union_all(released, self.batch, dialect);
        let table = union_all(released, &self.table.beside(compiled, released), dialect);
        let scope = Scope {
            batch: &batch,
            window: self.window,
            ..Scope::whole(&table, compiled.past())
        };
        let holding = judge_for(compiled).holding(scope, is_wanted);
        wanted.retain(|check| !holding.iter().any(|held| std::ptr::eq(*held, *check)));
        wanted
            .iter()
            .map(|check| dialect.string(&check.rule.text))
            .collect()
    }
}
