//! No output shows a value that is tagged `pii`.

use crate::support::{Sandbox, checks};

#[test]
fn personal_values_are_masked_in_every_check_and_error() {
    let model = "-- @constraint: unique(email)\n--   tags: critical, PII\n-- @constraint: uuid(email)\n-- @audit: max(email, <, a)\n\
                 -- @constraint: check(n, email::INT > 0)\nSELECT 'kim' || '@example.com' AS email FROM range(2)";
    let project = Sandbox::with_models(&[("a", model)]);
    for text in [
        project.text(&["run"], 2),
        project.json(&["run"], 2).to_string(),
    ] {
        assert!(text.contains("***") && !text.contains("kim@"), "{text}");
    }
}

#[test]
fn a_model_tagged_pii_masks_all_its_checks() {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @tags: pii\n-- @constraint: uuid(x)\nSELECT 'sec' || 'ret' AS x",
    )]);
    assert_eq!(
        checks(&project.json(&["run"], 1))[0]["samples"],
        serde_json::json!([{"x": "***"}])
    );
}

#[test]
fn a_private_model_is_masked_by_every_command_without_a_check_of_its_own() {
    for tag in [
        "-- @tags: pii",
        "{{ config(tags='x, pii') }}",
        "{{ config(tags=['PII x']) }}",
    ] {
        let project = Sandbox::with_models(&[(
            "a",
            &format!("{tag}\nSELECT 'sec' || 'ret' AS x FROM range(4)"),
        )]);
        project.write(
            "macros/m.sql",
            "CREATE MACRO constraint_quoted(t) AS TABLE SELECT x FROM query_table(t);",
        );
        project.text(&["run"], 0);
        let rules = [
            "-c",
            "unique(x)",
            "-c",
            "max(x, <, a)",
            "-c",
            "quoted()",
            "-c",
            "check(n, x::INT > 0)",
        ];
        let check = [&["check", "a"], &rules[..]].concat();
        for text in [
            project.text(&check, 2),
            project.text(&["profile", "a", "--suggest"], 0),
        ] {
            assert!(
                text.contains("***") && !text.contains("secret"),
                "{tag}: {text}"
            );
        }
        project.model("a", &format!("{tag}\nSELECT ('sec' || 'ret')::INT AS x"));
        assert!(!project.text(&["run"], 2).contains("secret"), "{tag}");
        project.model("a", &format!("{tag}\nSELECT {{{{ nope() }}}}"));
        assert!(!project.text(&check, 2).contains("secret"), "{tag}");
    }
}

#[test]
fn a_macro_that_is_given_a_private_column_shows_no_message() {
    let model = "-- @constraint: not_null(x)\n--   tags: pii\n-- @constraint: quoted(x)\n-- @constraint: quoted(y)\n\
                 SELECT 'sec' || 'ret' AS x, 'pub' || 'lic' AS y";
    let project = Sandbox::with_models(&[("a", model)]);
    project.write(
        "macros/m.sql",
        "CREATE MACRO constraint_quoted(t, c) AS TABLE FROM query('SELECT ' || c || ' FROM ' || t);",
    );
    let text = project.text(&["run"], 1);
    assert!(
        text.contains("public") && !text.contains("secret"),
        "{text}"
    );
}
