//! `rowgate run --atomic`

use crate::support::{Sandbox, assert_mentions, model_statuses};

/// A parent, and a child whose batch replaces the old row of the same sale.
fn published() -> Sandbox {
    let project = Sandbox::with_models(&[
        ("dim/shops", "SELECT DISTINCT shop AS id FROM src"),
        (
            "sales",
            "-- @kind: merge\n-- @unique_key: sale\n-- @on_schema_change: append_new_columns\n\
             -- @constraint: references(shop, dim.shops, id)\nFROM src",
        ),
        (
            "total",
            "-- @kind: view\n-- @constraint: compare(n, <, 3)\nSELECT count(*) AS n FROM sales",
        ),
    ]);
    project.execute("CREATE TABLE src AS SELECT 10 AS sale, 1 AS shop");
    project.text(&["run", "--atomic"], 0);
    project
}

#[test]
fn a_key_can_change_in_parent_and_child_together() {
    let project = published();
    project
        .execute("UPDATE src SET shop = 2; ALTER TABLE src ADD COLUMN note TEXT DEFAULT 'moved'");
    assert_mentions(&project.text(&["run"], 1), &["dim.shops+", "--atomic"]);
    project.text(&["run", "--atomic", "--dry-run"], 0);
    assert_eq!(project.rows("FROM sales, dim.shops"), ["10|1|1"]);
    assert_mentions(&project.text(&["run", "--atomic"], 0), &["3 published"]);
    assert_eq!(project.rows("FROM sales, dim.shops"), ["10|2|moved|2"]);
    project.text(&["run"], 0);
}

#[test]
fn one_failure_undoes_every_model_and_the_history_says_so() {
    let project = published();
    project.model("fresh/more", "SELECT 1 AS id");
    project.execute("INSERT INTO src VALUES (20, 2), (30, 3)");
    let report = project.json(&["run", "--atomic"], 1);
    assert_eq!(
        model_statuses(&report),
        [
            ("dim.shops", "skipped"),
            ("fresh.more", "skipped"),
            ("sales", "skipped"),
            ("total", "failed")
        ]
        .into()
    );
    assert_eq!(report["models"][0]["rolled_back"], true);
    assert!(!report.to_string().contains("removed_row_count"));
    insta::assert_snapshot!(project.text(&["run", "--atomic"], 1));
    assert_eq!(project.rows("FROM sales, dim.shops"), ["10|1|1"]);
    assert_eq!(
        project.rows("SELECT count(*) FROM duckdb_schemas() WHERE schema_name = 'fresh'"),
        ["0"]
    );
    let recorded =
        project.rows("SELECT status FROM _rowgate.models WHERE name = 'sales' ORDER BY run_id");
    assert_eq!(recorded, ["passed", "skipped", "skipped"]);
}

#[test]
fn an_error_in_a_running_query_undoes_every_model() {
    let project = published();
    project.model("middle", "SELECT ('x' || id)::INT FROM dim.shops");
    project.execute("INSERT INTO src VALUES (20, 2)");
    assert_eq!(
        model_statuses(&project.json(&["run", "--atomic"], 2))["sales"],
        "skipped"
    );
    assert_eq!(project.rows("FROM sales, dim.shops"), ["10|1|1"]);
}

#[test]
fn spark_is_refused_before_any_connection() {
    let project = Sandbox::with_models(&[("a", "SELECT 1")]);
    assert_mentions(
        &project.text(&["run", "--atomic", "--engine", "sc://"], 2),
        &["--atomic does not work on Spark"],
    );
}
