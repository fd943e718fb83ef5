//! Queries that show what broke a check. They run only after a failure.

use super::scans::Scans;
use super::{marked, metrics, strategy};
use crate::criterion::{CURRENT, Counted, Criterion, PREVIOUS};
use crate::sql::{Select, has_null, numbered, unused_name};
use crate::{Check, Column};

/// Samples are picked among this many rows for each one that is wanted, so that the scan can stop
/// early.
const ROWS_FOR_EACH_SAMPLE: u64 = 200;

/// A query for a few offending values. It returns the `columns` as text and then, if `counted`, how
/// often they occur.
pub struct Samples<'a> {
    pub sql: String,
    pub columns: Vec<&'a Column>,
    pub counted: bool,
}

impl<'a> Check<'a> {
    /// A query for the offending rows, whole. Where a metric was judged, they are all rows of what
    /// failed.
    pub fn offenders_sql(&self) -> String {
        let relation = self.subject.relation;
        let mut scans = self.new_scans();
        if let Criterion::Failures(failures) = &self.criterion {
            let failures = marked::failures(self, failures, &mut scans);
            return scans.statement(&format!("SELECT * FROM ({failures}) AS __failures"));
        }
        let mut rows = marked::violating(self, &mut scans);
        if self.expectation().is_some() && self.judges_each_group() {
            let failing = self.failing_groups(&mut scans);
            rows = self.in_groups(rows, &failing);
        } else if self.expectation().is_some() {
            let holds = metrics::of(self, &mut scans).holds;
            rows = rows.filter(format!(
                "({})",
                scans.select(&format!("({holds}) IS NOT TRUE"))
            ));
        }
        scans.statement(
            &rows
                .list([relation.select_list(&relation.columns, self.dialect)])
                .to_string(),
        )
    }

    /// A query for the repeated keys and their `occurrences`, most frequent first.
    pub fn repeated_keys_sql(&self, limit: Option<u64>) -> String {
        let mut scans = self.scans_of_own_columns();
        let repeated = self.repeated_keys(scans.judged_rows(self)).limit(limit);
        scans.statement(&repeated.to_string())
    }

    /// A query for the metric that was judged, if the verdict's own query left it out.
    pub fn late_metric_sql(&self) -> Option<String> {
        let metric = self.expectation()?.late_metric.as_ref()?;
        if self.judges_each_group() {
            return None;
        }
        let mut scans = self.scans_of_own_columns();
        let text = format!("CAST({metric} AS {})", self.dialect.text_type());
        let query = scans.judged_rows(self).list([text]);
        Some(scans.statement(&query.to_string()))
    }

    /// A query for a sequence's first wrong gap. As text, it gives the value before the gap, the
    /// one after it, the one that should have come, and whether that one lies between the two.
    pub fn first_gap_sql(&self) -> Option<String> {
        let Criterion::Gaps { next, .. } = &self.criterion else {
            return None;
        };
        let mut scans = self.scans_of_own_columns();
        let values = [PREVIOUS, CURRENT, next, &format!("({next} < {CURRENT})")];
        let texts = values.map(|sql| format!("CAST({sql} AS {})", self.dialect.text_type()));
        let gaps = marked::violating(self, &mut scans).list(texts);
        Some(scans.statement(&gaps.order_by([CURRENT]).limit(Some(1)).to_string()))
    }

    /// `None` where the message already says all that there is to show.
    pub fn samples(&self, limit: u64) -> Option<Samples<'a>> {
        let relation = self.subject.relation;
        let dialect = self.dialect;
        let mut scans = self.scans_of_own_columns();
        let mut columns = self.columns();
        let counted = !self.key().is_empty();
        let query = match &self.criterion {
            _ if columns.is_empty() => return None,
            // A group that passes may have repeats too.
            Criterion::Keys { .. } if self.judges_each_group() => {
                let failing = self
                    .failing_groups(&mut scans)
                    .order_by(["__g0"])
                    .limit(Some(limit));
                self.repeated_keys(self.in_groups(scans.judged_rows(self), &failing))
            }
            Criterion::Keys { .. } => self.repeated_keys(scans.judged_rows(self)),
            _ if self.judges_each_group() && !self.rule.per.is_empty() => {
                columns.retain(|column| self.group_alias(column).is_some());
                let groups = columns.iter().filter_map(|column| self.group_alias(column));
                self.failing_groups(&mut scans)
                    .list(groups)
                    .order_by(["ALL NULLS LAST"])
            }
            Criterion::Distinct { .. }
            | Criterion::Aggregates { .. }
            | Criterion::Totals { .. }
            | Criterion::Failures(_) => {
                return None;
            }
            _ => marked::violating(self, &mut scans)
                .list([relation.select_list(columns.iter().copied(), dialect)])
                .limit(Some(limit * ROWS_FOR_EACH_SAMPLE))
                .nested("__first")
                .list(["DISTINCT *"])
                .order_by(["ALL NULLS LAST"]),
        };
        let names = numbered("__c", columns.len() + usize::from(counted));
        let texts = query
            .limit(Some(limit))
            .nested(&format!("__samples({})", names.join(", ")))
            .list(
                names
                    .iter()
                    .map(|name| format!("CAST({name} AS {})", dialect.text_type())),
            );
        Some(Samples {
            sql: scans.statement(&texts.to_string()),
            columns,
            counted,
        })
    }

    /// The column's name in [`Self::failing_groups`], if it is one of the groups.
    fn group_alias(&self, column: &Column) -> Option<String> {
        let is_column = |name: &String| {
            self.subject
                .find(name)
                .is_some_and(|found| found.name == column.name)
        };
        let position = self.rule.per.iter().position(is_column)?;
        Some(format!("__g{position}"))
    }

    fn new_scans(&self) -> Scans<'a> {
        Scans::for_rows(self.dialect, strategy::of(self.dialect).has_kernels())
    }

    /// For a query that reads no column but those which the rule names.
    fn scans_of_own_columns(&self) -> Scans<'a> {
        let mut scans = self.new_scans();
        let names = self.rule.column_names(self.dialect.lexicon());
        let in_lower_case =
            |names: Vec<String>| names.iter().map(|name| name.to_lowercase()).collect();
        scans.only_columns = names.map(in_lower_case);
        scans
    }

    /// A row for each group that fails, as `__g0`, `__g1`, ….
    fn failing_groups(&self, scans: &mut Scans<'a>) -> Select {
        let (groups, metrics) = metrics::of_each_group(self, scans);
        groups.filter(format!("({}) IS NOT TRUE", metrics.holds))
    }

    /// The `rows` that are in one of the `groups`. As a correlated subquery, this would take
    /// quadratic time.
    fn in_groups(&self, rows: Select, groups: &Select) -> Select {
        let same = self
            .groups
            .iter()
            .enumerate()
            .map(|(at, group)| format!("__g{at} IS NOT DISTINCT FROM {}", group.sql));
        rows.join(
            "SEMI",
            &groups.aliased("__failing"),
            &same.collect::<Vec<_>>().join(" AND "),
        )
    }

    fn repeated_keys(&self, rows: Select) -> Select {
        let relation = self.subject.relation;
        let columns = self.columns();
        let key: Vec<String> = columns
            .iter()
            .map(|column| relation.key(column, self.dialect).sql)
            .collect();
        let shown = |column: &Column| {
            if !column.has_typed_key() {
                return relation.select_list([column], self.dialect);
            }
            // One of the key's spellings, which a user can search the file for.
            let text = relation.value(column, self.dialect).sql;
            format!("min({text}) AS {}", self.dialect.identifier(&column.name))
        };
        let or_null = match &self.criterion {
            Criterion::Keys {
                key,
                counted: Counted::RepeatedOrNull,
            } => format!(" OR {}", has_null(key)),
            _ => String::new(),
        };
        let is_key_column = |name: &str| {
            columns
                .iter()
                .any(|column| column.name.eq_ignore_ascii_case(name))
        };
        let occurrences = format!("count(*) AS {}", unused_name("occurrences", is_key_column));
        rows.list(columns.iter().copied().map(shown))
            .list([occurrences])
            .having(format!("count(*) > 1{or_null}"))
            .order_by(["count(*) DESC"])
            .order_by(key.iter().map(|part| format!("{part} NULLS LAST")))
            .group_by(key)
    }
}
