//! Models that add to their table. The table `src` is each run's batch.

use crate::support::{Sandbox, assert_mentions, check_statuses, checks};

/// A project whose model `a` reads `src`, after a first run on `first`.
pub fn loaded(directives: &str, first: &str) -> Sandbox {
    let project = Sandbox::with_models(&[("a", &format!("{directives}\nFROM src"))]);
    load(&project, first, &[], 0);
    project
}

#[track_caller]
pub fn load(project: &Sandbox, batch: &str, options: &[&str], code: i32) -> serde_json::Value {
    project.execute(&format!("CREATE OR REPLACE TABLE src AS {batch}"));
    project.json(&[&["run"], options].concat(), code)
}

#[test]
fn row_constraints_judge_the_batch_and_audits_the_whole_table() {
    let project = loaded("-- @kind: append", "SELECT -1 AS id, NULL::INT AS parent");
    project.model(
        "a",
        "-- @kind: append\n-- @warning: compare(id, >, 0)\n-- @constraint: compare(id, >, 0)\n\
                        -- @constraint: references(parent, a, id)\n-- @audit: row_count(<=, 3)\nFROM src",
    );
    let report = load(
        &project,
        "FROM (VALUES (1, -1), (2, 1)) v(id, parent)",
        &[],
        0,
    );
    assert_eq!(
        check_statuses(&report),
        ["warned", "passed", "passed", "passed"]
    );
    assert_eq!(
        (
            &report["models"][0]["row_count"],
            &report["models"][0]["table_row_count"]
        ),
        (&2.into(), &3.into())
    );
    assert_eq!(
        check_statuses(&load(&project, "SELECT 3 AS id, 1 AS parent", &[], 1)),
        ["warned", "passed", "passed", "failed"]
    );
    assert_eq!(
        project.rows("SELECT id FROM a ORDER BY id"),
        ["-1", "1", "2"]
    );
}

#[test]
fn rows_that_were_there_already_are_told_apart() {
    let project = loaded(
        "-- @kind: append\n-- @constraint: unique(id)",
        "SELECT 1 AS id",
    );
    let message =
        |report: &serde_json::Value| checks(report)[0]["message"].as_str().unwrap().to_owned();
    assert_eq!(
        message(&load(&project, "SELECT 1 AS id", &[], 1)),
        "For the field id, 100.000% of 2 records (2) contain duplicate values"
    );
    project.execute("INSERT INTO a VALUES (1)");
    assert_mentions(
        &message(&load(&project, "SELECT 2 AS id", &[], 1)),
        &["already holds 2", "--full-refresh"],
    );
    load(
        &project,
        "SELECT 2 AS id FROM range(2)",
        &["--full-refresh"],
        1,
    );
    assert_eq!(
        project.rows("FROM a"),
        ["1", "1"],
        "a failed refresh keeps the old rows"
    );
    load(&project, "SELECT 2 AS id", &["--full-refresh"], 0);
    assert_eq!(project.rows("FROM a"), ["2"]);
}

#[test]
fn a_change_of_kind_loses_no_rows_unasked() {
    let project = loaded("-- @kind: view", "SELECT 1 AS id");
    project.model("a", "-- @kind: append\nFROM src");
    load(&project, "SELECT 1 AS id", &[], 0);
    project.model("a", "-- @kind: merge\n-- @unique_key: id\nFROM src");
    load(&project, "SELECT 2 AS id", &[], 0);
    for kind in ["table", "view"] {
        project.model("a", &format!("-- @kind: {kind}\nFROM src"));
        assert_mentions(
            &project.text(&["run"], 2),
            &["would lose the rows", "--full-refresh"],
        );
    }
    assert_eq!(project.rows("FROM a ORDER BY id"), ["1", "2"]);
    project.text(&["run", "--full-refresh"], 0);
    assert_eq!(project.rows("FROM a"), ["2"]);
}

#[test]
fn changed_columns_and_lossy_casts_are_named() {
    let project = loaded(
        "-- @kind: append",
        "SELECT 1 AS id, DATE '2026-01-01' AS day",
    );
    for (batch, cause) in [
        (
            "SELECT 2 AS id, current_date AS day, 'XL' AS size",
            "adds `size`",
        ),
        ("SELECT 2 AS id", "lacks `day`"),
        ("SELECT 1.4 AS id, current_date AS day", "`id` is INTEGER"),
        ("SELECT '007' AS id, current_date AS day", "`id` is INTEGER"),
        (
            "SELECT 3000000000 AS id, current_date AS day",
            "`id` is INTEGER",
        ),
        ("SELECT [1] AS id, current_date AS day", "`id` is INTEGER"),
        (
            "SELECT 2 AS id, TIMESTAMP '2026-01-01 12:00' AS day",
            "`day` is DATE",
        ),
    ] {
        assert_mentions(
            &load(&project, batch, &[], 2)["errors"].to_string(),
            &[cause],
        );
    }
    load(
        &project,
        "SELECT TIMESTAMP '2026-01-02' AS \"DAY\", 2.0 AS id",
        &[],
        0,
    );
    load(&project, "SELECT 3 AS id, NULL AS day", &[], 0);
    assert_eq!(
        project.rows("FROM a ORDER BY id"),
        ["1|2026-01-01", "2|2026-01-02", "3|NULL"]
    );
}

#[test]
fn the_schema_changes_only_with_a_published_batch() {
    let directives =
        |policy| format!("-- @kind: merge\n-- @unique_key: id\n-- @on_schema_change: {policy}");
    let project = loaded(
        &directives("append_new_columns"),
        "FROM (VALUES (1, 5, 'x'), (2, 6, 'y')) v(id, n, old)",
    );
    load(
        &project,
        "SELECT 3 AS id, 1.5 AS n, true AS new FROM range(2)",
        &[],
        1,
    );
    load(
        &project,
        "SELECT 3 AS id, 1.5 AS n, true AS new WHERE false",
        &[],
        0,
    );
    load(&project, "SELECT 7 AS n", &[], 2);
    assert_eq!(project.rows("FROM a ORDER BY id"), ["1|5|x", "2|6|y"]);
    load(&project, "SELECT 2 AS id, 1.5 AS n, true AS new", &[], 0);
    assert_eq!(
        project.rows("FROM a ORDER BY id"),
        ["1|5.0|x|NULL", "2|1.5|NULL|true"]
    );
    project.model(
        "a",
        &format!("{}\nFROM src", directives("sync_all_columns")),
    );
    load(&project, "SELECT 1 AS id, 'z' AS newer", &[], 0);
    assert_eq!(project.rows("FROM a ORDER BY id"), ["1|z", "2|NULL"]);
}

#[test]
fn the_batch_is_judged_in_the_types_and_collations_of_its_table() {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @kind: merge\n-- @unique_key: code\n-- @constraint: not_in(code, 'void')\nFROM src",
    )]);
    project.execute("CREATE TABLE a (code VARCHAR COLLATE NOCASE PRIMARY KEY, n INT); INSERT INTO a VALUES ('oak', 1)");
    load(
        &project,
        "SELECT unnest(['Elm', 'elm']) AS code, 2 AS n",
        &["--adopt"],
        1,
    );
    load(&project, "SELECT 'VOID' AS code, 2 AS n", &["--adopt"], 1);
    load(&project, "SELECT 'OAK' AS code, 2 AS n", &["--adopt"], 0);
    assert_eq!(project.rows("FROM a"), ["OAK|2"]);
}

#[test]
fn replacing_a_parent_row_cannot_orphan_an_old_one() {
    let directives =
        "-- @kind: delete+insert\n-- @unique_key: day\n-- @constraint: references(parent, a, id)";
    let project = loaded(
        directives,
        "FROM (VALUES (1, 1, NULL), (2, 2, 1)) v(day, id, parent)",
    );
    load(
        &project,
        "SELECT 1 AS day, 9 AS id, NULL::INT AS parent",
        &[],
        1,
    );
    load(&project, "SELECT 2 AS day, 9 AS id, 1 AS parent", &[], 0);
}

#[test]
fn the_table_decides_how_the_batch_compares_and_keeps_its_comment() {
    let directives = "-- @kind: merge\n-- @unique_key: id\n-- @on_schema_change: sync_all_columns\n-- @constraint: in_list(code, a)";
    let project = loaded(directives, "SELECT 1::DOUBLE AS id, 'a' AS code, 1 AS old");
    project.execute("COMMENT ON TABLE a IS 'Owned by finance'");
    load(
        &project,
        "SELECT 2 AS id, 'A' COLLATE NOCASE AS code, 1 AS old",
        &["--adopt"],
        1,
    );
    load(
        &project,
        "SELECT unnest(['1', 'A7']) AS id, 'a' AS code, 1 AS old",
        &["--adopt"],
        2,
    );
    let report = load(
        &project,
        "SELECT 2 AS id, 'a' AS code, 1 AS new",
        &["--adopt"],
        0,
    );
    assert_eq!(
        report["models"][0]["message"],
        "column new added, column old dropped"
    );
    project.text(&["run"], 0);
    let comment = project.rows("SELECT comment FROM duckdb_tables() WHERE table_name = 'a'");
    assert_eq!(
        comment,
        ["Owned by finance\nBuilt by rowgate: kind=merge rows=2 batch_rows=1"]
    );
}

#[test]
fn a_model_can_forbid_a_full_refresh() {
    let project = loaded(
        "{{ config(materialized='incremental', unique_key='id', full_refresh=false) }}",
        "SELECT 1 AS id",
    );
    load(&project, "SELECT 2 AS id", &["--full-refresh"], 0);
    assert_eq!(project.rows("FROM a ORDER BY id"), ["1", "2"]);
}

#[test]
fn sql_that_names_the_models_table_sees_it_after_the_write() {
    for rule in [
        "check(id, (SELECT count(*) FROM staging.a AS other WHERE other.id = a.id) = 1)",
        "check(id, copies(id) = 1)",
        "check(id, id NOT IN (SELECT id FROM repeated))",
        "no_repeats()",
        // The new rows comply, and make the old one fail.
        "check(id, id * 2 >= (SELECT count(*) FROM staging.a))",
    ] {
        let project = Sandbox::with_models(&[("staging/a", "-- @kind: append\nFROM src")]);
        load(&project, "SELECT 1 AS id", &[], 0);
        project.execute(
            "CREATE VIEW repeated AS SELECT id FROM staging.a GROUP BY id HAVING count(*) > 1",
        );
        project.write(
            "macros/m.sql",
            "CREATE MACRO copies(x) AS (SELECT count(*) FROM staging.a AS other WHERE other.id = x);
             CREATE MACRO constraint_no_repeats(t) AS TABLE SELECT 'repeated' FROM repeated;",
        );
        project.model(
            "staging/a",
            &format!("-- @kind: append\n-- @constraint: {rule}\nFROM src"),
        );
        load(&project, "SELECT 2 AS id FROM range(2)", &[], 1);
        load(&project, "SELECT 2 AS id", &[], 0);
        assert_eq!(
            project.rows("FROM staging.a ORDER BY id"),
            ["1", "2"],
            "{rule}"
        );
    }
}

#[test]
fn old_rows_that_are_not_at_fault_are_not_blamed() {
    for (directives, batch) in [
        (
            "-- @kind: append\n-- @audit: unique(id)",
            "SELECT 1 AS id, 1 AS day",
        ),
        (
            "-- @kind: insert_overwrite\n-- @partition_by: day\n-- @constraint: sequential(id)",
            "SELECT 4 AS id, 2 AS day",
        ),
        ("-- @kind: append", "SELECT 4 AS id"),
        ("-- @kind: append", "SELECT 4.5 AS id, 1 AS day"),
        (
            "-- @kind: append\n-- @on_schema_change: sync_all_columns",
            "SELECT [4] AS id, 1 AS day",
        ),
    ] {
        let project = loaded(directives, "SELECT id, id AS day FROM range(1, 4) r(id)");
        project.execute(&format!("CREATE OR REPLACE TABLE src AS {batch}"));
        let ran = project.rowgate(&["run"]);
        assert_ne!(ran.code, Some(0), "{directives}");
        assert!(
            !ran.text.contains("already holds") && !ran.text.contains("--full-refresh"),
            "{}",
            ran.text
        );
    }
}

#[test]
fn an_alteration_cannot_make_old_rows_break_a_constraint() {
    let directives = "-- @kind: append\n-- @on_schema_change: append_new_columns\n-- @constraint: compare(x, <=, 0.1)";
    let project = loaded(directives, "SELECT 0.1::FLOAT AS x");
    assert_mentions(
        &load(&project, "SELECT 0.01::DOUBLE AS x", &[], 1).to_string(),
        &["column x widened to DOUBLE"],
    );
    project.model(
        "a",
        &format!("{directives}\n-- @constraint: not_null(y)\nFROM src"),
    );
    assert_mentions(
        &load(&project, "SELECT 0::FLOAT AS x, 1 AS y", &[], 1).to_string(),
        &["column y added"],
    );
    assert_eq!(project.rows("SELECT typeof(x), * FROM a"), ["FLOAT|0.1"]);
}

#[test]
fn an_empty_batch_changes_no_column_in_a_run_of_one_transaction() {
    let project = loaded(
        "-- @kind: append\n-- @on_schema_change: sync_all_columns",
        "SELECT 1 AS id, 2 AS old",
    );
    project.model("b", "SELECT old FROM a");
    for option in ["--dry-run", "--atomic"] {
        load(
            &project,
            "SELECT 1 AS id, 3 AS new WHERE false",
            &[option],
            0,
        );
    }
    assert_eq!(project.rows("SELECT old FROM a"), ["2"]);
}

#[test]
fn the_help_for_changed_columns_says_what_would_be_deleted() {
    let project = loaded("-- @kind: append", "SELECT 1 AS id, 'x' AS name");
    let help = |batch: &str| {
        let report = load(&project, batch, &[], 2);
        report["errors"][0]["help"].as_str().unwrap().to_owned()
    };
    assert_mentions(
        &help("SELECT 2 AS id"),
        &["would delete that column and all its old values"],
    );
    assert!(help("SELECT 2 AS id, 'y' AS label").starts_with("if a column was renamed"));
    assert!(!help("SELECT 2 AS id, 'y' AS name, 3 AS more").contains("sync_all_columns"));
}

#[test]
fn the_names_that_a_private_batch_adds_are_hidden() {
    for kind in ["append", "merge\n-- @unique_key: email"] {
        let directives =
            format!("-- @kind: {kind}\n-- @constraint: not_null(email)\n-- @tags: pii");
        let project = loaded(&directives, "SELECT 'a@example.com' AS email");
        let report = load(&project, "SELECT 'b' AS \"secret@example.com\"", &[], 2).to_string();
        assert_mentions(&report, &["`email`"]);
        assert!(!report.contains("secret"), "{report}");
    }
}
