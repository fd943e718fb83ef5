//! What is recorded, what is not, and that it stays readable.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_mentions, repository};

const KEYED: &str = "-- @constraint: unique(id)\n";

fn field(project: &Sandbox, name: &str, pointer: &str) -> Value {
    let report = project.json(&["history", name], 0);
    report["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record.pointer(pointer).unwrap().clone())
        .collect()
}

#[test]
fn runs_are_recorded_blocked_or_not_and_dry_runs_are_not() {
    let project = Sandbox::with_models(&[
        ("m", &format!("{KEYED}FROM range(4) r(id)")),
        ("next", "FROM m"),
    ]);
    project.text(&["run"], 0);
    project.model(
        "m",
        &format!("{KEYED}SELECT i // 2 AS id FROM range(10) r(i)"),
    );
    project.text(&["run", "--dry-run"], 1);
    project.text(&["run"], 1);
    assert_eq!(
        field(&project, "m", "/checks/0/uniqueness"),
        json!([1.0, 0.5])
    );
    assert_eq!(field(&project, "m", "/row_count"), json!([4, 10]));
    assert_eq!(
        field(&project, "next", "/status"),
        json!(["passed", "skipped"])
    );
    assert_mentions(
        &project.text(&["history"], 0),
        &[
            "unique(id)",
            "10 violations, uniqueness 0.5000, cause: reload",
        ],
    );
    assert_eq!(
        project.json(&["history", "m", "--last", "1"], 0)["history"][0]["run_id"],
        2
    );
    assert_mentions(
        &project.text(&["history", "nxt"], 2),
        &["did you mean `next`"],
    );
}

#[test]
fn check_and_profile_write_only_when_asked() {
    let project = Sandbox::new();
    project.execute("CREATE TABLE t AS FROM range(3) r(id)");
    let before = std::fs::read(project.path("warehouse.duckdb")).unwrap();
    project.text(&["check", "t", "-c", "unique(id)"], 0);
    project.text(&["profile", "t"], 0);
    assert_mentions(&project.text(&["history"], 0), &["Nothing is recorded"]);
    assert_eq!(
        std::fs::read(project.path("warehouse.duckdb")).unwrap(),
        before
    );
    project.text(&["check", "t", "-c", "unique(id)", "--record"], 0);
    project.text(&["profile", "t", "--record"], 0);
    assert_eq!(
        field(&project, "t", "/command"),
        json!(["check", "profile"])
    );
    assert_eq!(
        project.rows("SELECT column_name, distinct_count FROM _rowgate.profiles"),
        ["id|3"]
    );
}

#[test]
fn no_row_value_is_stored() {
    let rows = "SELECT 'secret' AS id, 987654 AS n FROM range(2)";
    let rules = [
        "unique(id)",
        "max(n, <, 5)",
        "min(n, >, 5)",
        "check(n, id::INT > 0)",
        "leak(id)",
    ];
    let annotations: String = rules
        .iter()
        .map(|rule| format!("-- @constraint: {rule}\n"))
        .collect();
    let project = Sandbox::with_models(&[
        ("m", &(annotations + rows)),
        ("broken", &format!("SELECT id::INT FROM ({rows})")),
    ]);
    project.write(
        "macros/m.sql",
        "CREATE MACRO constraint_leak(t, col) AS TABLE SELECT id FROM query_table(t);",
    );
    assert_mentions(&project.text(&["run"], 2), &["secret", "987654"]);
    project.write("a.csv", "id\nsecret\nsecret\n");
    project.text(&["profile", "a.csv", "--record"], 0);
    let stored = ["models", "checks", "profiles"]
        .map(|table| project.rows(&format!("FROM _rowgate.{table}")).concat());
    assert_mentions(&stored.concat(), &rules);
    assert!(
        !stored.concat().contains("secret") && !stored.concat().contains("987654"),
        "{stored:?}"
    );
}

#[test]
fn a_database_with_format_1_is_read_and_added_to() {
    let project = Sandbox::with_models(&[("m", &format!("{KEYED}FROM range(7) r(id)"))]);
    std::fs::copy(
        repository().join("runner/tests/insight/history-format-1.db"),
        project.path("warehouse.duckdb"),
    )
    .unwrap();
    assert_eq!(field(&project, "m", "/row_count"), json!([4, 10, 4]));
    project.text(&["run", "--waive", "unique"], 0);
    assert_eq!(field(&project, "m", "/row_count"), json!([4, 10, 4, 7]));
    assert_eq!(
        field(&project, "m", "/checks/0/waived"),
        json!([null, null, null, true])
    );
    assert_eq!(
        field(&project, "m", "/checks/0/cause"),
        json!([null, "reload", null, null])
    );
    project.text(&["report"], 0);
}

#[test]
fn a_later_format_is_left_alone_and_does_not_stop_a_run() {
    let project = Sandbox::with_models(&[("m", "SELECT 1 AS id")]);
    project.text(&["run"], 0);
    project.execute("UPDATE _rowgate.format SET version = 2");
    assert_mentions(
        &project.text(&["run"], 0),
        &["warning: nothing was recorded", "format 2"],
    );
    assert_eq!(project.rows("SELECT count(*) FROM _rowgate.runs"), ["1"]);
    assert_mentions(
        &project.text(&["history"], 2),
        &["format 2", "later release"],
    );
}

#[test]
fn an_ephemeral_model_may_be_called_like_a_table_of_the_history() {
    let model = format!("{KEYED}{{{{ config(materialized='ephemeral') }}}} FROM range(4) r(id)");
    let project = Sandbox::with_models(&[("profiles", &model)]);
    project.text(&["run"], 0);
    project.text(&["run", "--adopt"], 0);
    assert_eq!(field(&project, "profiles", "/row_count"), json!([4, 4]));
}
