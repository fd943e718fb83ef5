//! Queries that show what broke a check. They run only after a failure.

use super::keys::has_null;
use super::scans::{Scans, sql_of};
use super::{figures, marked};
use crate::test::{Counted, Test};
use crate::{Check, Column, Plan};

/// A query for a few offending values. It returns the `columns` as text and then, if `counted`, how often they occur.
pub struct Samples<'a> {
    pub sql: String,
    pub columns: Vec<&'a Column>,
    pub counted: bool,
}

impl<'a> Check<'a> {
    /// A query for the offending rows, whole. Where a figure was judged, they are all rows of what failed.
    pub fn offenders_sql(&self) -> String {
        let (relation, mut scans) = (self.subject.relation, Scans::new(self.dialect));
        if let Test::Macro { name, arguments } = &self.test {
            let query = figures::macro_query(self, name, arguments, &mut scans);
            return scans.with_sources(format!("SELECT * FROM ({query}) AS __failures"));
        }
        let mut from = marked::violating(self, &mut scans);
        if self.verdict().is_some() {
            let joint = if self.rule.filter.is_some() { "AND" } else { "WHERE" };
            from += &format!(" {joint} EXISTS ({})", self.failure(&mut scans));
        }
        scans.with_sources(format!("SELECT {} FROM {from}", relation.select_list(&relation.columns, self.dialect)))
    }

    /// A query that has a row if the figure of the outer row's group fails.
    fn failure(&self, scans: &mut Scans<'a>) -> String {
        if !self.judges_each_group() {
            let mut plan = Plan::new(self.dialect);
            let passed = plan.add(self).passed;
            return format!(
                "SELECT 1 FROM ({}) AS __verdict WHERE __passed IS NOT TRUE",
                plan.select(&format!("{passed} AS __passed"))
            );
        }
        self.in_failing_group(scans, "")
    }

    /// A query that has a row if the outer row's group is among the failing ones, or those that `limit` leaves.
    fn in_failing_group(&self, scans: &mut Scans<'a>, limit: &str) -> String {
        let (groups, figures) = scans.grouped(self);
        let same =
            self.groups.iter().enumerate().map(|(at, group)| format!("__g{at} IS NOT DISTINCT FROM {}", group.sql));
        format!(
            "SELECT 1 FROM (SELECT * FROM {} WHERE ({}) IS NOT TRUE{limit}) AS __failing WHERE {}",
            groups.from,
            figures.holds,
            same.collect::<Vec<_>>().join(" AND ")
        )
    }

    /// A query for the repeated keys and their `occurrences`, most frequent first.
    pub fn repeated_keys_sql(&self, limit: Option<u64>) -> String {
        self.repeated_keys_where(self.filter(), limit)
    }

    fn repeated_keys_where(&self, condition: Option<String>, limit: Option<u64>) -> String {
        let relation = self.subject.relation;
        let columns = self.columns();
        let key = sql_of(&columns.iter().map(|column| relation.value(column, self.dialect)).collect::<Vec<_>>());
        let or_null = match &self.test {
            Test::Keys { key, counted: Counted::RepeatedOrNull } => format!(" OR {}", has_null(key)),
            _ => String::new(),
        };
        format!(
            "SELECT {}, count(*) AS occurrences FROM {}{} GROUP BY {key} HAVING count(*) > 1{or_null} ORDER BY count(*) DESC, {} NULLS LAST{}",
            relation.select_list(columns, self.dialect),
            relation.aliased(self.dialect),
            condition.map(|condition| format!(" WHERE {condition}")).unwrap_or_default(),
            key.join(" NULLS LAST, "),
            limit.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default(),
            key = key.join(", "),
        )
    }

    /// `None` where the message already says all that there is to show.
    pub fn samples(&self, limit: u64) -> Option<Samples<'a>> {
        let (relation, dialect, mut scans) = (self.subject.relation, self.dialect, Scans::new(self.dialect));
        let mut columns = self.columns();
        let counted = !self.key().is_empty();
        let query = match &self.test {
            _ if columns.is_empty() => return None,
            // A group that passes may have repeats too.
            Test::Keys { .. } if self.judges_each_group() => {
                let failing = self.in_failing_group(&mut scans, &format!(" ORDER BY __g0 LIMIT {limit}"));
                let conditions: Vec<_> = self.filter().into_iter().chain([format!("EXISTS ({failing})")]).collect();
                self.repeated_keys_where(Some(conditions.join(" AND ")), Some(limit))
            }
            Test::Keys { .. } => self.repeated_keys_sql(Some(limit)),
            _ if self.judges_each_group() && !self.rule.per.is_empty() => {
                columns.retain(|column| {
                    self.rule.per.iter().any(|name| relation.find(name).is_some_and(|group| group.name == column.name))
                });
                let (groups, figures) = scans.grouped(self);
                let at = |column: &&Column| {
                    self.groups.iter().position(|group| group.sql == relation.value(column, dialect).sql)
                };
                let list: Vec<_> = columns.iter().filter_map(at).map(|at| format!("__g{at}")).collect();
                format!(
                    "SELECT {0} FROM {1} WHERE ({2}) IS NOT TRUE ORDER BY ALL NULLS LAST LIMIT {limit}",
                    list.join(", "),
                    groups.from,
                    figures.holds
                )
            }
            Test::Distinct { .. } | Test::Aggregates { .. } | Test::Macro { .. } => return None,
            // Distinct among the first rows only, so that the scan can stop early.
            _ => format!(
                "SELECT DISTINCT * FROM (SELECT {} FROM {} LIMIT {}) AS __first ORDER BY ALL NULLS LAST LIMIT {limit}",
                relation.select_list(columns.iter().copied(), dialect),
                marked::violating(self, &mut scans),
                limit * 200,
            ),
        };
        let names: Vec<String> = (0..columns.len() + usize::from(counted)).map(|at| format!("__c{at}")).collect();
        let texts: Vec<String> = names.iter().map(|name| format!("CAST({name} AS {})", dialect.text_type())).collect();
        let sql = scans.with_sources(format!(
            "SELECT {} FROM ({query}) AS __samples({})",
            texts.join(", "),
            names.join(", ")
        ));
        Some(Samples { sql, columns, counted })
    }
}
