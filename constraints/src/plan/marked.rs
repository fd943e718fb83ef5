//! Picks out each test's violating rows in plain SQL. This lists them after a failure, and counts them where no kernel
//! suits the types.

use super::keys::has_null;
use super::scans::{Scans, sql_of};
use super::{PARENT, cluster};
use crate::test::{Counted, Step, Test};
use crate::{Check, Class, Value};

/// What follows `FROM` to give the violating rows, under the relation's alias.
pub fn violating<'a>(check: &Check<'a>, scans: &mut Scans<'a>) -> String {
    let (relation, filter) = (check.subject.relation, check.filter());
    let and_filter =
        |condition: &str| filter.as_ref().map_or(condition.to_owned(), |filter| format!("{filter} AND {condition}"));
    let partition = |key: &[Value]| match sql_of(check.groups.iter().chain(key)).join(", ") {
        list if list.is_empty() => list,
        list => format!("PARTITION BY {list} "),
    };
    let alias = check.dialect.identifier(&relation.alias);
    // A window cannot be ordered by an expression that may raise an error, as reading text does.
    let with = |list: String, rows: String, condition: &str| {
        format!("(SELECT *, {list} FROM {rows}) AS {alias} WHERE {condition}")
    };
    let rows = scans.rows(relation, filter.as_deref());
    match &check.test {
        Test::Rows(predicate) => {
            let condition = match &filter {
                Some(filter) if !predicate.filters_well => {
                    format!("CASE WHEN {filter} THEN {} END", predicate.violates)
                }
                _ => and_filter(&format!("({})", predicate.violates)),
            };
            scans.rows(relation, Some(&condition))
        }
        Test::Orphans(pairs) => {
            let condition = and_filter(&is_orphan(check, pairs, scans));
            scans.rows(relation, Some(&condition))
        }
        Test::Keys { key, counted } => {
            let mark = match counted {
                Counted::Surplus => format!("row_number() OVER ({}ORDER BY {})", partition(key), key[0].sql),
                _ => format!("count(*) OVER ({})", partition(key)),
            };
            let or_null =
                if *counted == Counted::RepeatedOrNull { format!(" OR {}", has_null(key)) } else { String::new() };
            with(format!("{mark} AS __mark"), rows, &format!("__mark > 1{or_null}"))
        }
        Test::Gaps { value, step, position } => {
            let next = match step {
                Step::Whole(days) if value.class == Class::Date => format!("__mark + {days}"),
                Step::Whole(step) => format!("CAST(__mark AS {}) + {step}", check.dialect.wide_integer_type()),
                Step::Sql(step) if value.sql_type == "UBIGINT" => format!("CAST(__mark AS HUGEINT) + {step}"),
                Step::Sql(step) => format!("__mark + {step}"),
            };
            let values = with(format!("{} AS __value", value.sql), rows, "__value IS NOT NULL");
            let (values, mark) = match position.as_ref().filter(|_| check.groups.is_empty()) {
                Some(position) => (
                    cluster::in_ranges(&values, &alias, position, "__value"),
                    "coalesce(lag(__value) OVER (PARTITION BY __range ORDER BY __value ASC), __reached)".to_owned(),
                ),
                None => (values, format!("lag(__value) OVER ({}ORDER BY __value ASC)", partition(&[]))),
            };
            with(format!("{mark} AS __mark"), values, &format!("__value <> __mark AND __value <> {next}"))
        }
        Test::Overlaps { start, end, position } => {
            let ends = format!("{} AS __start, {} AS __end", start.sql, end.sql);
            let intervals = with(ends, rows, "__start IS NOT NULL AND __start IS DISTINCT FROM __end");
            let (intervals, partition, or_lower) = match position.as_ref().filter(|_| check.groups.is_empty()) {
                Some(position) => (
                    cluster::in_ranges(&intervals, &alias, position, "__end"),
                    "PARTITION BY __range ".to_owned(),
                    " OR __start < __reached OR __open",
                ),
                None => (intervals, partition(&[]), ""),
            };
            let earlier = format!(
                "OVER ({partition}ORDER BY __start ASC, __end ASC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
            );
            let marks = format!("max(__end) {earlier} AS __mark, bool_or(__end IS NULL) {earlier} AS __after_open");
            with(marks, intervals, &format!("__end < __start OR __start < __mark OR __after_open{or_lower}"))
        }
        // These judge the rows together, so no row is more at fault than another.
        Test::Distinct { .. } | Test::Aggregates { .. } | Test::Macro { .. } => rows,
    }
}

pub fn is_orphan<'a>(check: &Check<'a>, pairs: &[(Value, Value)], scans: &mut Scans<'a>) -> String {
    let parent = check.subject.parent.map(|parent| scans.source(parent)).unwrap_or_default();
    let equal = pairs.iter().map(|(own, parent)| exactly_equal(own, parent)).collect::<Vec<_>>().join(" AND ");
    let is_partial = has_null(pairs.iter().map(|(own, _)| own));
    format!("NOT {is_partial} AND NOT EXISTS (SELECT 1 FROM {parent} AS {PARENT} WHERE {equal})")
}

/// SQL compares an exact number with a float as floats, in which 2⁵³ + 1 equals 2⁵³.
fn exactly_equal(left: &Value, right: &Value) -> String {
    let equal = format!("{} = {}", left.sql, right.sql);
    let (float, exact) = if left.class == Class::Float { (left, right) } else { (right, left) };
    if float.class == Class::Float && matches!(exact.class, Class::Integer | Class::Decimal) {
        return format!("{equal} AND TRY_CAST({} AS {}) = {}", float.sql, exact.sql_type, exact.sql);
    }
    equal
}
