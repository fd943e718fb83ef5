//! `sequential` and `no_overlap` against their definitions in plain SQL.

use proptest::sample::select;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Check, Rule, Subject};
use rowgate_extension::describe;

use crate::host::{Host, SETTINGS, Setting};
use crate::random::for_random;

fn assert_gaps(host: &Host, step: u64, per: &str, setting: Setting) {
    let plain = format!(
        "SELECT count(*) FILTER (gap <> {step}) FROM (
           SELECT s::HUGEINT - lag(s) OVER (PARTITION BY g ORDER BY s) AS gap FROM (SELECT g, s FROM t WHERE s IS NOT NULL GROUP BY g, s))"
    );
    host.assert_violations(&format!("sequential_step(s, {step}){per}"), &plain, setting);
}

/// The stretch that a failure's samples come from must have the lowest violations, and nothing else.
fn assert_first_violations(host: &Host, rule: &str) {
    host.execute(&describe::probe("t"));
    let relation = describe::take("t", "t", "t").unwrap();
    let parsed = Rule::parse(rule).unwrap();
    let check = Check::bind(&parsed, Subject::of(&relation), &DuckDb).unwrap();
    let Some(sql) = check.first_violations_sql() else {
        return;
    };
    let bounds = host.rows(&sql).concat();
    let (low, high) = bounds.split_once('|').unwrap();
    let narrowed = check.within(low.parse().unwrap(), high.parse().unwrap());
    let starts = |check: &Check| {
        host.rows(&format!(
            "SELECT s FROM ({}) ORDER BY s",
            check.offenders_sql()
        ))
    };
    let (all, first) = (starts(&check), starts(&narrowed.unwrap()));
    assert!(all.starts_with(&first), "{rule}: {first:?} among {all:?}");
    assert!(
        first.len() >= all.len().min(5),
        "{rule}: {first:?} among {all:?}"
    );
}

#[test]
fn random_intervals_overlap_as_each_pair_says() {
    let host = Host::new();
    let groups = select(vec![
        "0",
        "nullif(hash(i, 4) % 4, 0)",
        "nullif('group ' || hash(i, 4) % 3, 'group 1')",
        "[hash(i, 4) % 2]",
    ]);
    let ends = select(vec![
        "{}",
        "({})::INTEGER",
        "9223372036854775807 - abs({})",
        "({})::DECIMAL(30, 0)",
        "({})::DOUBLE",
    ]);
    for_random(
        80,
        (0..60_u64, 1..200_u64, groups, ends, 1..3_u64),
        |(rows, spread, group, end, step)| {
            let start = end.replace("{}", "s");
            let finish = end.replace("{}", "s + length");
            host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT i, {group} AS g, if(i % 17 = 3, NULL, {start}) AS s, if(hash(i, 3) % 30 = 0, NULL, {finish}) AS e
             FROM (SELECT i, (hash(i, {spread}) % {spread})::BIGINT - 9 AS s, (hash(i, 2) % 7)::BIGINT - 1 AS length FROM range({rows}) r(i))"
        ));
            let plain = "SELECT count(*) FROM t AS b WHERE b.e < b.s OR b.s IS DISTINCT FROM b.e AND EXISTS (
                       FROM t AS a WHERE a.g IS NOT DISTINCT FROM b.g AND (a.e IS NULL OR a.e > b.s)
                       AND (a.s < b.s OR a.s = b.s AND (a.e IS NULL, coalesce(a.e, 0), a.i) < (b.e IS NULL, coalesce(b.e, 0), b.i)))";
            let per = if group == "0" { "" } else { " per g" };
            host.assert_violations(
                &format!("no_overlap(s, e){per}"),
                plain,
                Setting::Threads(1),
            );
            assert_gaps(&host, step, per, Setting::Threads(1));
            assert_first_violations(&host, &format!("no_overlap(s, e){per}"));
            assert_first_violations(&host, &format!("sequential_step(s, {step}){per}"));
        },
    );
}

/// In order, nearly so, shuffled, crowded, and mostly copies of one row.
#[test]
fn every_path_of_the_sort_agrees_with_a_window() {
    let shapes = [
        ("0", "i * 2"),
        (
            "0",
            "i * 2 + (i >= 2048)::INTEGER - 2 * (i >= 122880)::INTEGER + (i = 9)::INTEGER",
        ),
        ("0", "i // 2 * 2"),
        ("0", "i * 7919 % 300007 * 2"),
        ("0", "(hash(i) % 1000)::BIGINT << (i % 50)"),
        ("0", "if(i % 10 = 0, i, 4)"),
        ("i // 1000", "i % 1000 * 2"),
        ("nullif(i % 3, 0)", "(hash(i) % 200000)::BIGINT"),
        ("'group ' || i % 20000", "(hash(i) % 40)::BIGINT"),
    ];
    let host = Host::new();
    for (group, start) in shapes {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT {group} AS g, {start} AS s, s + 2 AS e FROM range(300000) r(i)"
        ));
        let per = if group == "0" { "" } else { " per g" };
        let plain = "SELECT count(*) FILTER (s < before) FROM (SELECT s, lag(e) OVER (PARTITION BY g ORDER BY s) AS before FROM t)";
        for setting in SETTINGS.into_iter().skip(1) {
            host.assert_violations(&format!("no_overlap(s, e){per}"), plain, setting);
            assert_gaps(&host, 2, per, setting);
        }
    }
}
