//! Chooses how each kind of criterion is measured, and writes its verdict.

use super::key_counts::KeyCounts;
use super::scans::{Input, Scans};
use super::strategy::{self, Strategy};
use super::{keys, marked, order, totals};
use crate::criterion::{Counted, Criterion, Expectation, Failures, Predicate};
use crate::operands::ELEMENT;
use crate::sql::{Select, sql_of};
use crate::{Check, Ratio, Value};

/// SQL over measurements, for the whole relation or for one group.
pub struct Metrics {
    pub rows: String,
    pub violations: Option<String>,
    /// As [`crate::Reading::noted`].
    pub noted: Option<String>,
    pub observed: Option<String>,
    pub holds: String,
}

/// Adds what the check needs to the `scans`, and gives its metrics over all rows that it judges.
pub fn of<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> Metrics {
    let mut planner = Planner {
        filter: check.filter(),
        strategy: strategy::of(check.dialect),
        check,
        scans,
    };
    match &check.criterion {
        Criterion::Rows(predicate) => planner.rows(predicate),
        Criterion::Orphans(pairs) => planner.orphans(pairs),
        Criterion::OrphanElements {
            list,
            pairs,
            violates,
        } => planner.orphan_elements(list, pairs, violates),
        Criterion::Keys { key, counted } => planner.keys(key, *counted),
        Criterion::Distinct {
            key,
            up_to_two,
            expectation,
        } => planner.distinct(key, *up_to_two, expectation),
        Criterion::Aggregates {
            aggregates,
            from_statistics,
            expectation,
        } => planner.aggregates(aggregates, *from_statistics, expectation),
        Criterion::Gaps { .. } | Criterion::Overlaps { .. } => planner.ordered(),
        Criterion::Totals {
            terms,
            groups,
            expectation,
        } => {
            let (rows, measured) = totals::measure(check, terms, groups, planner.scans);
            judged(check, rows, &measured, expectation)
        }
        Criterion::Schema { violations, faults } => Metrics {
            observed: Some(faults.clone()),
            ..within_tolerance(check, planner.row_count(), violations.clone(), None)
        },
        Criterion::Failures(failures) => planner.failures(failures),
    }
}

/// A row for each of the check's groups, which are called `__g0`, `__g1`, …, and the metrics over
/// such a row.
pub fn of_each_group<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> (Select, Metrics) {
    scans.in_each_group(|scans| of(check, scans))
}

/// The metrics of groups that a kernel has counted, as [`keys::tallies`] gives them.
pub fn of_tallies<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> Option<(Input, Metrics)> {
    match &check.criterion {
        Criterion::Keys { key, counted } => keys::tallies(check, key, scans)
            .map(|(input, counts)| (input, of_keys(check, counts, *counted))),
        Criterion::Distinct {
            key,
            up_to_two: false,
            expectation,
        } => {
            let (input, counts) = keys::tallies(check, std::slice::from_ref(key), scans)?;
            Some((input, of_distinct(check, counts, expectation)))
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

    /// The name of an aggregate over `rows`, which are derived from the check's, in a scan of their
    /// own.
    fn aggregate_apart(&mut self, rows: Select, aggregate: &str) -> String {
        let input = self.scans.input(self.check.subject.relation, rows);
        self.scans.aggregate(&input, aggregate)
    }

    fn row_count(&mut self) -> String {
        let input = self.shared();
        self.scans.aggregate(&input, "count(*)")
    }

    fn rows(&mut self, predicate: &Predicate) -> Metrics {
        let input = self.shared();
        let rows = self.row_count();
        // Under a filter, an aggregate's argument is evaluated for the other rows too.
        let complying = predicate
            .complying
            .as_ref()
            .filter(|_| input.filter.is_none());
        let violations = if let Some(complying) = complying {
            let complying = self.scans.aggregate(&input, complying);
            self.check.dialect.operator(&rows, "-", &complying)
        } else if predicate.filters_well && self.scans.may_rescan(self.check.subject.relation) {
            self.count_marked()
        } else {
            self.scans.count_if(&input, &predicate.violates)
        };
        let noted = predicate
            .unreadable
            .as_ref()
            .map(|unreadable| self.scans.count_if(&input, unreadable));
        within_tolerance(self.check, rows, violations, noted)
    }

    /// Counts the violating rows in plain SQL, in a scan of their own.
    fn count_marked(&mut self) -> String {
        let violating = marked::violating(self.check, self.scans);
        self.aggregate_apart(violating, "count(*)")
    }

    fn orphans(&mut self, pairs: &[(Value, Value)]) -> Metrics {
        let violations = if self.scans.in_groups {
            let input = self.shared();
            let is_orphan = marked::is_orphan(self.check, pairs, self.scans);
            self.scans.count_if(&input, &is_orphan)
        } else if let Some((rows, count)) = self.strategy.orphans(self.check, pairs, self.scans) {
            self.aggregate_apart(rows, &count)
        } else {
            self.count_marked()
        };
        let rows = self.row_count();
        within_tolerance(self.check, rows, violations, None)
    }

    fn orphan_elements(&mut self, list: &str, pairs: &[(Value, Value)], violates: &str) -> Metrics {
        let check = self.check;
        let violations = if self.scans.in_groups {
            let input = self.shared();
            self.scans.count_if(&input, violates)
        } else {
            let alias = check.dialect.identifier(&check.subject.relation.alias);
            let number = format!("{} AS __row", self.strategy.row_number());
            let element = format!("{} AS {ELEMENT}", check.dialect.unnest(list));
            let mut rows = self.scans.judged_rows(check);
            for column in [number, element] {
                rows = rows.list(["*".to_owned(), column]).nested(&alias);
            }
            let orphans = marked::orphans_by_join(check, rows, pairs, self.scans);
            self.aggregate_apart(orphans, "count(DISTINCT __row)")
        };
        let rows = self.row_count();
        within_tolerance(check, rows, violations, None)
    }

    /// The counts of all keys, worked out from those that repeat or hold a NULL. Every other row is
    /// a key of its own.
    fn key_counts_from_notable(&mut self, key: &[Value], counted: Counted) -> Option<KeyCounts> {
        if self.scans.in_groups {
            return None;
        }
        let may_repeat = counted == Counted::Surplus;
        let notable_keys = self
            .strategy
            .notable_keys(self.check, key, may_repeat, self.scans)?;
        let input = self.scans.input(self.check.subject.relation, notable_keys);
        let notable = keys::over_each_key(self.scans, &input);
        let rows = self.row_count();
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

    fn keys(&mut self, key: &[Value], counted: Counted) -> Metrics {
        let counts = self
            .key_counts_from_notable(key, counted)
            .unwrap_or_else(|| self.key_counts(key));
        of_keys(self.check, counts, counted)
    }

    fn distinct(&mut self, key: &Value, up_to_two: bool, expectation: &Expectation) -> Metrics {
        if up_to_two && key.is_native() {
            let count = self.distinct_up_to_two(key);
            return judged(self.check, self.row_count(), &[count], expectation);
        }
        // Where bytes decide equality, one aggregate agrees with two levels of grouping, and is
        // cheaper.
        if key.is_native() && self.scans.in_groups {
            return self.aggregates(
                &[format!("count(DISTINCT {})", key.sql)],
                false,
                expectation,
            );
        }
        of_distinct(
            self.check,
            self.key_counts(std::slice::from_ref(key)),
            expectation,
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
        self.aggregate_apart(found, "count(*)")
    }

    fn aggregates(
        &mut self,
        aggregates: &[String],
        from_statistics: bool,
        expectation: &Expectation,
    ) -> Metrics {
        let apart = from_statistics
            && self.filter.is_none()
            && self.scans.may_rescan(self.check.subject.relation);
        let input = self.shared().answered_from_statistics(apart);
        let measured: Vec<String> = aggregates
            .iter()
            .map(|sql| self.scans.aggregate(&input, sql))
            .collect();
        judged(
            self.check,
            self.scans.aggregate(&input, "count(*)"),
            &measured,
            expectation,
        )
    }

    fn ordered(&mut self) -> Metrics {
        let violations = match order::counting_kernel(self.check, self.scans) {
            Some(kernel) => {
                let input = self.shared();
                self.scans.aggregate(&input, &kernel)
            }
            None => self.count_marked(),
        };
        let rows = self.row_count();
        within_tolerance(self.check, rows, violations, None)
    }

    fn failures(&mut self, failures: &Failures) -> Metrics {
        let query = marked::failures(self.check, failures, self.scans);
        let messages = Select::from(format!("({query}) AS __failures(__message)"));
        let input = match failures {
            Failures::Macro { .. } => self.scans.input(self.check.subject.relation, messages),
            Failures::Query(_) => Input::unrelated(messages),
        };
        let violations = self.scans.aggregate(&input, "count(*)");
        let observed = self.scans.aggregate(&input, "first(__message)");
        let rows = self.row_count();
        Metrics {
            observed: Some(observed),
            ..within_tolerance(self.check, rows, violations, None)
        }
    }
}

fn of_keys(check: &Check, counts: KeyCounts, counted: Counted) -> Metrics {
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

fn of_distinct(check: &Check, counts: KeyCounts, expectation: &Expectation) -> Metrics {
    let distinct_values = check
        .dialect
        .operator(&counts.distinct_keys, "-", &counts.null_keys);
    let measured = [distinct_values, counts.distinct_keys, counts.rows.clone()];
    judged(check, counts.rows, &measured, expectation)
}

/// The metrics of a check that counts violations, and allows a share of them.
fn within_tolerance(
    check: &Check,
    rows: String,
    violations: String,
    noted: Option<String>,
) -> Metrics {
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
    Metrics {
        rows,
        violations: Some(violations),
        noted,
        observed: None,
        holds,
    }
}

/// The metrics of a check that compares what was `measured` with a limit.
fn judged(check: &Check, rows: String, measured: &[String], expectation: &Expectation) -> Metrics {
    Metrics {
        rows,
        violations: None,
        noted: None,
        observed: Some((expectation.observed)(measured, check.dialect)),
        holds: (expectation.holds)(measured, check.dialect),
    }
}
