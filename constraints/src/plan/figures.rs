//! Chooses how each shape of test is measured, and writes its verdict.

use super::key_counts::KeyCounts;
use super::scans::{Input, Scans};
use super::strategy::{self, Strategy};
use super::{keys, marked};
use crate::sql::{Select, sql_of};
use crate::test::{Counted, Failures, Predicate, Test, Verdict};
use crate::{Check, Class, Ratio, Value};

/// SQL over measurements, for the whole relation or for one group.
pub struct Figures {
    pub rows: String,
    pub violations: Option<String>,
    pub noted: Option<String>,
    pub observed: Option<String>,
    pub holds: String,
}

pub fn of<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> Figures {
    let mut planner = Planner {
        filter: check.filter(),
        strategy: strategy::of(check.dialect),
        check,
        scans,
    };
    match &check.test {
        Test::Rows(predicate) => planner.rows(predicate),
        Test::Orphans(pairs) => planner.orphans(pairs),
        Test::Keys { key, counted } => planner.keys(key, *counted),
        Test::Distinct {
            key,
            up_to_two,
            verdict,
        } => planner.distinct(key, *up_to_two, verdict),
        Test::Aggregates {
            aggregates,
            from_statistics,
            verdict,
        } => planner.aggregates(aggregates, *from_statistics, verdict),
        Test::Gaps {
            value, whole_step, ..
        } => {
            let step =
                whole_step.map(|step| Value::new(format!("CAST({step} AS BIGINT)"), "BIGINT"));
            planner.ordered("rowgate_gaps", step.as_ref().map(|step| [step, value]))
        }
        Test::Overlaps { start, end, .. } => {
            let is_whole = start.class == Class::Integer
                || start.class == Class::Time
                || start.class.is_temporal();
            planner.ordered(
                "rowgate_overlaps",
                (is_whole && start.sql_type == end.sql_type).then_some([start, end]),
            )
        }
        Test::Failures(failures) => planner.failures(failures),
    }
}

/// A row for each of the check's groups, which are called `__g0`, `__g1`, …, and the figures over such a row.
pub fn of_each_group<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> (Select, Figures) {
    scans.in_each_group(|scans| of(check, scans))
}

/// The figures of groups that a kernel has counted, as [`keys::tallies`] gives them.
pub fn of_tallies<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> Option<(Input, Figures)> {
    match &check.test {
        Test::Keys { key, counted } => keys::tallies(check, key, scans)
            .map(|(input, counts)| (input, of_keys(check, counts, *counted))),
        Test::Distinct {
            key,
            up_to_two: false,
            verdict,
        } => {
            let (input, counts) = keys::tallies(check, std::slice::from_ref(key), scans)?;
            Some((input, of_distinct(check, counts, verdict)))
        }
        _ => None,
    }
}

struct Planner<'p, 'a> {
    check: &'p Check<'a>,
    scans: &'p mut Scans<'a>,
    strategy: &'static dyn Strategy,
    filter: Option<String>,
}

impl Planner<'_, '_> {
    fn shared(&mut self) -> Input {
        self.scans.shared(
            self.check.subject.relation,
            self.filter.as_deref(),
            &self.check.groups,
        )
    }

    fn row_count(&mut self) -> String {
        let input = self.shared();
        self.scans.aggregate(&input, "count(*)")
    }

    fn rows(&mut self, predicate: &Predicate) -> Figures {
        let input = self.shared();
        let violations =
            if predicate.filters_well && self.scans.may_rescan(self.check.subject.relation) {
                self.count_marked()
            } else {
                self.scans.count_if(&input, &predicate.violates)
            };
        let noted = predicate
            .unreadable
            .as_ref()
            .map(|unreadable| self.scans.count_if(&input, unreadable));
        let rows = self.row_count();
        within_tolerance(self.check, rows, violations, noted)
    }

    /// Counts the violating rows in plain SQL, in a scan of their own.
    fn count_marked(&mut self) -> String {
        let violating = marked::violating(self.check, self.scans);
        self.scans.aggregate(&Input::of(violating), "count(*)")
    }

    fn orphans(&mut self, pairs: &[(Value, Value)]) -> Figures {
        let violations = if self.scans.in_groups {
            let (input, is_orphan) = (
                self.shared(),
                marked::is_orphan(self.check, pairs, self.scans),
            );
            self.scans.count_if(&input, &is_orphan)
        } else if let Some((rows, count)) = self.strategy.orphans(self.check, pairs, self.scans) {
            self.scans.aggregate(&Input::of(rows), &count)
        } else {
            self.count_marked()
        };
        let rows = self.row_count();
        within_tolerance(self.check, rows, violations, None)
    }

    /// The counts of all keys, worked out from those of the notable ones.
    fn key_counts_from_notable(&mut self, key: &[Value], counted: Counted) -> Option<KeyCounts> {
        if self.scans.in_groups {
            return None;
        }
        let input = Input::of(self.strategy.notable_keys(
            self.check,
            key,
            counted == Counted::Surplus,
            self.scans,
        )?);
        let (notable, rows) = (keys::over_each_key(self.scans, &input), self.row_count());
        let other_keys = self.check.dialect.operator(&rows, "-", &notable.rows);
        let distinct_keys = self
            .check
            .dialect
            .operator(&other_keys, "+", &notable.distinct_keys);
        let counts = KeyCounts {
            rows,
            distinct_keys,
            ..notable
        };
        let judged = self.scans.judged_rows(self.check);
        self.scans.counted_keys.insert(
            (judged, sql_of(key), sql_of(&self.check.groups)),
            counts.clone(),
        );
        Some(counts)
    }

    fn key_counts(&mut self, key: &[Value]) -> KeyCounts {
        keys::counts(
            self.scans,
            self.check.subject.relation,
            key,
            self.filter.as_deref(),
            &self.check.groups,
        )
    }

    fn keys(&mut self, key: &[Value], counted: Counted) -> Figures {
        let counts = self
            .key_counts_from_notable(key, counted)
            .unwrap_or_else(|| self.key_counts(key));
        of_keys(self.check, counts, counted)
    }

    fn distinct(&mut self, key: &Value, up_to_two: bool, verdict: &Verdict) -> Figures {
        if up_to_two && key.is_native() {
            let count = self.distinct_up_to_two(key);
            return judged(self.check, self.row_count(), &[count], verdict);
        }
        // Where bytes decide equality, one aggregate agrees with two levels of grouping, and is cheaper.
        if key.is_native() && self.scans.in_groups {
            return self.aggregates(&[format!("count(DISTINCT {})", key.sql)], false, verdict);
        }
        of_distinct(
            self.check,
            self.key_counts(std::slice::from_ref(key)),
            verdict,
        )
    }

    fn distinct_up_to_two(&mut self, key: &Value) -> String {
        let may_stop_early = self.scans.may_rescan(self.check.subject.relation)
            || self.strategy.has_slow_extremes(key) && !self.scans.in_groups;
        if !may_stop_early {
            let input = self.shared();
            let [least, most] = ["min", "max"]
                .map(|end| self.scans.aggregate(&input, &format!("{end}({})", key.sql)));
            return format!(
                "CASE WHEN {least} <> {most} THEN 2 WHEN {least} = {most} THEN 1 ELSE 0 END"
            );
        }
        let values = self
            .scans
            .judged_rows(self.check)
            .list([format!("{} AS __value", key.sql)])
            .nested("__values");
        let first = values.clone().filter("__value IS NOT NULL").limit(Some(1));
        let other = values
            .filter(format!("__value <> ({first})"))
            .limit(Some(1));
        let found = Select::from(format!("(({first}) UNION ALL ({other})) AS __found"));
        self.scans.aggregate(&Input::of(found), "count(*)")
    }

    fn aggregates(
        &mut self,
        aggregates: &[String],
        from_statistics: bool,
        verdict: &Verdict,
    ) -> Figures {
        let apart = from_statistics
            && self.filter.is_none()
            && self.scans.may_rescan(self.check.subject.relation);
        let input = Input {
            from_statistics: apart,
            ..self.shared()
        };
        let measured: Vec<String> = aggregates
            .iter()
            .map(|sql| self.scans.aggregate(&input, sql))
            .collect();
        judged(
            self.check,
            self.scans.aggregate(&input, "count(*)"),
            &measured,
            verdict,
        )
    }

    fn ordered(&mut self, kernel: &str, values: Option<[&Value; 2]>) -> Figures {
        let with_groups = |values: [&Value; 2]| {
            self.scans.kernel(
                kernel,
                &values
                    .into_iter()
                    .chain(&self.check.groups)
                    .collect::<Vec<_>>(),
            )
        };
        let violations = match values.and_then(with_groups) {
            Some(kernel) => {
                let input = self.shared();
                self.scans.aggregate(&input, &kernel)
            }
            None => self.count_marked(),
        };
        let rows = self.row_count();
        within_tolerance(self.check, rows, violations, None)
    }

    fn failures(&mut self, failures: &Failures) -> Figures {
        let failures = marked::failures(self.check, failures, self.scans);
        let input = Input::of(Select::from(format!(
            "({failures}) AS __failures(__message)"
        )));
        let violations = self.scans.aggregate(&input, "count(*)");
        let observed = self.scans.aggregate(&input, "first(__message)");
        let rows = self.row_count();
        Figures {
            observed: Some(observed),
            ..within_tolerance(self.check, rows, violations, None)
        }
    }
}

fn of_keys(check: &Check, counts: KeyCounts, counted: Counted) -> Figures {
    let KeyCounts {
        rows,
        distinct_keys,
        repeated_rows,
        null_rows,
        null_keys,
        null_repeated_rows,
        ..
    } = counts;
    let minus = |left: &str, right: &str| check.dialect.operator(left, "-", right);
    let (violations, from_nulls) = match counted {
        Counted::Repeated => (repeated_rows, null_repeated_rows),
        Counted::RepeatedOrNull => (
            check
                .dialect
                .operator(&minus(&repeated_rows, &null_repeated_rows), "+", &null_rows),
            null_rows,
        ),
        Counted::Surplus => (minus(&rows, &distinct_keys), minus(&null_rows, &null_keys)),
    };
    within_tolerance(check, rows, violations, Some(from_nulls))
}

fn of_distinct(check: &Check, counts: KeyCounts, verdict: &Verdict) -> Figures {
    let distinct_values = check
        .dialect
        .operator(&counts.distinct_keys, "-", &counts.null_keys);
    judged(check, counts.rows, &[distinct_values], verdict)
}

fn within_tolerance(
    check: &Check,
    rows: String,
    violations: String,
    noted: Option<String>,
) -> Figures {
    let times = |count: &str, factor: u64| {
        let wide = format!("CAST({count} AS {})", check.dialect.wide_integer_type());
        check.dialect.operator(&wide, "*", &factor.to_string())
    };
    let holds = match check.rule.tolerance {
        Ratio { parts: 0, .. } => format!("{violations} = 0"),
        Ratio { parts, whole } => {
            format!("{} <= {}", times(&violations, whole), times(&rows, parts))
        }
    };
    Figures {
        rows,
        violations: Some(violations),
        noted,
        observed: None,
        holds,
    }
}

fn judged(check: &Check, rows: String, measured: &[String], verdict: &Verdict) -> Figures {
    Figures {
        rows,
        violations: None,
        noted: None,
        observed: Some((verdict.observed)(measured, check.dialect)),
        holds: (verdict.holds)(measured, check.dialect),
    }
}
