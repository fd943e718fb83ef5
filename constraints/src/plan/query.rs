//! Turns checks into one query. Each check asks for aggregates over some input; equal requests are
//! measured once, and requests on the same input share a scan.

use super::key_counts::KeyCounts;
use super::metrics::{self, Metrics};
use super::scans::Scans;
use super::{keys, strategy};
use crate::{Check, Dialect, Reading, Relation, Value};

pub(super) const RESTS_ON_TIME_ZONE: &str = "the verdict is not the same in UTC as in this machine's time zone; \
                                  choose a zone with `TimeZone` under `[settings]` in rowgate.toml";

/// SQL for each field of a [`Reading`], over the plan's measurements.
pub struct Outputs {
    pub passed: String,
    /// Whether `passed` only says that there are no violations, so that a query need not ask for both.
    pub is_all_or_nothing: bool,
    pub rows: String,
    pub violations: Option<String>,
    pub noted: Option<String>,
    pub observed: Option<String>,
    pub failed_groups: Option<String>,
}

impl Outputs {
    /// The SQL of every field, in the order of the struct.
    pub fn fields(&self) -> [Option<&str>; 6] {
        let Self {
            passed,
            rows,
            violations,
            noted,
            observed,
            failed_groups,
            ..
        } = self;
        [
            Some(passed),
            Some(rows),
            violations.as_deref(),
            noted.as_deref(),
            observed.as_deref(),
            failed_groups.as_deref(),
        ]
    }

    /// Builds the reading from the text of each field's value. Anything but a plain `true` is a
    /// failure.
    pub fn read(values: [Option<&str>; 6]) -> Reading {
        let [passed, rows, violations, noted, observed, failed_groups] = values;
        let count = |value: Option<&str>| value.and_then(|text| text.parse().ok());
        Reading {
            passed: passed == Some("true"),
            rows: count(rows).unwrap_or_default(),
            violations: count(violations),
            noted: count(noted).unwrap_or_default(),
            observed: observed.map(str::to_owned),
            failed_groups: count(failed_groups),
            usual: None,
        }
    }
}

pub struct Plan<'a> {
    scans: Scans<'a>,
}

impl<'a> Plan<'a> {
    pub fn new(dialect: &'a dyn Dialect) -> Self {
        Self {
            scans: Scans::for_verdicts(dialect, strategy::of(dialect).has_kernels()),
        }
    }

    pub fn add(&mut self, check: &Check<'a>) -> Outputs {
        let dialect = check.dialect;
        self.scans.needs_all_columns |= check.rule.column_names(dialect.lexicon()).is_none();
        let mut outputs = if check.judges_each_group() {
            self.each_group(check)
        } else {
            self.all_rows(check)
        };
        outputs.observed = outputs
            .observed
            .map(|sql| format!("CAST({sql} AS {})", dialect.text_type()));
        if let Some(twin) = &check.in_utc {
            let in_utc = self.add(twin).passed;
            outputs.is_all_or_nothing = false;
            let here = &outputs.passed;
            let refusal = dialect.raise(&dialect.string(RESTS_ON_TIME_ZONE));
            outputs.passed = format!(
                "CASE WHEN coalesce({here}, false) = coalesce({in_utc}, false) THEN {here} ELSE {refusal} END"
            );
        }
        outputs
    }

    fn all_rows(&mut self, check: &Check<'a>) -> Outputs {
        let Metrics {
            rows,
            violations,
            noted,
            observed,
            holds,
        } = metrics::of(check, &mut self.scans);
        Outputs {
            passed: holds,
            is_all_or_nothing: violations.is_some() && check.rule.tolerance.is_zero(),
            rows,
            violations,
            noted,
            observed,
            failed_groups: None,
        }
    }

    fn each_group(&mut self, check: &Check<'a>) -> Outputs {
        let tallies = metrics::of_tallies(check, &mut self.scans);
        let is_tallied = tallies.is_some();
        let (groups, metrics) = tallies.unwrap_or_else(|| {
            let (groups, metrics) = metrics::of_each_group(check, &mut self.scans);
            (self.scans.input(check.subject.relation, groups), metrics)
        });
        let mut total = |sql: &str| {
            let weighted = if is_tallied {
                check.dialect.operator(sql, "*", "occurrences")
            } else {
                sql.to_owned()
            };
            self.scans
                .aggregate(&groups, &format!("coalesce(sum({weighted}), 0)"))
        };
        let rows = total(&metrics.rows);
        let violations = metrics.violations.as_deref().map(&mut total);
        let noted = metrics.noted.as_deref().map(&mut total);
        let fails = format!("({}) IS NOT TRUE", metrics.holds);
        let failed_groups = total(&format!("CASE WHEN {fails} THEN 1 END"));
        let observed = metrics.observed.map(|metric| {
            self.scans.aggregate(
                &groups,
                &format!("min(CASE WHEN {fails} THEN {metric} END)"),
            )
        });
        let needs_rows = check
            .expectation()
            .is_some_and(|expectation| !expectation.holds_without_rows);
        let passed = if needs_rows {
            format!("{failed_groups} = 0 AND {rows} > 0")
        } else {
            format!("{failed_groups} = 0")
        };
        Outputs {
            passed,
            is_all_or_nothing: false,
            rows,
            violations,
            noted,
            observed,
            failed_groups: Some(failed_groups),
        }
    }

    /// Every count of a key, among the rows for which `filter` is true.
    pub fn key_counts(
        &mut self,
        relation: &'a Relation,
        key: &[Value],
        filter: Option<&str>,
    ) -> KeyCounts {
        keys::counts(&mut self.scans, relation, key, filter, &[])
    }

    /// Any aggregate over the relation, in its shared scan.
    pub fn aggregate(&mut self, relation: &'a Relation, aggregate: String) -> String {
        let input = self.scans.shared(relation, None, &[]);
        self.scans.aggregate(&input, &aggregate)
    }

    /// Whether two queries would take much less time than this one.
    pub fn is_unwieldy(&self) -> bool {
        self.scans.is_unwieldy()
    }

    /// The query, which returns one row.
    pub fn select(&self, list: &str) -> String {
        self.select_within(list, |query| query)
    }

    /// A query that `outer` builds around the one row.
    pub fn select_within(&self, list: &str, outer: impl FnOnce(String) -> String) -> String {
        self.scans.statement(&outer(self.scans.select(list)))
    }
}
