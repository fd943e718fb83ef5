//! Column constraints and operands in models and files, and what their failures say.

use serde_json::json;

use crate::support::{Sandbox, assert_mentions, check_statuses, checks};

#[test]
fn a_batch_with_other_columns_fails_its_contract_whatever_the_table_would_make_of_it() {
    for policy in ["fail", "append_new_columns", "sync_all_columns"] {
        let project = Sandbox::with_models(&[(
            "a",
            &format!(
                "-- @kind: append\n-- @on_schema_change: {policy}
                 -- @constraint: columns(id BIGINT, amount DOUBLE)\n-- @constraint: not_null(amount)
                 -- @constraint: not_null(id)\n-- @constraint: unique(id)\nFROM 'day.csv'"
            ),
        )]);
        // A day with only whole amounts, or with no rows, has other types of its own.
        for day in ["id,amount\n1,1.5\n", "amount,id\n2,2\n", "id,amount\n"] {
            project.write("day.csv", day);
            project.text(&["run"], 0);
        }
        project.write("day.csv", "id,amt\n3,1.5\n");
        let report = project.json(&["run"], 1);
        assert_eq!(
            check_statuses(&report),
            ["failed", "skipped", "passed", "skipped"]
        );
        assert_eq!(
            checks(&report)[0]["message"],
            "The columns are not as declared: `amount` is missing; `amt` is extra"
        );
        project.write("day.csv", "id,amount\n3,soon\n");
        assert_mentions(
            &project.text(&["run"], 1),
            &["`amount` is VARCHAR, not DOUBLE"],
        );
        assert_eq!(project.rows("FROM a ORDER BY id"), ["1|1.5", "2|2.0"]);
    }
}

#[test]
fn a_files_types_are_those_of_all_its_rows() {
    let project = Sandbox::new();
    project.write(
        "late.csv",
        format!("id,n\n{}1,2.5\n", "1,2\n".repeat(600_000)),
    );
    project.text(
        &["check", "late.csv", "-c", "columns(id BIGINT, n BIGINT)"],
        1,
    );
    let suggested = project.text(&["profile", "late.csv", "--suggest"], 0);
    assert_mentions(
        &suggested,
        &["-- @constraint: columns(id BIGINT, n DOUBLE)"],
    );
}

#[test]
fn a_row_that_stands_in_for_a_header_is_not_quoted() {
    let project = Sandbox::new();
    project.write("people.csv", "Ada,London\nBo,Oslo\n");
    let text = project.text(&["check", "people.csv", "-c", "columns(name, city)"], 1);
    assert!(
        text.contains("2 other columns") && !text.contains("Ada"),
        "{text}"
    );
}

const EVENTS: &str = r#"{"id": 1, "user": {"id": 7, "mail": "Ada@x.se"}, "lines": [{"qty": 1}, {"qty": 0}]}
{"id": 2, "user": {"id": null, "mail": "ada@x.se"}, "lines": []}
{"id": 3, "user": {"id": 8, "mail": "bo@x.se"}, "lines": [{"qty": 2}]}
"#;

#[test]
fn operands_have_samples_in_a_json_file() {
    let project = Sandbox::new();
    project.write("e.jsonl", EVENTS);
    let rules = [
        "not_null(user.id)",
        "unique(lower(user.mail))",
        "compare(lines[].qty, >, 0)",
    ];
    let arguments: Vec<&str> = rules.iter().flat_map(|rule| ["-c", rule]).collect();
    let report = project.json(&[&["check", "e.jsonl"], &arguments[..]].concat(), 1);
    let samples: Vec<_> = checks(&report)
        .iter()
        .map(|check| check["samples"].clone())
        .collect();
    assert_eq!(
        json!(samples),
        json!([[{"user.id": null}], [{"lower(user.mail)": "ada@x.se"}], [{"lines[].qty": "[1, 0]"}]])
    );
    assert_mentions(
        &project.text(&["profile", "e.jsonl", "--suggest"], 0),
        &["user.id", "-- @constraint: email(user.mail)"],
    );
}

#[test]
fn operands_are_quarantined_and_masked() {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @kind: append\n-- @quarantine: compare(lines[].qty, >, 0)
         -- @quarantine: unique(lower(user.mail)) keep first by user.id\n-- @quarantine_limit: 100%
         -- @warning: not_null(user.mail)\n--   tags: pii\nFROM 'e.jsonl'",
    )]);
    project.write("e.jsonl", EVENTS);
    project.text(&["run"], 0);
    project.write("e.jsonl", EVENTS.replace("bo@", "BO@"));
    let text = project.text(&["run"], 0);
    assert!(text.contains("***") && !text.contains("x.se"), "{text}");
    assert_eq!(project.rows("SELECT id FROM a ORDER BY id"), ["2", "3"]);
    project.text(&["check"], 0);
}

#[test]
fn a_parent_cannot_orphan_a_reference_from_an_operand() {
    let child = "-- @constraint: references(lines[].qty, parts, key.n)\nFROM 'e.jsonl'";
    let project = Sandbox::with_models(&[
        ("a", child),
        ("parts", "SELECT {'n': range} AS key FROM range(3)"),
    ]);
    project.write("e.jsonl", EVENTS);
    project.text(&["run"], 0);
    project.model("parts", "SELECT {'n': range} AS key FROM range(2)");
    assert_mentions(
        &project.text(&["run", "parts"], 1),
        &["would orphan rows of a"],
    );
}

#[test]
fn a_failure_names_the_metric_or_the_missing_value() {
    let project = Sandbox::new();
    project.write(
        "t.csv",
        "id,day,n\n1,2026-03-01,1\n2,2026-03-02,2\n5,2026-03-04,10\n",
    );
    project.write("s.csv", "day,m\n2026-03-01,1\n2026-03-02,2.5\n");
    for (rule, words) in [
        ("sequential(id)", "3 is missing: 2 is followed by 5"),
        ("sequential(day)", "2026-03-03 is missing"),
        ("sequential_step(id, 3)", "1 is followed by 2, and not by 4"),
        (
            "percentile(n, 75, <, 5)",
            "the percentile at 75% is 6; it must be < 5",
        ),
        (
            "reconcile_sum(n, s.csv, m, 1%)",
            "the sum is 13, but that of s.csv(m) is 3.5",
        ),
        ("reconcile_count(s.csv) per day", "groups: '2026-03-04'"),
    ] {
        assert_mentions(&project.text(&["check", "t.csv", "-c", rule], 1), &[words]);
    }
}

#[test]
fn a_merge_key_is_offered_only_fixes_that_it_can_take() {
    for (rows, column, words) in [
        (
            "(1, true), (1, false)",
            "is_deleted",
            "WHERE is_deleted IS NOT TRUE in the model",
        ),
        ("(1, 'a'), (1, 'b')", "source", "-- @unique_key: source, id"),
        ("(1, 1), (1, 1)", "n", "SELECT DISTINCT"),
        ("(1, 1), (1, 2)", "version", "QUALIFY"),
    ] {
        let model =
            format!("-- @kind: merge\n-- @unique_key: id\nFROM (VALUES {rows}) v(id, {column})");
        let report = Sandbox::with_models(&[("a", &model)]).json(&["run"], 1);
        let diagnosis = &checks(&report)[0]["diagnosis"];
        let fix = diagnosis["fix"].as_str().unwrap();
        assert!(fix.contains(words) && !fix.contains("merge on"), "{fix}");
        assert!(diagnosis["constraint"].is_null(), "{diagnosis}");
    }
}

#[test]
fn a_reconciliation_shows_nothing_that_the_other_table_keeps_private() {
    let rules = [
        "reconcile_count(staff) per lower(mail)",
        "reconcile_sum(n, staff, pay)",
    ];
    let warnings = rules.map(|rule| format!("-- @warning: {rule}\n")).concat();
    let project = Sandbox::with_models(&[
        (
            "staff",
            "-- @tags: pii\nSELECT 'ada@secret.se' AS mail, 777123 AS pay",
        ),
        ("z", &format!("{warnings}SELECT 'x' AS mail, 1 AS n")),
    ]);
    project.write("z.csv", "mail,n\nx,1\n");
    let in_run = project.text(&["run"], 0);
    let in_check = project.text(&["check", "z.csv", "-c", rules[0], "-c", rules[1]], 1);
    for text in [in_run, in_check] {
        assert!(
            text.contains("***") && !text.contains("secret") && !text.contains("777123"),
            "{text}"
        );
    }
}

#[test]
fn a_json_file_with_no_record_is_an_empty_batch() {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @kind: append\n-- @constraint: has_columns('id, user.mail')\nFROM 'e.json'",
    )]);
    for day in [EVENTS, "", "[]"] {
        project.write("e.json", day);
        project.text(&["run"], 0);
    }
    assert_eq!(project.rows("SELECT count(*) FROM a"), ["3"]);
}
