//! `rowgate check` on tables, files and built models.

use rowgate_constraints::catalogue;

use crate::support::{Sandbox, assert_mentions, check_statuses, checks, model_statuses};

#[test]
fn every_example_in_the_reference_fails_as_it_says() {
    let project = Sandbox::with_models(&[("t", "FROM range(10)")]);
    for _ in 0..7 {
        project.text(&["run"], 0);
    }
    for definition in catalogue::ALL {
        let entry = rowgate_constraints::manual::entry(definition);
        project.model(
            "t",
            entry
                .split_once("```sql\n")
                .unwrap()
                .1
                .trim_end_matches("```\n"),
        );
        let report = project.json(&["run", "--failures", "failures"], 1);
        let check = checks(&report)[0];
        assert_eq!(
            check["violations"].as_u64(),
            definition.example.violations,
            "{}",
            definition.name
        );
        if definition.family == catalogue::Family::Schema {
            assert!(check["failures_file"].is_null(), "no row is at fault");
            continue;
        }
        let listed = project
            .rows(&format!(
                "FROM '{}'",
                check["failures_file"].as_str().unwrap()
            ))
            .len() as u64;
        assert_eq!(
            Some(listed),
            definition
                .example
                .violations
                .or(check["row_count"].as_u64()),
            "{}",
            definition.name
        );
    }
}

#[test]
fn a_table_is_checked_without_being_written() {
    let project = Sandbox::new();
    project.execute(
        "CREATE SCHEMA \"my schema\"; CREATE TABLE \"my schema\".t AS FROM (VALUES (1), (1), (NULL), (NULL)) v(id)",
    );
    let before = std::fs::read(project.path("warehouse.duckdb")).unwrap();
    insta::assert_snapshot!(project.text(
        &[
            "check",
            "\"my schema\".t",
            "-c",
            "unique(id)",
            "-c",
            "between(id, 0, 9)"
        ],
        1
    ));
    assert_eq!(
        std::fs::read(project.path("warehouse.duckdb")).unwrap(),
        before
    );
}

#[test]
fn files_need_no_database() {
    let project = Sandbox::new();
    project.write(
        "a.csv",
        "version,day,parent\n1.1,2026-01-02,007\n1.10,2026-01-03,7\n",
    );
    project.write("p1.jsonl", "{\"id\": \"7\"}\n");
    project.write("p2.jsonl", "{\"note\": 1, \"id\": \"8\"}\n");
    let rules = [
        "unique(version)",
        "between(version, 1, 2)",
        "sequential(day)",
        "check(v, version < 1.5 AND year(day) = 2026)",
        "references(parent, 'p*.jsonl', id)",
    ];
    let report = project.json(
        &[
            vec!["check", "a.csv"],
            rules.iter().flat_map(|rule| ["-c", rule]).collect(),
        ]
        .concat(),
        1,
    );
    assert_eq!(
        check_statuses(&report),
        ["passed", "passed", "passed", "passed", "failed"]
    );
    assert_eq!(
        checks(&report)[4]["samples"],
        serde_json::json!([{"parent": "007"}])
    );
    assert!(!project.path("warehouse.duckdb").exists());
}

#[test]
fn built_models_are_checked_again_by_selector_and_tag() {
    let project = Sandbox::with_models(&[
        (
            "a",
            "-- @constraint: unique(id)\n--   tags: critical\n-- @constraint: not_null(id)\nSELECT 1 AS id",
        ),
        ("b", "-- @audit: row_count_delta(0)\nFROM a"),
    ]);
    assert_mentions(
        &project.text(&["check"], 2),
        &["there is no database", "rowgate run"],
    );
    project.text(&["run"], 0);
    project.text(&["check"], 0);
    project.execute("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)");
    assert_eq!(
        check_statuses(&project.json(&["check"], 1)),
        ["failed", "passed", "failed"]
    );
    assert_eq!(
        check_statuses(&project.json(&["check", "--tag", "critical"], 1)),
        ["failed"]
    );
    assert_eq!(
        model_statuses(&project.json(&["check", "b"], 1)),
        [("b", "failed")].into()
    );
    assert_mentions(
        &project.text(&["check", "--tag", "critical,critcal"], 2),
        &["no check has the tag critcal"],
    );
}

#[test]
fn mistakes_on_the_command_line_are_one_json_document() {
    let project = Sandbox::new();
    project.execute("CREATE TABLE t AS SELECT 1 AS id");
    for (arguments, cause) in [
        (&["check", "t", "--nope"][..], "--nope"),
        (&["check", "tt", "-c", "unique(id)"], "does not exist"),
        (&["check", "none.csv", "-c", "unique(id)"], "none.csv"),
        (&["check", "t", "-c", "uniqe(id)"], "did you mean `unique`"),
        (&["check", "t", "-c", "unique(idd)"], "did you mean `id`"),
        (
            &["check", "t", "-c", "check(id, user IS NOT NULL)"],
            "no column `user`",
        ),
        (
            &["check", "t", "-c", "unique(id) where t IS NULL"],
            "no column `t`",
        ),
        (
            &["check", "t", "-c", "unique(id)", "--memory-limit", "lots"],
            "memory_limit",
        ),
        (&["check", "a.csv"], "add a constraint"),
    ] {
        let report = project.json(arguments, 2);
        assert_eq!(report["status"], "error");
        assert_mentions(&report["errors"].to_string(), &[cause]);
    }
}

#[test]
fn one_odd_value_in_a_file_hides_no_violation() {
    let project = Sandbox::new();
    project.write("a.csv", "paid,total\n100,0.00\nask,ask\n");
    let report = project.json(
        &[
            "check",
            "a.csv",
            "-c",
            "compare(total, !=, 0)",
            "-c",
            "not_in(total, 0)",
            "-c",
            "check(x, paid <= total)",
        ],
        2,
    );
    assert_eq!(check_statuses(&report), ["failed", "failed", "error"]);
}

#[test]
fn a_failed_key_is_shown_from_its_examples_and_diagnosed_from_all_rows_of_each() {
    let project = Sandbox::new();
    project.execute(
        "CREATE TABLE t AS SELECT if(i % 100 = 0, 'default', 'key ' || i // 2) AS k FROM range(100000) r(i);
         CREATE TABLE nearly AS SELECT 1 AS id, i = 49 AS v FROM range(50) r(i)",
    );
    let report = project.json(&["check", "t", "-c", "unique(k)", "--failures", "out"], 1);
    let check = checks(&report)[0];
    assert_eq!(
        check["sample_counts"],
        serde_json::json!([1000, 2, 2, 2, 2])
    );
    assert_eq!(check["diagnosis"]["repeated_keys"], 49001);
    assert_eq!(
        project.rows(&format!(
            "SELECT count(*) FROM '{}'",
            check["failures_file"].as_str().unwrap()
        )),
        ["99000"]
    );
    assert_eq!(
        checks(&project.json(&["check", "nearly", "-c", "unique(id)"], 1))[0]["diagnosis"]["cause"],
        "unknown"
    );
}

#[test]
fn a_table_can_be_checked_whatever_the_models_are_like() {
    let project =
        Sandbox::with_models(&[("warehouse/a", "-- @constraint: unique(id)\nSELECT 1 AS id")]);
    project.text(&["run"], 0);
    project.text(&["check"], 0);
    project.model("broken", "SELEC 1");
    project.text(&["check", "warehouse.warehouse.a", "-c", "unique(id)"], 0);
}

#[test]
fn an_unreadable_line_is_not_quoted_to_a_check_tagged_pii() {
    let project = Sandbox::new();
    project.write("a.csv", "id,email\n1,a\n2,secret@example.com,z\n3,b\n");
    project.write(
        "a.json",
        r#"{"rule": "unique", "fields": ["email"], "tags": ["pii"]}"#,
    );
    let text = project.text(&["check", "a.csv", "--checks", "a.json"], 2);
    assert!(text.contains("a.csv") && !text.contains("secret"), "{text}");
}

#[test]
fn a_key_s_samples_come_from_the_groups_that_fail() {
    let project = Sandbox::new();
    project.execute(
        "CREATE TABLE t AS SELECT nullif(i % 100, 42) AS g, CASE WHEN i % 100 = 42 THEN i // 200 WHEN i % 100 = 7 AND i < 5000 THEN 0 ELSE i END AS s
         FROM range(300000) r(i)",
    );
    let rules = [
        "uniqueness(s, 0.9) per g",
        "unique(s) per g where g IS NOT NULL",
    ];
    let report = project.json(&["check", "t", "-c", rules[0], "-c", rules[1]], 1);
    let [tolerant, strict] = checks(&report)[..] else {
        panic!("{report}")
    };
    assert_eq!(
        tolerant["sample_counts"],
        serde_json::json!([2, 2, 2, 2, 2])
    );
    assert!(tolerant["samples"][0]["g"].is_null());
    assert_eq!(strict["samples"], serde_json::json!([{"g": 7, "s": 0}]));
    assert_eq!(strict["diagnosis"]["repeated_keys"], 1);
    assert_mentions(
        &project.text(
            &[
                "check",
                "t",
                "-c",
                "not_constant(s) per g where s = 0 AND g = 7",
            ],
            1,
        ),
        &["groups: 7"],
    );
}

#[test]
fn a_large_table_shows_the_first_gaps_and_overlaps() {
    let project = Sandbox::new();
    project.execute(
        "CREATE TABLE t AS SELECT i % 2 AS g, DATE '1900-01-01' + i::INT AS day, 10 * i - 9 AS s,
           CASE WHEN i = 30000 THEN s + 35 WHEN i = 20001 THEN s - 1 WHEN i = 50000 THEN NULL ELSE s + 10 END AS e
         FROM range(60000) r(i) WHERE i NOT IN (40000, 40001, 45000, 45001) ORDER BY hash(i)",
    );
    let failed = |rule: &str| checks(&project.json(&["check", "t", "-c", rule], 1))[0].clone();
    let samples = |check: &serde_json::Value, column: &str| -> Vec<String> {
        let samples = check["samples"].as_array().unwrap();
        samples
            .iter()
            .map(|sample| sample[column].to_string())
            .collect()
    };
    let gaps = failed("sequential(day)");
    assert_eq!(samples(&gaps, "day"), ["\"2009-07-10\"", "\"2023-03-19\""]);
    assert_mentions(
        gaps["message"].as_str().unwrap(),
        &["2009-07-08 is missing"],
    );
    assert_eq!(
        samples(&failed("sequential_step(s, 20) per g"), "s"),
        ["400011", "450011", "400021", "450021"]
    );
    assert_eq!(
        samples(&failed("no_overlap(s, e)"), "s"),
        ["200001", "300001", "300011", "300021", "500001"]
    );
    assert_eq!(
        samples(&failed("no_overlap(s, e) per g"), "s"),
        ["300011", "500011", "500031", "500051", "200001"]
    );
}
