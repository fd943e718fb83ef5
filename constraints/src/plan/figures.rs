//! Chooses how each shape of test is measured, and writes its verdict.

use super::keys::{self, KeyCounts};
use super::scans::{Input, Scans, sql_of};
use super::{PARENT, cluster, marked};
use crate::test::{Counted, Predicate, Step, Test, Verdict};
use crate::{Check, Class, Ratio, Storage, Value};

/// SQL over measurements, for the whole relation or for one group.
pub struct Figures {
    pub rows: String,
    pub violations: Option<String>,
    pub noted: Option<String>,
    pub observed: Option<String>,
    pub holds: String,
}

impl Check<'_> {
    pub(super) fn verdict(&self) -> Option<&Verdict> {
        match &self.test {
            Test::Distinct { verdict, .. } | Test::Aggregates { verdict, .. } => Some(verdict),
            _ => None,
        }
    }

    /// Where no violation is allowed, the total over all groups decides as well, and is much cheaper.
    pub fn judges_each_group(&self) -> bool {
        !self.groups.is_empty() && (self.verdict().is_some() || !self.rule.tolerance.is_zero())
    }
}

pub fn of<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> Figures {
    let mut planner = Planner { filter: check.filter(), check, scans };
    match &check.test {
        Test::Rows(predicate) => planner.rows(predicate),
        Test::Orphans(pairs) => planner.orphans(pairs),
        Test::Keys { key, counted } => planner.keys(key, *counted),
        Test::Distinct { key, up_to_two, verdict } => planner.distinct(key, *up_to_two, verdict),
        Test::Aggregates { aggregates, from_statistics, verdict } => {
            planner.aggregates(aggregates, *from_statistics, verdict)
        }
        Test::Gaps { value, step, .. } => {
            let step = if let Step::Whole(step) = step {
                Some(Value::new(format!("CAST({step} AS BIGINT)"), "BIGINT"))
            } else {
                None
            };
            planner.ordered("rowgate_gaps", step.as_ref().map(|step| [step, value]))
        }
        Test::Overlaps { start, end, .. } => {
            let is_whole = start.class == Class::Integer || start.class == Class::Time || start.class.is_moment();
            planner.ordered("rowgate_overlaps", (is_whole && start.sql_type == end.sql_type).then_some([start, end]))
        }
        Test::Macro { name, arguments } => planner.table_macro(name, arguments),
    }
}

/// The figures of groups that a kernel has counted, as [`keys::tallies`] gives them.
pub fn of_tallies<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> Option<(Input, Figures)> {
    match &check.test {
        Test::Keys { key, counted } => {
            keys::tallies(check, key, scans).map(|(input, counts)| (input, of_keys(check, counts, *counted)))
        }
        Test::Distinct { key, up_to_two: false, verdict } => {
            let (input, counts) = keys::tallies(check, std::slice::from_ref(key), scans)?;
            Some((input, of_distinct(counts, verdict)))
        }
        _ => None,
    }
}

struct Planner<'p, 'a> {
    check: &'p Check<'a>,
    scans: &'p mut Scans<'a>,
    filter: Option<String>,
}

impl Planner<'_, '_> {
    fn shared(&mut self) -> Input {
        self.scans.shared(self.check.subject.relation, self.filter.as_deref(), &self.check.groups)
    }

    fn row_count(&mut self) -> String {
        let input = self.shared();
        self.scans.measure(&input, input.filtered("count(*)"))
    }

    fn rows(&mut self, predicate: &Predicate) -> Figures {
        let input = self.shared();
        let violations = if predicate.filters_well && self.scans.may_rescan(self.check.subject.relation) {
            self.count_marked()
        } else {
            self.scans.measure(&input, input.count_if(&predicate.violates))
        };
        let noted =
            predicate.unreadable.as_ref().map(|unreadable| self.scans.measure(&input, input.count_if(unreadable)));
        let rows = self.row_count();
        within_tolerance(self.check, rows, violations, noted)
    }

    /// Counts the violating rows in plain SQL, in a scan of their own.
    fn count_marked(&mut self) -> String {
        let from = marked::violating(self.check, self.scans);
        self.scans.measure(&Input::of(from), "count(*)".to_owned())
    }

    fn orphans(&mut self, pairs: &[(Value, Value)]) -> Figures {
        let suits =
            pairs.iter().all(|(own, parent)| own.sql_type == parent.sql_type && own.is_native() && parent.is_native());
        let mut values = vec![Value::new("__is_parent".to_owned(), "BOOLEAN")];
        values.extend(pairs.iter().enumerate().map(|(at, (own, _))| Value::new(format!("__part{at}"), &own.sql_type)));
        let kernel = self.scans.kernel("rowgate_orphans", &values.iter().collect::<Vec<_>>()).filter(|_| suits);
        let violations = match (kernel, self.check.subject.parent) {
            (Some(kernel), Some(parent)) => {
                let (own, theirs): (Vec<_>, Vec<_>) =
                    pairs.iter().map(|(own, parent)| (own.sql.clone(), parent.sql.clone())).unzip();
                let from = format!(
                    "(SELECT false AS __is_parent, {} FROM {} UNION ALL SELECT true, {} FROM {} AS {PARENT}) AS __both",
                    super::scans::named("__part", &own).join(", "),
                    self.scans.rows(self.check.subject.relation, self.filter.as_deref()),
                    theirs.join(", "),
                    self.scans.source(parent),
                );
                self.scans.measure(&Input::of(from), kernel)
            }
            _ if self.scans.in_groups => {
                let (input, is_orphan) = (self.shared(), marked::is_orphan(self.check, pairs, self.scans));
                self.scans.measure(&input, input.count_if(&is_orphan))
            }
            _ if self.check.dialect.is_cluster()
                && let Some(from) = cluster::orphans(self.check, pairs, self.scans) =>
            {
                self.scans.measure(&Input::of(from), "count(*)".to_owned())
            }
            _ => self.count_marked(),
        };
        let rows = self.row_count();
        within_tolerance(self.check, rows, violations, None)
    }

    fn key_counts_on_cluster(&mut self, key: &[Value], counted: Counted) -> Option<KeyCounts> {
        if !self.check.dialect.is_cluster() || self.scans.in_groups {
            return None;
        }
        let input = Input::of(cluster::notable_keys(self.check, key, counted == Counted::Surplus, self.scans)?);
        let (notable, rows) = (keys::over_each_key(self.scans, &input), self.row_count());
        let distinct_keys = format!("({rows} - {} + {})", notable.rows, notable.distinct_keys);
        let counts = KeyCounts { rows, distinct_keys, ..notable };
        let from = self.scans.rows(self.check.subject.relation, self.filter.as_deref());
        self.scans.counted_keys.insert((from, sql_of(key), sql_of(&self.check.groups)), counts.clone());
        Some(counts)
    }

    fn key_counts(&mut self, key: &[Value]) -> KeyCounts {
        keys::counts(self.scans, self.check.subject.relation, key, self.filter.as_deref(), &self.check.groups)
    }

    fn keys(&mut self, key: &[Value], counted: Counted) -> Figures {
        let counts = self.key_counts_on_cluster(key, counted).unwrap_or_else(|| self.key_counts(key));
        of_keys(self.check, counts, counted)
    }

    fn distinct(&mut self, key: &Value, up_to_two: bool, verdict: &Verdict) -> Figures {
        if up_to_two && key.is_native() {
            let count = self.distinct_up_to_two(key);
            return judged(self.row_count(), &[count], verdict);
        }
        // Where bytes decide equality, one aggregate agrees with two levels of grouping, and is cheaper.
        if key.is_native() && self.scans.in_groups {
            return self.aggregates(&[format!("count(DISTINCT {})", key.sql)], false, verdict);
        }
        of_distinct(self.key_counts(std::slice::from_ref(key)), verdict)
    }

    fn distinct_up_to_two(&mut self, key: &Value) -> String {
        let (relation, value) = (self.check.subject.relation, &key.sql);
        // Spark keeps the least text in a slow kind of aggregate, which would hold up the whole shared scan.
        let may_stop_early = self.scans.may_rescan(relation)
            || self.check.dialect.is_cluster() && key.class == Class::Text && !self.scans.in_groups;
        if !may_stop_early {
            let input = self.shared();
            let [least, most] =
                ["min", "max"].map(|end| self.scans.measure(&input, input.filtered(&format!("{end}({value})"))));
            return format!("CASE WHEN {least} <> {most} THEN 2 WHEN {least} = {most} THEN 1 ELSE 0 END");
        }
        let rows = self.scans.rows(relation, self.filter.as_deref());
        let first_where = |condition: &str| {
            format!(
                "(SELECT __value FROM (SELECT {value} AS __value FROM {rows}) AS __values WHERE {condition} LIMIT 1)"
            )
        };
        let first = first_where("__value IS NOT NULL");
        let found = format!("({first} UNION ALL {}) AS __found", first_where(&format!("__value <> {first}")));
        self.scans.measure(&Input::of(found), "count(*)".to_owned())
    }

    fn aggregates(&mut self, aggregates: &[String], from_statistics: bool, verdict: &Verdict) -> Figures {
        let apart = from_statistics && self.filter.is_none() && self.scans.may_rescan(self.check.subject.relation);
        let input = Input { from_statistics: apart, ..self.shared() };
        let mut measure = |aggregate: &str| self.scans.measure(&input, input.filtered(aggregate));
        let measured: Vec<String> = aggregates.iter().map(|aggregate| measure(aggregate)).collect();
        judged(measure("count(*)"), &measured, verdict)
    }

    fn ordered(&mut self, kernel: &str, values: Option<[&Value; 2]>) -> Figures {
        let with_groups = |values: [&Value; 2]| {
            self.scans.kernel(kernel, &values.into_iter().chain(&self.check.groups).collect::<Vec<_>>())
        };
        let violations = match values.and_then(with_groups) {
            Some(kernel) => {
                let input = self.shared();
                self.scans.measure(&input, input.filtered(&kernel))
            }
            None => self.count_marked(),
        };
        let rows = self.row_count();
        within_tolerance(self.check, rows, violations, None)
    }

    fn table_macro(&mut self, name: &str, arguments: &[String]) -> Figures {
        let input =
            Input::of(format!("({}) AS __failures(__message)", macro_query(self.check, name, arguments, self.scans)));
        let violations = self.scans.measure(&input, "count(*)".to_owned());
        let observed = self.scans.measure(&input, "first(__message)".to_owned());
        let rows = self.row_count();
        Figures { observed: Some(observed), ..within_tolerance(self.check, rows, violations, None) }
    }
}

fn of_keys(check: &Check, counts: KeyCounts, counted: Counted) -> Figures {
    let KeyCounts { rows, distinct_keys, repeated_rows, null_rows, null_keys, null_repeated_rows, .. } = counts;
    let (violations, from_nulls) = match counted {
        Counted::Repeated => (repeated_rows, null_repeated_rows),
        Counted::RepeatedOrNull => (format!("({repeated_rows} - {null_repeated_rows} + {null_rows})"), null_rows),
        Counted::Surplus => (format!("({rows} - {distinct_keys})"), format!("({null_rows} - {null_keys})")),
    };
    within_tolerance(check, rows, violations, Some(from_nulls))
}

fn of_distinct(KeyCounts { rows, distinct_keys, null_keys, .. }: KeyCounts, verdict: &Verdict) -> Figures {
    judged(rows, &[format!("({distinct_keys} - {null_keys})")], verdict)
}

fn within_tolerance(check: &Check, rows: String, violations: String, noted: Option<String>) -> Figures {
    let wide = check.dialect.wide_integer_type();
    let holds = match check.rule.tolerance {
        Ratio { parts: 0, .. } => format!("{violations} = 0"),
        Ratio { parts, whole } => format!("CAST({violations} AS {wide}) * {whole} <= CAST({rows} AS {wide}) * {parts}"),
    };
    Figures { rows, violations: Some(violations), noted, observed: None, holds }
}

fn judged(rows: String, measured: &[String], verdict: &Verdict) -> Figures {
    Figures {
        rows,
        violations: None,
        noted: None,
        observed: Some((verdict.observed)(measured)),
        holds: (verdict.holds)(measured),
    }
}

/// The rows that a table macro returns. It gets the table's own name where that stands for just the rows to judge.
pub fn macro_query<'a>(check: &Check<'a>, name: &str, arguments: &[String], scans: &mut Scans<'a>) -> String {
    let (relation, dialect, filter) = (check.subject.relation, check.dialect, check.filter());
    let is_table = relation.storage != Storage::Streamed && !relation.from.contains('(') && filter.is_none();
    let (with, table) = if is_table {
        let is_keyword =
            |part: &str| sqlparser::keywords::ALL_KEYWORDS.binary_search(&part.to_uppercase().as_str()).is_ok();
        (String::new(), if relation.name.split('.').any(is_keyword) { &relation.from } else { &relation.name }.as_str())
    } else {
        scans.needs_all_columns = true;
        let list: Vec<_> = relation.columns.iter().map(|column| dialect.identifier(&column.name)).collect();
        (
            format!("WITH __judged AS (SELECT {} FROM {}) ", list.join(", "), scans.rows(relation, filter.as_deref())),
            "__judged",
        )
    };
    let arguments = [&[dialect.string(table)], arguments].concat();
    format!("{with}SELECT * FROM {}", dialect.call_macro(name, &arguments).unwrap_or_default())
}
