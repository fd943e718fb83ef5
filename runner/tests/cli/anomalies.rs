//! `on batch`, and checks that compare a run with the earlier ones.

use crate::support::{Sandbox, assert_mentions, check_statuses, checks};

/// Makes `a` a model with these directives, whose query gives so many rows.
fn load(project: &Sandbox, directives: &str, rows: u32) {
    let query = format!("SELECT range AS n, nullif(range % 10, 0) AS c FROM range({rows})");
    project.model("a", &format!("{directives}\n{query}"));
}

fn with_seven_runs(directives: &str) -> Sandbox {
    let project = Sandbox::new();
    for rows in [1000, 1030, 980, 1010, 960, 1020, 990] {
        load(&project, directives, rows);
        project.text(&["run"], 0);
    }
    project
}

#[test]
fn every_metric_learns_and_then_refuses_an_odd_batch() {
    let metrics = [
        "row_count",
        "null_percent(c)",
        "mean(n)",
        "sum(n)",
        "distinct_count(n)",
        "uniqueness(c)",
    ];
    let rules = metrics.map(|metric| format!("\n-- @constraint: no_anomaly({metric}) on batch"));
    let directives = format!("-- @kind: append{}", rules.concat());
    let project = with_seven_runs(&directives);
    load(&project, &directives, 5);
    let report = project.json(&["run"], 1);
    assert_eq!(check_statuses(&report), ["failed"; 6]);
    assert_eq!(
        checks(&report)[0]["message"],
        "The row count is 5; by the last 7 runs, 911.04 to 1089 is usual [on batch]"
    );
    load(&project, &directives, 1000);
    assert_eq!(check_statuses(&project.json(&["run"], 0)), ["passed"; 6]);
    assert_eq!(check_statuses(&project.json(&["check"], 0)), ["skipped"; 6]);

    project.text(&["report", "-o", "page.html"], 0);
    let page = std::fs::read_to_string(project.path("page.html")).unwrap();
    assert_mentions(&page, &["usual: 911.04 to 1089"]);
}

#[test]
fn only_published_runs_are_in_the_baseline() {
    let rule = "-- @constraint: no_anomaly(mean(n))";
    let project = with_seven_runs(rule);
    load(&project, rule, 500);
    project.text(&["run"], 1);
    project.text(&["run", "--dry-run", "--waive", "no_anomaly"], 0);
    project.text(&["check", "--record"], 0);
    project.model("b", "-- @constraint: row_count(=, 0)\nFROM a");
    project.text(&["run", "--atomic", "--waive", "no_anomaly"], 1);
    // Another threshold follows the same metric.
    load(&project, "-- @constraint: no_anomaly(MEAN(N), 4)", 500);
    assert_mentions(&project.text(&["run", "a"], 1), &["by the last 7 runs"]);
}

#[test]
fn a_new_check_on_the_row_count_learns_from_the_runs_before_it() {
    let project = with_seven_runs("");
    load(
        &project,
        "-- @constraint: no_anomaly(row_count)\n-- @constraint: no_anomaly(sum(n))",
        500,
    );
    let report = project.json(&["run"], 1);
    assert_eq!(check_statuses(&report), ["failed", "passed"]);
    assert_eq!(
        checks(&report)[1]["message"],
        "learning, with 0 of 7 earlier runs"
    );
}

#[test]
fn a_metric_that_the_history_may_not_keep_is_an_error() {
    let project = Sandbox::new();
    load(
        &project,
        "-- @tags: pii\n-- @constraint: no_anomaly(mean(n))\n-- @constraint: no_anomaly(uniqueness(n))",
        5,
    );
    assert_eq!(
        check_statuses(&project.json(&["run"], 2)),
        ["error", "passed"]
    );
}

#[test]
fn on_batch_counts_neither_the_old_rows_nor_the_released_ones() {
    let project = Sandbox::new();
    let directives = "-- @kind: append\n-- @quarantine: not_null(c)\n-- @quarantine_limit: 5
        -- @constraint: row_count(=, 4) on batch\n-- @constraint: unique(n) on batch";
    load(&project, directives, 5);
    project.text(&["run"], 0);
    project.execute("UPDATE a__quarantine SET c = 7, n = 1");
    assert_mentions(
        &project.text(&["run"], 0),
        &["4 rows (9 in all)", "1 row released"],
    );
    load(&project, directives, 0);
    assert_eq!(
        check_statuses(&project.json(&["run"], 1)),
        ["passed", "failed", "passed"]
    );
}
