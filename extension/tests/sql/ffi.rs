//! Each way that DuckDB calls a native function, on inputs small enough for valgrind.

use std::sync::Arc;

use rowgate_constraints::file::{Input, Options, Sampled, Scan};
use rowgate_constraints::source::Source;

use crate::host::Host;

#[test]
fn states_are_combined_shared_and_finished_without_changing() {
    let host = Host::new();
    host.execute("CREATE TABLE t AS SELECT i, nullif('a longer text ' || hash(i) % 90, 'a longer text 7') AS k FROM range(2500) r(i)");
    for query in [
        "SELECT COUNT FILTER (i % 3 = 0) AS found FROM t",
        "SELECT COUNT AS found FROM t WHERE false",
        "SELECT COUNT AS found FROM t GROUP BY ROLLUP (i % 70) ORDER BY i % 70",
        "SELECT COUNT OVER (PARTITION BY i % 3) AS found FROM t ORDER BY i",
        "SELECT COUNT OVER (ORDER BY i ROWS BETWEEN 40 PRECEDING AND 9 FOLLOWING EXCLUDE CURRENT ROW) AS found FROM t WHERE i < 300 ORDER BY i",
    ] {
        let ours = format!(
            "SELECT found.distinct_keys - found.null_keys FROM ({})",
            query.replace("COUNT", "rowgate_key_counts(k)")
        );
        assert_eq!(
            host.rows(&ours),
            host.rows(&query.replace("COUNT", "count(DISTINCT k)")),
            "{query}"
        );
    }
}

#[test]
fn a_list_is_written_for_each_state() {
    let host = Host::new();
    host.execute(
        "CREATE TABLE t AS SELECT i % 300 AS part, hash(i) % 9 AS g, hash(i, 1) % 3 AS k FROM range(6000) r(i)",
    );
    let ours = "SELECT part, list_sum([tally.distinct_keys * tally.occurrences FOR tally IN tallies])
                FROM (SELECT part, rowgate_group_tallies({n: 1, k: k, g: g}) AS tallies FROM t GROUP BY part) ORDER BY part";
    assert_eq!(
        host.rows(ours),
        host.rows("SELECT part, count(DISTINCT (g, k)) FROM t GROUP BY part ORDER BY part")
    );
}

#[test]
fn an_error_part_of_the_way_through_leaves_the_connection_whole() {
    let host = Host::new();
    host.execute("CREATE VIEW t AS SELECT if(i < 9000, i, error('broken source')) AS k FROM range(10000) r(i)");
    for rule in [
        "unique(k)",
        "sequential(k)",
        "no_overlap(k, k)",
        "references(k, t, k)",
        "matches(k, \\d+)",
    ] {
        assert!(
            host.verdict(rule).unwrap_err().contains("broken source"),
            "{rule}"
        );
    }
    host.execute("CREATE OR REPLACE VIEW t AS FROM range(5) r(k)");
    assert_eq!(host.verdict("unique(k)").unwrap(), "true|0");
}

#[test]
fn a_scan_gives_texts_of_every_length_that_outlive_their_batch() {
    let host = Host::new();
    let path = host.folder.path().join("t.csv").display().to_string();
    host.execute(&format!(
        "CREATE TABLE t AS SELECT nullif(repeat('å', i % 2) || repeat('\"', i % 29), '') AS long,
           if(i = 4099, 'x', NULL) AS rare FROM range(4100) r(i);
         COPY t TO '{path}'"
    ));
    let source = Source::parse(&path).unwrap();
    let Ok(Sampled::Scan(scan)) = Scan::sample(&source, &[Input::local(path)], &Options::default())
    else {
        panic!("the file cannot be scanned");
    };
    let from = scan.relation("scanned").from;
    let connection = host.database.connect().unwrap();
    connection.register_scan("scanned", Arc::new(scan)).unwrap();
    for list in ["count(*)", "count(rare)", "rare, long, count(*)"] {
        let rows = |from: &str| {
            host.rows(&format!(
                "SELECT {list} FROM {from} GROUP BY ALL ORDER BY ALL"
            ))
        };
        assert_eq!(rows(&from), rows("t"), "{list}");
    }
}
