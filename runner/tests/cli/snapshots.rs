//! `@kind: snapshot`

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};

use crate::support::random::for_random;
use crate::support::{Sandbox, assert_mentions, check_statuses};

fn load(project: &Sandbox, directives: &str, rows: &str) {
    let query = format!(
        "SELECT id, city, DATE '2026-01-01' + day AS changed FROM (VALUES {rows}) v(id, city, day)"
    );
    project.model(
        "s",
        &format!("-- @kind: snapshot\n-- @unique_key: id\n{directives}\n{query}"),
    );
}

fn versions(project: &Sandbox) -> Vec<String> {
    project.rows("SELECT id, city, dbt_valid_to IS NULL FROM s ORDER BY id, dbt_valid_from")
}

#[test]
fn each_change_is_one_version_that_begins_when_the_one_before_ends() {
    let batches = vec(btree_map(0..4, proptest::option::of(0..2_i32), 1..4), 6);
    for_random(3, batches, |batches| {
        let project = Sandbox::new();
        let mut expected = BTreeMap::<i32, Vec<String>>::new();
        for batch in batches {
            let mut rows = Vec::new();
            for (id, city) in batch {
                let city = city.map_or("NULL".to_owned(), |city| city.to_string());
                rows.push(format!("({id}, {city}::INT, 0)"));
                expected.entry(id).or_default().push(city);
            }
            load(&project, "", &rows.join(", "));
            project.text(&["run"], 0);
        }
        let mut lines = Vec::new();
        for (id, mut cities) in expected {
            cities.dedup();
            let is_last = |at: usize| at + 1 == cities.len();
            lines.extend(
                cities
                    .iter()
                    .enumerate()
                    .map(|(at, city)| format!("{id}|{city}|{}", is_last(at))),
            );
        }
        assert_eq!(versions(&project), lines);
        let gaps = "FROM s QUALIFY dbt_valid_to IS DISTINCT FROM lead(dbt_valid_from) OVER (PARTITION BY id ORDER BY dbt_valid_from)";
        assert!(project.rows(gaps).is_empty());
        project.text(&["check", "s", "-c", "primary_key(dbt_scd_id)"], 0);
    });
}

#[test]
fn with_an_update_time_only_a_later_row_is_a_version() {
    let project = Sandbox::new();
    let run = |rows: &str, code: i32| {
        load(&project, "-- @updated_at: changed", rows);
        project.text(&["run"], code)
    };
    run("(1, 'Oslo', 5), (2, 'Bern', 5)", 0);
    assert_mentions(
        &run("(1, 'Rome', 6), (2, 'Kyiv', 4)", 0),
        &["1 new version"],
    );
    assert_mentions(&run("(1, 'Riga', NULL::INT)", 2), &["`changed` is NULL"]);
    // Neither copy would be a new version.
    run("(2, 'Bern', 5), (2, 'Bern', 5)", 1);
    assert_eq!(
        project.rows("SELECT city, dbt_valid_from, dbt_valid_to, dbt_scd_id = md5(id || '|' || changed) FROM s ORDER BY id, changed"),
        ["Oslo|2026-01-06|2026-01-07|true", "Rome|2026-01-07|NULL|true", "Bern|2026-01-06|NULL|true"]
    );
}

#[test]
fn constraints_judge_the_current_versions_in_a_run_and_in_a_check() {
    let project = Sandbox::new();
    let rules = "-- @constraint: columns(id, city, changed)\n-- @constraint: unique(city)\n-- @constraint: row_count_delta(0)";
    for rows in [
        "(1, 'Oslo', 0), (2, 'Bern', 0)",
        "(1, 'Rome', 0), (2, 'Oslo', 0)",
        "(1, 'Bern', 0)",
    ] {
        load(&project, rules, rows);
        project.text(&["run"], 0);
        assert_eq!(check_statuses(&project.json(&["check"], 0)), ["passed"; 4]);
    }
    let before = versions(&project);
    load(&project, rules, "(1, 'Oslo', 0)");
    assert_eq!(
        check_statuses(&project.json(&["run"], 1)),
        ["passed", "passed", "failed", "passed"]
    );
    assert_eq!(versions(&project), before);
}

#[test]
fn a_quarantined_version_waits_and_a_new_column_is_null_in_the_history() {
    let project = Sandbox::new();
    let rules = "-- @quarantine: not_null(city)\n-- @quarantine_limit: 5\n-- @on_schema_change: append_new_columns";
    for rows in [
        "(1, 'Oslo', 0), (2, NULL, 0)",
        "(1, NULL, 0), (3, 'Bern', 0)",
    ] {
        load(&project, rules, rows);
        project.text(&["run"], 0);
    }
    project.execute("UPDATE s__quarantine SET city = 'Rome'");
    project.model(
        "s",
        &format!("-- @kind: snapshot\n-- @unique_key: id\n{rules}\nSELECT 3 AS id, 'Bern' AS city, DATE '2026-01-01' AS changed, 7 AS n"),
    );
    project.text(&["run"], 0);
    assert_eq!(
        versions(&project),
        [
            "1|Oslo|false",
            "1|Rome|true",
            "2|Rome|true",
            "3|Bern|false",
            "3|Bern|true"
        ]
    );
    assert_eq!(project.rows("SELECT count(n) FROM s"), ["1"]);
}

#[test]
fn a_table_can_become_a_snapshot_and_no_option_drops_the_history() {
    let table = "SELECT 1 AS id";
    let project = Sandbox::with_models(&[("s", table)]);
    project.text(&["run"], 0);
    for rows in ["(1, 'Oslo', 0)", "(1, 'Rome', 0)"] {
        load(&project, "", rows);
        project.text(&["run", "--full-refresh"], 0);
    }
    project.model("s", table);
    assert_mentions(
        &project.text(&["run", "--full-refresh"], 2),
        &["history of a snapshot"],
    );
    assert_eq!(versions(&project), ["1|Oslo|false", "1|Rome|true"]);
}

#[test]
fn a_batch_with_no_new_version_still_changes_the_quarantine() {
    let project = Sandbox::new();
    for rows in ["(1, 'Oslo', 0)", "(1, 'Oslo', 0), (2, NULL, 0)"] {
        load(
            &project,
            "-- @quarantine: not_null(city)\n-- @quarantine_limit: 1",
            rows,
        );
        project.text(&["run"], 0);
    }
    assert_eq!(project.rows("SELECT id FROM s__quarantine"), ["2"]);
}

#[test]
fn a_stale_row_frees_no_key_of_the_current_version() {
    let project = Sandbox::new();
    let rules = "-- @updated_at: changed\n-- @quarantine: unique(city)\n-- @quarantine_limit: 1";
    for rows in [
        "(1, 'Oslo', 5), (3, 'Rome', 5)",
        "(1, 'Bern', 1), (2, 'Oslo', 6), (3, 'Rome', 5)",
    ] {
        load(&project, rules, rows);
        project.text(&["run"], 0);
    }
    assert_eq!(project.rows("SELECT id FROM s__quarantine"), ["2"]);
    project.text(&["check"], 0);
}
