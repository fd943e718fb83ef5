//! Turns checks into one query. Each check asks for aggregates over some input; equal requests are measured once, and
//! requests on the same input share a scan.

mod cluster;
mod figures;
mod keys;
mod marked;
mod offenders;
mod scans;

pub use keys::KeyCounts;
pub use offenders::Samples;
pub(crate) use scans::native_argument;

use crate::{Check, Dialect, Reading, Relation, Value};
use figures::Figures;
use scans::Scans;

/// The alias of the table that `references` looks in.
pub(crate) const PARENT: &str = "__parent";

/// SQL for each field of a [`Reading`], over the plan's measurements.
pub struct Outputs {
    pub passed: String,
    pub rows: String,
    pub violations: Option<String>,
    pub noted: Option<String>,
    pub observed: Option<String>,
    pub failed_groups: Option<String>,
}

impl Outputs {
    /// Every field, in the order of the struct.
    pub fn fields(&self) -> [Option<&str>; 6] {
        let Self { passed, rows, violations, noted, observed, failed_groups } = self;
        [
            Some(passed),
            Some(rows),
            violations.as_deref(),
            noted.as_deref(),
            observed.as_deref(),
            failed_groups.as_deref(),
        ]
    }

    /// Builds the reading from the text of each field's value. Anything but a plain `true` is a failure.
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
        }
    }
}

pub struct Plan<'a> {
    scans: Scans<'a>,
}

impl<'a> Plan<'a> {
    pub fn new(dialect: &'a dyn Dialect) -> Self {
        Self { scans: Scans::new(dialect) }
    }

    pub fn add(&mut self, check: &Check<'a>) -> Outputs {
        let as_text = |sql: String| format!("CAST({sql} AS {})", check.dialect.text_type());
        if !check.judges_each_group() {
            let Figures { rows, violations, noted, observed, holds } = figures::of(check, &mut self.scans);
            return Outputs {
                passed: holds,
                rows,
                violations,
                noted,
                observed: observed.map(as_text),
                failed_groups: None,
            };
        }
        let ((groups, figures), times) = match figures::of_tallies(check, &mut self.scans) {
            Some(tallies) => (tallies, " * occurrences"),
            None => (self.scans.grouped(check), ""),
        };
        let mut total = |sql: &str| self.scans.measure(&groups, format!("coalesce(sum({sql}{times}), 0)"));
        let rows = total(&figures.rows);
        let violations = figures.violations.as_deref().map(&mut total);
        let noted = figures.noted.as_deref().map(&mut total);
        let fails = format!("({}) IS NOT TRUE", figures.holds);
        let failed_groups = total(&format!("CASE WHEN {fails} THEN 1 END"));
        let observed = figures
            .observed
            .map(|figure| as_text(self.scans.measure(&groups, format!("min(CASE WHEN {fails} THEN {figure} END)"))));
        let needs_rows = check.verdict().is_some_and(|verdict| !verdict.holds_for_nothing);
        let passed =
            if needs_rows { format!("{failed_groups} = 0 AND {rows} > 0") } else { format!("{failed_groups} = 0") };
        Outputs { passed, rows, violations, noted, observed, failed_groups: Some(failed_groups) }
    }

    /// Every count of a key, among the rows for which `filter` is true.
    pub fn key_counts(&mut self, relation: &'a Relation, key: &[Value], filter: Option<&str>) -> KeyCounts {
        keys::counts(&mut self.scans, relation, key, filter, &[])
    }

    /// Any aggregate over the relation, in its shared scan.
    pub fn aggregate(&mut self, relation: &'a Relation, aggregate: String) -> String {
        let input = self.scans.shared(relation, None, &[]);
        self.scans.measure(&input, aggregate)
    }

    /// Whether two queries would take much less time than this one.
    pub fn is_unwieldy(&self) -> bool {
        self.scans.is_unwieldy()
    }

    /// The query, which returns one row.
    pub fn select(&self, list: &str) -> String {
        self.scans.select(list)
    }
}
