//! Quantiles, deviations and reconciliations, against DuckDB's own aggregates.

use proptest::collection::vec;
use proptest::sample::select;

use crate::host::{Host, SETTINGS};
use crate::random::for_random;

fn passes(host: &Host, rule: &str) -> bool {
    host.verdict(rule).unwrap().starts_with("true")
}

/// Quarters and small whole numbers keep `quantile_cont` exact, so that it can be the judge.
#[test]
fn a_percentile_is_on_the_side_of_the_limit_that_quantile_cont_is() {
    let host = Host::new();
    let values = vec(proptest::option::weighted(0.9, -3..4_i32), 0..8);
    let types = select(
        &[
            "TINYINT",
            "HUGEINT",
            "DECIMAL(4, 1)",
            "FLOAT",
            "DOUBLE",
            "VARCHAR",
        ][..],
    );
    let inputs = (values, types, select(&[0, 25, 50, 75, 100][..]), -8..9);
    for_random(150, inputs, |(values, sql_type, percent, quarters)| {
        let values: Vec<String> = values
            .iter()
            .map(|value: &Option<i32>| value.map_or("NULL".into(), |value| value.to_string()))
            .collect();
        host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT unnest([{}]::INT[])::{sql_type} AS k, 1 AS g",
            values.join(", ")
        ));
        let limit = f64::from(quarters) / 4.0;
        let (mut rules, mut plain) = (Vec::new(), Vec::new());
        for (operator, clause) in [("<", ""), ("=", ""), (">", ""), (">=", " per g")] {
            rules.push(format!(
                "percentile(k, {percent}, {operator}, {limit}){clause}"
            ));
            plain.push(format!(
                "(quantile_cont(k::DOUBLE, {percent} / 100) {operator} {limit}) IS TRUE"
            ));
        }
        let rules = rules.join("', '");
        assert_eq!(
            host.rows(&format!(
                "SELECT passed FROM rowgate.validate('t', ['{rules}'])"
            )),
            host.rows(&format!("SELECT unnest([{}]) FROM t", plain.join(", "))),
            "{rules}"
        );
    });
}

#[test]
fn a_median_is_exact_where_floats_are_not() {
    let host = Host::new();
    host.execute("CREATE TABLE t AS FROM (VALUES (9007199254740993, 0.01), (9007199254740994, 0.02)) v(k, d)");
    assert!(passes(&host, "median(k, =, 9007199254740993.5)"));
    assert!(passes(&host, "median(d, =, 0.015)"));
    let error = host.verdict("percentile(k, 0.95, >, 0)").unwrap_err();
    assert!(error.contains("a fraction or a percentage"), "{error}");
}

#[test]
fn a_nan_fails_every_such_measure() {
    let host = Host::new();
    host.execute("CREATE TABLE t AS SELECT unnest([1, 2, 3, 'nan'::DOUBLE]) AS k, 1 AS g");
    for rule in [
        "median(k, >, 0)",
        "stddev(k, >=, 0)",
        "stddev(k, >=, 0) per g",
        "reconcile_sum(k, t, k, 1%)",
    ] {
        assert!(!passes(&host, rule), "{rule}");
    }
}

#[test]
fn the_native_deviation_is_duckdbs() {
    let host = Host::new();
    for value in [
        "hash(i) % 1000",
        "nullif(1e9 + i % 7, 1e9)",
        "0.1",
        "if(i = 0, 1, NULL)",
    ] {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT ({value})::DOUBLE AS k FROM range(300000) r(i)"
        ));
        let ours = "SELECT round(TRY_CAST(regexp_extract(message, 'is (.*);', 1) AS DOUBLE), 5)
            FROM rowgate.validate('t', ['stddev(k, <, -1)'])";
        for setting in SETTINGS {
            assert_eq!(
                host.rows_under(setting, ours),
                host.rows("SELECT round(stddev_samp(k), 5) FROM t"),
                "{value}"
            );
        }
    }
}

#[test]
fn totals_are_reconciled_in_each_group_of_either_side() {
    let host = Host::new();
    let rows = || vec((0..4, -2..3), 0..6);
    for_random(40, (rows(), rows(), 0..3), |(own, theirs, margin)| {
        for (table, sql_type, rows) in [("t", "INT", own), ("s", "BIGINT", theirs)] {
            host.execute(&format!(
                "CREATE OR REPLACE TABLE {table} (g {sql_type}, k {sql_type})"
            ));
            for (group, value) in rows {
                host.execute(&format!(
                    "INSERT INTO {table} VALUES (nullif({group}, 0), {value})"
                ));
            }
        }
        for (rule, total, allowed) in [
            (format!("reconcile_sum(k, s, k, {margin})"), "k", margin),
            ("reconcile_count(s)".to_owned(), "1", 0),
        ] {
            for (clause, groups) in [("", "()"), (" per g", "g")] {
                let holds = format!(
                    "SELECT count(*) = 0 FROM (SELECT 1 FROM (SELECT g, {total} AS n FROM t UNION ALL
                     SELECT g, -{total} FROM s) GROUP BY {groups} HAVING abs(sum(n)) > {allowed})"
                );
                let ours = passes(&host, &format!("{rule}{clause}")).to_string();
                assert_eq!([ours], host.rows(&holds)[..], "{rule}{clause}");
            }
        }
    });
}

#[test]
fn floats_reconcile_in_any_order_but_a_cent_is_missed() {
    let host = Host::new();
    host.execute(
        "CREATE TABLE s AS SELECT (hash(i) % 100000 / 100 - 500)::DECIMAL(9, 2) AS exact FROM range(500000) r(i);
         CREATE TABLE t AS SELECT exact::DOUBLE AS k FROM s ORDER BY exact",
    );
    assert!(passes(&host, "reconcile_sum(k, s, exact)"));
    host.execute("INSERT INTO t VALUES (0.01)");
    assert!(!passes(&host, "reconcile_sum(k, s, exact)"));
}
