//! Views, whose rows change with the tables behind them.

use serde_json::json;

use crate::support::{Sandbox, assert_mentions, model_statuses};

#[test]
fn a_view_is_checked_before_it_is_read_and_after_its_table_changes() {
    let project = Sandbox::with_models(&[
        ("base", "FROM src"),
        (
            "inner",
            "-- @kind: view\n-- @constraint: unique(id)\nFROM base",
        ),
        ("outer", "-- @kind: view\nFROM \"inner\""),
        ("reader", "FROM \"outer\""),
    ]);
    project.execute("CREATE TABLE src AS SELECT 1 AS id");
    project.text(&["run"], 0);
    assert_eq!(
        model_statuses(&project.json(&["run", "reader"], 0)),
        [("reader", "passed")].into()
    );
    project.execute("INSERT INTO src VALUES (1)");
    project.text(&["run", "base", "--atomic"], 1);
    assert_eq!(project.rows("FROM base"), ["1"]);
    assert_mentions(
        &project.text(&["run", "base"], 1),
        &["inner", "because this run changed base"],
    );
    assert_eq!(
        model_statuses(&project.json(&["run", "reader"], 1)),
        [("inner", "failed"), ("reader", "skipped")].into()
    );
    assert_eq!(project.rows("FROM reader"), ["1"]);
    assert_mentions(
        &project.text(&["run", "reader", "--waive", "unique"], 0),
        &["1 published, 1 checked"],
    );
}

#[test]
fn an_ephemeral_model_is_checked_before_it_is_inlined() {
    let project = Sandbox::with_models(&[
        (
            "twice",
            "-- @constraint: unique(id)\n{{ config(materialized='ephemeral') }} SELECT 1 AS id FROM range(2)",
        ),
        ("reader", "FROM {{ ref('twice') }}"),
    ]);
    assert_eq!(
        model_statuses(&project.json(&["run", "reader"], 1)),
        [("twice", "failed"), ("reader", "skipped")].into()
    );
}

#[test]
fn dependencies_are_followed_through_hand_made_views() {
    let project = Sandbox::with_models(&[("mart/z", "-- @constraint: unique(id)\nFROM src")]);
    project.execute("CREATE TABLE src AS SELECT 1 AS id");
    project.text(&["run"], 0);
    project.execute("CREATE VIEW mart.\"as\" (id) AS FROM z; CREATE VIEW far AS FROM query_table('mart.\"as\"')");
    project.model(
        "a",
        "-- @constraint: not_null(n)\nSELECT count(*) AS n FROM far",
    );
    project.execute("INSERT INTO src VALUES (2)");
    assert_eq!(
        project.json(&["run", "mart.z+"], 0)["models"][1]["depends_on"],
        json!(["mart.z"])
    );
    assert_eq!(project.rows("FROM a"), ["2"]);
    assert_eq!(model_statuses(&project.json(&["check", "+a"], 0)).len(), 2);
    project.execute("INSERT INTO src VALUES (2)");
    assert_eq!(model_statuses(&project.json(&["run"], 1))["a"], "skipped");
    project.model("mart/z", "SELECT n AS id FROM a");
    assert_mentions(&project.text(&["run"], 2), &["cycle", "a → mart.z"]);
}

#[test]
fn a_json_check_waits_for_the_table_in_its_filter() {
    let project = Sandbox::with_models(&[("a", "SELECT 1 AS id FROM range(2)"), ("z", "FROM src")]);
    project.write("rowgate.toml", "[containers]\n1 = 'a'");
    let check = json!({"rule": "unique", "fields": ["id"], "container_id": 1, "filter": "id IN (SELECT id FROM z)"});
    project.write("checks/a.json", check.to_string());
    project.execute("CREATE TABLE src AS SELECT 2 AS id");
    project.text(&["run"], 0);
    project.execute("UPDATE src SET id = 1");
    assert_eq!(
        model_statuses(&project.json(&["run", "z"], 1))["a"],
        "failed"
    );
}

#[test]
fn row_count_delta_starts_from_the_rows_before_the_run() {
    let project = Sandbox::with_models(&[
        ("base", "FROM range(100)"),
        ("v", "-- @kind: view\nFROM base"),
    ]);
    project.text(&["run"], 0);
    project.model("base", "FROM range(5)");
    project.model(
        "v",
        "-- @kind: view\n-- @constraint: row_count_delta(10)\nFROM base",
    );
    project.execute("CREATE TABLE adopted AS FROM range(40)");
    project.model(
        "adopted",
        "-- @constraint: row_count_delta(10)\nFROM range(4)",
    );
    assert_mentions(
        &project.text(&["run", "--adopt"], 1),
        &["from 100 to 5", "from 40 to 4"],
    );
}

#[test]
fn the_headline_of_a_broken_view_says_why_it_was_checked() {
    let project = Sandbox::with_models(&[
        ("base", "SELECT 1 AS id"),
        (
            "shown",
            "-- @kind: view\n-- @constraint: unique(id)\nSELECT id FROM base",
        ),
    ]);
    project.text(&["run"], 0);
    project.model("base", "SELECT 1 AS code");
    let text = project.text(&["run", "base"], 2);
    assert_mentions(
        &text,
        &["shown  could not be evaluated; not built, but checked because this run changed base\n"],
    );
    assert!(!text.contains("\\n"), "{text}");
}
