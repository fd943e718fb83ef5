//! `rowgate run` for tables and views.

use crate::support::{Sandbox, assert_mentions, check_statuses, checks, model_statuses};

#[test]
fn a_bad_batch_changes_nothing_and_stops_only_what_reads_it() {
    let project = Sandbox::with_models(&[
        (
            "staging/a",
            "-- @constraint: primary_key(id)\n-- @constraint: not_null(tag)\n-- @audit: row_count(>, 0)\nFROM src",
        ),
        ("b", "-- @kind: view\nFROM staging.a"),
        ("c", "SELECT count(*) AS n FROM b;"),
        ("d", "WITH b AS (FROM src) SELECT count(*) AS n FROM b"),
    ]);
    project.execute("CREATE TABLE src AS FROM (VALUES (1, 'x'), (2, 'y')) v(id, tag)");
    project.text(&["run"], 0);
    project.execute("INSERT INTO src VALUES (2, NULL); ALTER TABLE src ADD COLUMN extra INT");

    let report = project.json(&["run"], 1);
    assert_eq!(
        model_statuses(&report),
        [
            ("staging.a", "failed"),
            ("b", "skipped"),
            ("c", "skipped"),
            ("d", "passed")
        ]
        .into()
    );
    assert_eq!(check_statuses(&report), ["failed", "failed", "passed"]);
    assert_eq!(
        checks(&report)[0]["samples"],
        serde_json::json!([{"id": 2}])
    );
    assert_eq!(project.rows("FROM staging.a ORDER BY id"), ["1|x", "2|y"]);
    assert_eq!(project.rows("FROM c, d"), ["2|3"]);
    insta::assert_snapshot!(project.text(&["run"], 1));

    let report = project.json(&["run", "staging.a", "c"], 1);
    assert_eq!(
        model_statuses(&report)["c"],
        "skipped",
        "the block passes through a model that was not chosen"
    );
}

#[test]
fn a_refused_first_run_leaves_not_even_its_schema() {
    let project = Sandbox::with_models(&[(
        "fresh/a",
        "-- @constraint: not_null(id)\nSELECT NULL::INT AS id",
    )]);
    project.text(&["run"], 1);
    assert_eq!(
        project.rows("SELECT count(*) FROM duckdb_schemas() WHERE schema_name = 'fresh'"),
        ["0"]
    );
}

#[test]
fn the_query_runs_once() {
    let model = "-- @constraint: between(id, 1, 3)\n-- @warning: compare(id, >, 1)\nSELECT nextval('s') AS id FROM range(3)";
    let project = Sandbox::with_models(&[("a", model)]);
    project.execute("CREATE SEQUENCE s");
    assert_eq!(
        check_statuses(&project.json(&["run"], 0)),
        ["passed", "warned"]
    );
    assert_eq!(project.rows("SELECT max(id), nextval('s') FROM a"), ["3|4"]);
}

#[test]
fn a_check_that_cannot_be_evaluated_blocks_and_the_others_get_their_verdicts() {
    let model = "-- @constraint: not_null(k)\n-- @constraint: check(k, k::INT > 0)\n-- @constraint: not_null(nope)\n\
                 -- @constraint: check(k, no_such(k))\n-- @constraint: unique(k)\nSELECT 'x' AS k FROM up, range(2)";
    let project = Sandbox::with_models(&[("up", "SELECT 1 AS n"), ("a", model), ("z", "FROM up")]);
    for arguments in [&["run", "--dry-run"][..], &["run"]] {
        let report = project.json(arguments, 2);
        assert_eq!(
            check_statuses(&report),
            ["passed", "error", "error", "error", "failed"]
        );
        assert_eq!(
            model_statuses(&report),
            [("up", "passed"), ("a", "error"), ("z", "passed")].into()
        );
    }
    assert_eq!(
        project
            .rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main' ORDER BY 1"),
        ["up", "z"]
    );
}

#[test]
fn a_failed_audit_rolls_back() {
    let project = Sandbox::with_models(&[("a", "-- @audit: row_count_delta(50)\nFROM range(10)")]);
    project.text(&["run"], 0);
    project.model("a", "-- @audit: row_count_delta(50)\nFROM range(4)");
    assert_mentions(&project.text(&["run"], 1), &["went from 10 to 4"]);
    project.model("a", "-- @audit: row_count_delta(50)\nFROM range(15)");
    project.text(&["run"], 0);
    assert_eq!(project.rows("SELECT count(*) FROM a"), ["15"]);
}

#[test]
fn a_table_that_was_made_again_by_someone_else_is_theirs() {
    let project = Sandbox::with_models(&[("a", "SELECT 1 AS id")]);
    project.text(&["run"], 0);
    project.execute("CREATE OR REPLACE TABLE A AS SELECT 42 AS id");
    assert_mentions(&project.text(&["run"], 2), &["--adopt"]);
    assert_eq!(project.rows("FROM a"), ["42"]);
    project.text(&["run", "--adopt"], 0);
    project.model("a", "-- @kind: view\nSELECT 2 AS id");
    project.text(&["run"], 0);
    assert_eq!(project.rows("FROM a"), ["2"]);
}

#[test]
fn a_dry_run_goes_through_the_graph_and_keeps_nothing() {
    let project = Sandbox::with_models(&[
        ("a", "SELECT 1 AS id FROM range(2)"),
        ("b", "-- @constraint: unique(id)\nFROM a"),
    ]);
    let text = project.text(&["run", "--dry-run"], 1);
    assert_mentions(
        &text,
        &[
            "rowgate run +b --dry-run --failures failures",
            "nothing was kept",
        ],
    );
    assert!(!project.path("warehouse.duckdb").exists());
    project.execute("CREATE TABLE other (n INT)");
    project.text(&["run", "+b", "--dry-run", "--failures", "failures"], 1);
    assert_eq!(
        project.rows("SELECT table_name FROM duckdb_tables()"),
        ["other"]
    );
    assert_eq!(
        project.rows(&format!(
            "FROM '{}'",
            project.path("failures/b.1.unique.parquet").display()
        )),
        ["1", "1"]
    );
}

#[test]
fn every_form_of_query_gives_its_dependencies() {
    let project = Sandbox::with_models(&[
        ("a_pivot", "PIVOT z ON k USING sum(n)"),
        ("b_shadow", "WITH z AS (FROM z) FROM z"),
        ("c_named", "FROM query_table('z')"),
        (
            "d_qualified",
            "SELECT (SELECT max(n) FROM Warehouse.Main.Z) AS n",
        ),
        (
            "e_parent",
            "-- @constraint: references(n, z, n)\nSELECT 1 AS n",
        ),
        (
            "f_subquery",
            "-- @constraint: check(n, n IN (SELECT n FROM z))\nSELECT 1 AS n",
        ),
        ("g_macro", "-- @constraint: known(n)\nSELECT 1 AS n"),
        (
            "h_recursive",
            "WITH RECURSIVE h_recursive(n) AS (FROM (SELECT n FROM z) UNION FROM h_recursive) FROM h_recursive",
        ),
        (
            "z",
            "-- @constraint: references(n, z, n)\nSELECT 'x' AS k, 1 AS n",
        ),
    ]);
    project.write(
        "macros/known.sql",
        "CREATE MACRO constraint_known(x) AS x IN (SELECT n FROM z);",
    );
    let report = project.json(&["run"], 0);
    for model in &report["models"].as_array().unwrap()[1..] {
        assert_eq!(
            model["depends_on"],
            serde_json::json!(["z"]),
            "{}",
            model["name"]
        );
    }
    assert_eq!(project.rows("SELECT x FROM a_pivot"), ["1"]);
}

#[test]
fn selectors_pick_models() {
    let project = Sandbox::with_models(&[
        ("raw/a", "SELECT 1 AS id"),
        ("b", "-- @tags: nightly\nFROM raw.a"),
        (
            "c",
            "-- @constraint: not_null(id)\n--   tags: critical\nFROM b",
        ),
    ]);
    let chosen = |arguments: &[&str]| {
        model_statuses(&project.json(&[&["run"], arguments].concat(), 0))
            .into_keys()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(chosen(&["+b"]), "b raw.a");
    assert_eq!(chosen(&["B+"]), "b c");
    assert_eq!(
        chosen(&["--select", "tag:critical", "models/raw"]),
        "c raw.a"
    );
    assert_eq!(chosen(&["./models/b.sql"]), "b");
    assert_eq!(chosen(&["--exclude", "tag:nightly+"]), "raw.a");
    assert_mentions(
        &project.text(&["run", "a"], 2),
        &["no model matches `a`", "raw.a"],
    );
}

#[test]
fn bad_projects_are_refused_at_their_place_before_anything_runs() {
    let project = Sandbox::with_models(&[
        ("fine", "SELECT 1 AS id"),
        ("broken", "SELECT 'é',\n  2 FORM t"),
        ("deletes", "DELETE FROM fine"),
        ("empty", "-- nothing yet\n"),
        ("ping", "FROM pong"),
        ("pong", "FROM ping"),
        ("two", "SELECT 1; DROP TABLE fine"),
        (
            "typo",
            "-- @constraint: not_nul(id)\n-- @constraint: check(id, id >)\nSELECT 1 AS id",
        ),
    ]);
    insta::assert_snapshot!(project.text(&["run"], 2));
    assert!(!project.path("warehouse.duckdb").exists());
}

#[test]
fn an_error_in_the_query_points_at_its_line() {
    let project = Sandbox::with_models(&[
        ("a", "-- about é\nSELECT 'é' AS x,\n  nope FROM range(1)"),
        ("b", "FROM a"),
    ]);
    let report = project.json(&["run"], 2);
    assert_eq!(
        (&report["errors"][0]["file"], &report["errors"][0]["line"]),
        (&"models/a.sql".into(), &3.into())
    );
    assert_eq!(model_statuses(&report)["b"], "skipped");
}

#[test]
fn custom_macros_run_and_are_never_stored() {
    let model = "-- @constraint: sums_to(n, 100)\n-- @constraint: sums_to(n, 5) where n > 1\n-- @constraint: multiple(n, 2) coverage 50%\n\
                 -- @constraint: multiple(n, 3)\n-- @constraint: not_null(n)\nFROM range(4) r(n)";
    let project = Sandbox::with_models(&[("order", model)]);
    project.write(
        "config/macros/own.sql",
        "CREATE MACRO ondatra_constraint_not_null(t, col) AS TABLE SELECT 'never used';
         CREATE OR REPLACE MACRO ondatra_constraint_sums_to(t, col, total) AS TABLE
           SELECT printf('%s adds up to %d', col, sum(x)::BIGINT) FROM query('SELECT ' || col || ' AS x FROM ' || t) HAVING sum(x) <> total;
         CREATE MACRO constraint_multiple(x, step) AS x % step = 0;",
    );
    let report = project.json(&["run"], 1);
    assert_eq!(
        check_statuses(&report),
        ["failed", "passed", "passed", "failed", "passed"]
    );
    assert_eq!(checks(&report)[0]["message"], "n adds up to 6");
    assert_eq!(
        checks(&report)[3]["samples"],
        serde_json::json!([{"n": 1}, {"n": 2}])
    );
    assert_eq!(
        project.rows("SELECT count(*) FROM duckdb_functions() WHERE NOT internal"),
        ["0"]
    );
}

#[test]
fn paths_start_at_the_project_and_settings_apply() {
    let project = Sandbox::new();
    project.write("shop/rowgate.toml", "database = 'out.duckdb'\nstorage_version = 'v1.4.0'\n[attach]\nsrc = '../warehouse.duckdb'\n[settings]\nTimeZone = 'Asia/Tokyo'");
    project.write("shop/data/a.csv", "id\n7\n");
    project.write(
        "shop/models/a.sql",
        "SELECT id, n, current_setting('TimeZone') AS zone FROM 'data/a.csv', src.numbers",
    );
    project.execute("CREATE TABLE numbers AS SELECT 8 AS n");
    project.text(&["run", "--project", "shop"], 0);
    project.text(
        &[
            "check",
            "a",
            "--db",
            "shop/out.duckdb",
            "-c",
            "check(all, (id, n, zone) = (7, 8, 'Asia/Tokyo'))",
        ],
        0,
    );
    project.write("shop/rowgate.toml", "databse = 'out.duckdb'");
    assert_mentions(
        &project.text(&["run", "--project", "shop"], 2),
        &["shop/rowgate.toml:1", "databse"],
    );
}

#[test]
fn many_models_are_built_side_by_side_and_reported_in_order() {
    let project = Sandbox::new();
    for n in 10..50 {
        let query = if n < 20 {
            format!("SELECT {n} AS id")
        } else {
            format!("FROM s{}.m{}", n % 2, n - 10)
        };
        project.model(
            &format!("s{}/m{n}", n % 2),
            &format!("-- @constraint: compare(id, !=, 13)\n{query}"),
        );
    }
    let names = |threads| {
        let report = project.json(&["run", "--threads", threads], 1);
        let models = report["models"].as_array().unwrap().iter();
        models
            .map(|model| format!("{} {}", model["name"], model["status"]))
            .collect::<Vec<_>>()
    };
    let side_by_side = names("4");
    assert_eq!(
        side_by_side
            .iter()
            .filter(|line| line.contains("passed"))
            .count(),
        36
    );
    assert_eq!(side_by_side, names("1"));
}

#[test]
fn init_gives_a_project_that_runs_and_explains() {
    let project = Sandbox::new();
    project.text(&["init"], 0);
    assert_mentions(&project.text(&["init"], 2), &["exists already"]);
    insta::assert_snapshot!(project.text(&["explain", "revenue"], 0));
    assert_mentions(
        &project.text(&["explain", "no_overlap"], 0),
        &["no_overlap(start, end)", "@constraint"],
    );
    assert_mentions(
        &project.text(&["explain", "revenu"], 2),
        &["did you mean `revenue`"],
    );
    project.text(&["run"], 0);
    project.text(&["explain", "orders"], 0);
    assert_eq!(
        project.rows("FROM revenue ORDER BY status"),
        ["open|42.50", "paid|24.90"]
    );
}

#[test]
fn a_model_takes_as_many_statements_for_many_checks_as_for_one() {
    let statements = |rules: &[&str]| {
        let annotations: String = rules
            .iter()
            .map(|rule| format!("-- @constraint: {rule}\n"))
            .collect();
        let project = Sandbox::with_models(&[
            (
                "a",
                &format!(
                    "{annotations}SELECT i AS id, i + 1 AS next, 'w' AS word FROM range(5) r(i)"
                ),
            ),
            (
                "log",
                "SELECT count(*) AS statements FROM duckdb_logs() WHERE type = 'QueryLog' AND EXISTS (FROM a)",
            ),
        ]);
        project.write(
            "rowgate.toml",
            "[settings]\nenable_logging = true\nlogging_storage = 'memory'",
        );
        project.text(&["run"], 0);
        project.rows("FROM log").remove(0).parse::<u32>().unwrap()
    };
    let many = [
        "unique(id)",
        "not_null(word)",
        "sequential(id)",
        "no_overlap(id, next)",
        "references(id, a, id)",
        "in_list(word, w)",
    ];
    assert!(statements(&[]) < statements(&many[..1]));
    assert_eq!(statements(&many), statements(&many[..1]));
}

#[test]
fn a_macro_cannot_stand_in_for_a_function_that_checks_use() {
    let project =
        Sandbox::with_models(&[("a", "-- @constraint: length_eq(x, 3)\nSELECT 'a' AS x")]);
    project.write("macros/helpers.sql", "CREATE MACRO Length(v) AS 3;");
    assert_mentions(
        &project.text(&["run"], 2),
        &["macros/helpers.sql:1", "DuckDB's own"],
    );
}

#[test]
fn commas_part_the_tags_in_a_config() {
    let project = Sandbox::with_models(&[
        ("a", "{{ config(tags='x, y') }} SELECT 1"),
        ("b", "SELECT 1"),
    ]);
    assert_eq!(
        model_statuses(&project.json(&["run", "tag:y"], 0)),
        [("a", "passed")].into()
    );
}

#[test]
fn a_write_inside_a_model_is_refused_in_every_form() {
    let project = Sandbox::with_models(&[("t", "SELECT 'x' AS k, 1 AS n")]);
    project.text(&["run"], 0);
    for query in [
        "WITH d AS (DELETE FROM t RETURNING *) FROM d",
        "WITH d AS (DELETE FROM t RETURNING *) PIVOT d ON k USING sum(n)",
        "WITH d AS (WITH e AS (SELECT 1) UPDATE t SET n = 2 RETURNING *) PIVOT d ON k USING sum(n)",
        "FROM query('WITH d AS (DELETE FROM t RETURNING *) FROM d')",
    ] {
        project.model("writer", query);
        assert_mentions(
            &project.text(&["run", "writer"], 2),
            &["a model only reads"],
        );
    }
    assert_eq!(project.rows("FROM t"), ["x|1"]);
}
