//! `run`: what readers see, and what is left behind. Each test has a schema of its own.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Client, project};
use crate::support::{assert_mentions, check_statuses, model_statuses};

#[test]
fn a_reader_sees_one_whole_version_or_the_next() {
    let client = Client::new();
    client.clear("swap");
    let sandbox = project(&[]);
    let run = |version: u32, id: &str, code: i32| {
        let query = format!("SELECT {id} AS id, {version} AS v FROM range(0, 1000, 1, 3)");
        sandbox.model("swap/t", &format!("-- @constraint: unique(id)\n{query}"));
        sandbox.text(&["run"], code);
    };
    run(0, "id", 0);
    let done = AtomicBool::new(false);
    let seen = std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut seen = BTreeSet::new();
            while !done.load(Ordering::SeqCst) {
                seen.extend(client.sql("SELECT count(*), min(v), max(v) FROM swap.t"));
            }
            seen
        });
        let writer = scope.spawn(|| {
            run(1, "id", 0);
            run(9, "id % 10", 1);
            run(2, "id", 0);
            run(9, "10 DIV (id - 900)", 2);
            run(3, "id", 0);
        });
        let written = writer.join();
        done.store(true, Ordering::SeqCst);
        written.unwrap();
        reader.join().unwrap()
    });
    let whole: BTreeSet<String> = (0..4)
        .map(|version| format!("1000|{version}|{version}"))
        .collect();
    assert!(seen.len() > 1 && seen.is_subset(&whole), "{seen:?}");
    assert_eq!(client.sql("SELECT DISTINCT v FROM swap.t"), ["3"]);
    assert_eq!(
        client.objects("swap"),
        3,
        "the view, its version and the one before"
    );
}

#[test]
fn a_merge_is_judged_and_published_as_the_table_would_be() {
    let client = Client::new();
    client.clear("merged");
    let head = "-- @kind: merge\n-- @unique_key: id\n-- @on_schema_change: append_new_columns\n\
                -- @constraint: unique(email)\n-- @audit: row_count_delta(50)\n";
    let sandbox = project(&[]);
    let run = |query: &str, code: i32| {
        sandbox.model("merged/t", &format!("{head}{query}"));
        sandbox.json(&["run"], code)
    };
    run("SELECT * FROM VALUES (1, 'a'), (2, 'b') AS v(id, email)", 0);
    assert_eq!(
        check_statuses(&run("SELECT 3 AS id, 'a' AS email", 1))[..2],
        ["passed", "failed"]
    );
    let too_many = run("SELECT * FROM VALUES (3, 'c'), (4, 'd') AS v(id, email)", 1);
    assert_eq!(check_statuses(&too_many), ["passed", "passed", "failed"]);
    run("SELECT 1 AS id, 'z' AS email WHERE false", 0);
    assert_eq!(client.objects("merged"), 2);
    run(
        "SELECT * FROM VALUES ('x', 2, 7), ('b', 5000000000, 8) AS v(EMAIL, id, n)",
        0,
    );
    assert_eq!(
        client.sql("SELECT * FROM merged.t ORDER BY id"),
        ["1|a|NULL", "2|x|7", "5000000000|b|8"]
    );
}

#[test]
fn each_incremental_kind_replaces_its_own_rows() {
    let client = Client::new();
    client.clear("kinds");
    let kinds = [
        ("added", "append", "1,2,3,4,5"),
        ("keyed", "delete+insert\n-- @unique_key: k", "1,4,5"),
        ("parted", "insert_overwrite\n-- @partition_by: k", "1,4,5"),
        (
            "timed",
            "microbatch\n-- @event_time: t\n-- @batch_size: day\n-- @begin: 2024-01-01",
            "1,2,5",
        ),
    ];
    let sandbox = project(&[]);
    let run = |rows: &str, start: &str| {
        let query = format!(
            "SELECT n, k, timestamp(make_date(2024, 1, d)) AS t FROM VALUES {rows} AS v(n, k, d)"
        );
        for (name, kind, _) in kinds {
            let check = "-- @constraint: references(n, kinds.src, n) coverage 50%";
            sandbox.model(
                &format!("kinds/{name}"),
                &format!("-- @kind: {kind}\n{check}\n{query}"),
            );
        }
        sandbox.model("kinds/src", "SELECT id AS n FROM range(9)");
        sandbox.text(
            &[
                "run",
                "--event-time-start",
                start,
                "--event-time-end",
                "2024-01-03",
            ],
            0,
        );
    };
    run("(1, 'a', 1), (2, 'b', 1), (3, NULL, 2)", "2024-01-01");
    run("(4, 'b', 1), (5, NULL, 2)", "2024-01-02");
    for (name, _, expected) in kinds {
        assert_eq!(
            client
                .sql(&format!("SELECT n FROM kinds.{name} ORDER BY n"))
                .join(","),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_dry_run_goes_through_the_graph_and_keeps_nothing() {
    let client = Client::new();
    client.clear("graph");
    let sandbox = project(&[
        (
            "graph/z",
            r#"-- @constraint: unique(id)
            SELECT id, "it's \" -- @constraint: no" AS s, r'\' AS t FROM range(3)"#,
        ),
        (
            "graph/b",
            "-- @kind: view\n-- @constraint: row_count(=, 3)\nWITH a AS (SELECT z.id FROM `graph`.z) SELECT * FROM a",
        ),
        (
            "graph/a",
            "-- @constraint: references(id, graph.z, id)\nSELECT id + 1 AS id FROM graph.b",
        ),
        ("graph/after", "SELECT * FROM graph.a"),
    ]);
    let expected = [
        ("graph.a", "failed"),
        ("graph.after", "skipped"),
        ("graph.b", "passed"),
        ("graph.z", "passed"),
    ];
    assert_eq!(
        model_statuses(&sandbox.json(&["run", "--dry-run"], 1)),
        expected.into()
    );
    assert_eq!(client.objects("graph"), 0);
    assert_eq!(client.sql("SHOW SCHEMAS LIKE 'rowgate_dry_run*'"), [""; 0]);
    assert_eq!(model_statuses(&sandbox.json(&["run"], 1)), expected.into());
    sandbox.model("graph/z", "SELECT id FROM range(5)");
    for _ in 0..2 {
        // The table is published, and then the view over it is checked and fails.
        assert_eq!(
            model_statuses(&sandbox.json(&["run", "graph.z"], 1)),
            [("graph.b", "failed"), ("graph.z", "passed")].into()
        );
    }
    assert_eq!(
        check_statuses(&sandbox.json(&["check", "graph.b"], 1)),
        ["failed"],
        "a view follows what it reads"
    );
}

#[test]
fn other_people_s_tables_are_left_alone() {
    let client = Client::new();
    client.clear("theirs");
    client.sql("CREATE TABLE theirs.t AS SELECT 1 AS id");
    let sandbox = project(&[("theirs/t", "-- @kind: append\nSELECT 2 AS id")]);
    assert_mentions(&sandbox.text(&["run"], 2), &["did not build"]);
    assert_mentions(&sandbox.text(&["run", "--adopt"], 2), &["rename it"]);
    client.sql("ALTER TABLE theirs.t RENAME TO theirs.old");
    client.sql("CREATE VIEW theirs.t AS SELECT * FROM theirs.old");
    sandbox.text(&["run", "--adopt"], 0);
    assert_eq!(
        client.sql("SELECT id FROM theirs.t ORDER BY id"),
        ["1", "2"]
    );
    assert_eq!(client.sql("SELECT id FROM theirs.old"), ["1"]);
}

#[test]
fn a_mistake_in_a_model_is_shown_at_its_place_and_leaves_no_schema() {
    let sandbox = project(&[(
        "typo/t",
        "-- @constraint: unique(id)\nSELECT id,\n  nmae FROM range(3)",
    )]);
    assert_mentions(&sandbox.text(&["run"], 2), &["t.sql:3:3", "nmae"]);
    assert_eq!(Client::new().sql("SHOW SCHEMAS LIKE 'typo'"), [""; 0]);
}

#[test]
fn a_parent_cannot_orphan_rows_even_through_a_view() {
    let client = Client::new();
    client.clear("parents");
    let sandbox = project(&[
        ("parents/shops", "SELECT id FROM range(3)"),
        (
            "parents/listed",
            "-- @kind: view\nSELECT id\nFROM parents.shops",
        ),
        (
            "parents/direct",
            "-- @kind: append\n-- @constraint: references(id, parents.shops, id)\nSELECT 1L AS id",
        ),
        (
            "parents/viewed",
            "-- @kind: append\n-- @constraint: references(id, parents.listed, id)\nSELECT 2L AS id",
        ),
    ]);
    sandbox.text(&["run"], 0);
    for (rows, child) in [(1, "parents.direct"), (2, "parents.viewed")] {
        sandbox.model("parents/shops", &format!("SELECT id FROM range({rows})"));
        for arguments in [&["run"][..], &["run", "--dry-run"]] {
            assert_mentions(
                &sandbox.text(arguments, 1),
                &[&format!("would orphan rows of {child}")],
            );
        }
    }
    assert_eq!(client.sql("SELECT count(*) FROM parents.shops"), ["3"]);
    sandbox.model("parents/shops", "SELECT id FROM range(1, 3)");
    assert_eq!(
        sandbox.json(&["run"], 0)["models"][0]["removed_row_count"],
        3
    );
}

#[test]
fn a_subquery_on_the_models_own_table_sees_the_new_version() {
    let client = Client::new();
    client.clear("own");
    let sandbox = project(&[]);
    let run = |kind: &str, rows: u8, code: i32| {
        let check = "-- @constraint: check(id, (SELECT count(*) FROM own.t) <= 3)";
        sandbox.model(
            "own/t",
            &format!("-- @kind: {kind}\n{check}\nSELECT id FROM range({rows})"),
        );
        sandbox.text(&["run"], code);
    };
    run("table", 2, 0);
    run("table", 4, 1);
    run("append", 2, 1);
    run("append", 1, 0);
    assert_eq!(client.sql("SELECT count(*) FROM own.t"), ["3"]);
}

#[test]
fn rows_are_set_aside_and_released_as_on_duckdb() {
    let client = Client::new();
    client.clear("aside");
    let sandbox = project(&[]);
    let rules = "-- @quarantine: references(parent, aside.parents, id)
        -- @quarantine: unique(id) keep last by n\n-- @quarantine_limit: 100%";
    let kinds = [
        ("added", "append"),
        ("merged", "merge\n-- @unique_key: id"),
        ("whole", "table"),
    ];
    let batches = [
        (
            1,
            "(1, 0, 1), (1, 0, 2), (2, 1, 1), (3, 0, 1), (3, 0, 1), (4, 2, 1)",
        ),
        (2, "(3, 0, 5), (5, 0, 1)"),
    ];
    for (parents, rows) in batches {
        let parents = format!("SELECT id FROM (VALUES (0), (1)) AS v(id) WHERE id < {parents}");
        sandbox.model("aside/parents", &parents);
        for (name, kind) in kinds {
            let query = format!("SELECT * FROM (VALUES {rows}) AS v(id, parent, n)");
            let model = format!("-- @kind: {kind}\n{rules}\n{query}");
            sandbox.model(&format!("aside/{name}"), &model);
        }
        sandbox.text(&["run"], 0);
        sandbox.text(&["run", "--engine", "duckdb"], 0);
    }
    for (name, _) in kinds {
        for query in [
            format!("SELECT id, n FROM aside.{name} ORDER BY ALL"),
            format!(
                "SELECT id, n, element_at(_failed_rules, 1) FROM aside.{name}__quarantine ORDER BY ALL"
            ),
        ] {
            let on_duckdb = sandbox.rows(&query.replace("element_at", "list_extract"));
            assert_eq!(client.sql(&query), on_duckdb, "{query}");
        }
    }
    assert_eq!(
        client.sql("SELECT id FROM aside.added ORDER BY id"),
        ["1", "2", "3", "5"]
    );
}

#[test]
fn a_snapshot_keeps_its_versions_and_what_spark_lacks_is_refused() {
    let client = Client::new();
    client.clear("versions");
    let sandbox = project(&[]);
    let head = "-- @kind: snapshot\n-- @unique_key: id\n-- @constraint: unique(city)";
    for (rows, code) in [
        ("(1, 'a'), (2, 'b')", 0),
        ("(1, 'c'), (2, 'b')", 0),
        ("(1, 'c')", 0),
        ("(3, 'c')", 1),
    ] {
        sandbox.model(
            "versions/s",
            &format!("{head}\nSELECT * FROM VALUES {rows} AS v(id, city)"),
        );
        sandbox.text(&["run"], code);
    }
    assert_eq!(
        client.sql("SELECT city FROM versions.s ORDER BY dbt_valid_to IS NULL, id"),
        ["a", "c", "b"]
    );
    for directive in ["@export: a.csv", "@constraint: no_anomaly(row_count)"] {
        sandbox.model("versions/t", &format!("-- {directive}\nSELECT 1 AS id"));
        assert_mentions(&sandbox.text(&["run"], 2), &["does not work on Spark"]);
    }
}
