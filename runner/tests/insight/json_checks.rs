//! Checks given as JSON.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_mentions, check_statuses, checks, model_statuses};

const ROWS: &str = "FROM (VALUES (1, 'open', 0), (1, 'open', 0), (2, 'paid', 0), (3, NULL, 0)) v(id, \"the status\", paid)";

fn check(project: &Sandbox, more: &Value, code: i32) -> Value {
    let mut payload = json!({"rule": "unique", "fields": ["id"], "id": 7, "created": "2026-01-01"});
    payload
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    project.write("c.json", format!("\u{feff}{payload}\r\n"));
    project.json(&["check", "t", "--checks", "c.json"], code)
}

fn table() -> Sandbox {
    let project = Sandbox::new();
    project.execute(&format!("CREATE TABLE t AS {ROWS}"));
    project
}

#[test]
fn coverage_status_and_notes_are_honoured() {
    let project = table();
    check(&project, &json!({"coverage": 0.5}), 0);
    let notes = json!({"coverage": 0.501, "owner_id": 4, "tags": ["pii"], "additional_metadata": {"ticket": "D-9"}});
    let report = check(&project, &notes, 1);
    let failed = checks(&report)[0];
    assert_eq!(failed["rule"], "unique(id) coverage 50.1%");
    assert_eq!(
        (&failed["owner"], &failed["meta"]),
        (&json!("4"), &json!({"ticket": "D-9"}))
    );
    assert_eq!(failed["samples"], json!([{"id": "***"}]));
    let report = check(&project, &json!({"status": "Draft"}), 0);
    assert!(checks(&report).is_empty());
    assert_mentions(&report["warnings"].to_string(), &["nothing was checked"]);
}

#[test]
fn a_filter_picks_the_rows_that_spark_would() {
    let project = table();
    for (filter, rows, code) in [
        (r#"`the status` = "open""#, 2, 1),
        (r#"`the status` IN ("paid", 'it''s "so"')"#, 1, 0),
        (r#"`the status` != "paid" -- "note""#, 2, 1),
        ("`the status` <=> NULL", 1, 0),
        (
            "NOT (substring(trim(upper(`the status`)), 1, 2) IN ('OP'))",
            1,
            0,
        ),
    ] {
        assert_eq!(
            checks(&check(&project, &json!({"filter": filter}), code))[0]["row_count"],
            rows,
            "{filter}"
        );
    }
}

#[test]
fn a_slip_never_switches_a_check_off() {
    let project = table();
    for (slip, cause) in [
        (json!({"filter": r#""the status" = 'open'"#}), "backticks"),
        (json!({"filter": r"`the status` LIKE 'op\_n'"}), "backslash"),
        (
            json!({"filter": "concat(`the status`, 'x') = 'x'"}),
            "concat",
        ),
        (
            json!({"filter": "extract(dayofweek from current_date) = 7"}),
            "`extract`",
        ),
        (
            json!({"filter": "date_part('dow', current_date) = 7"}),
            "`date_part`",
        ),
        (
            json!({"filter": "substring(`the status`, 0, 2) = 'op'"}),
            "`substring`",
        ),
        (
            json!({"filter": "ltrim('o', `the status`) = 'pen'"}),
            "`ltrim`",
        ),
        (json!({"filter": "id ^ 1 = 0"}), "^"),
        (json!({"filter": "cast(id / 3 AS DECIMAL) = 0"}), "no scale"),
        (json!({"filtr": "id > 1"}), "did you mean `filter`"),
        (json!({"status": "Actve"}), "not a status"),
        (json!({"coverage": 99.5}), "from 0 to 1"),
        (json!({"fields": []}), "must name a column"),
        (json!({"fields": ["idd"]}), "did you mean `id`"),
        (json!({"rule": "isAddress"}), "only `unique`"),
    ] {
        let report = check(&project, &slip, 2);
        assert_mentions(&report["errors"].to_string(), &[cause, "c.json"]);
    }
    project.write("c.json", "[\n{\"rule\": \"unique\",}]");
    assert_mentions(
        &project.text(&["check", "t", "--checks", "c.json"], 2),
        &["not valid JSON", "c.json:2"],
    );
}

#[test]
fn a_projects_json_checks_gate_its_models() {
    let project = Sandbox::with_models(&[("m", ROWS), ("other", "SELECT 1 AS id")]);
    project.write("data/raw.csv", "id\n1\n2\n");
    let unique =
        |container: u32| json!({"rule": "unique", "fields": ["id"], "container_id": container});
    project.write(
        "checks/keys.json",
        json!([unique(3), unique(4)]).to_string(),
    );
    assert_mentions(
        &project.text(&["run"], 2),
        &["container_id 3", "[containers]"],
    );
    project.write("rowgate.toml", "[containers]\n3 = 'm'\n4 = 'data/raw.csv'");
    assert_eq!(
        model_statuses(&project.json(&["run"], 1)),
        [("m", "failed"), ("other", "passed")].into()
    );
    project.model("m", "SELECT 1 AS id");
    project.text(&["run"], 0);
    assert_eq!(
        check_statuses(&project.json(&["check"], 0)),
        ["passed", "passed"]
    );
    assert_eq!(
        check_statuses(&project.json(&["check", "--checks", "checks/keys.json"], 0)),
        ["passed", "passed"]
    );
    assert_eq!(
        check_statuses(&project.json(&["check", "m", "--checks", "checks/keys.json"], 0)),
        ["passed"]
    );
}

#[test]
fn a_private_model_masks_its_json_checks() {
    let project = Sandbox::with_models(&[("m", &format!("-- @tags: pii\n{ROWS}"))]);
    project.write(
        "checks/key.json",
        json!({"rule": "unique", "fields": ["id"], "container_id": 3}).to_string(),
    );
    project.write("rowgate.toml", "[containers]\n3 = 'm'");
    assert_eq!(
        checks(&project.json(&["run"], 1))[0]["samples"],
        json!([{"id": "***"}])
    );
}
