//! Directives as people type them.

use crate::support::{Sandbox, assert_mentions, check_statuses, checks};

const QUERY: &str = "SELECT NULL::INT AS id";

#[test]
fn every_spelling_of_a_directive_is_read() {
    let project = Sandbox::new();
    let texts = [
        format!("\u{feff}--@Constraint:  NOT_NULL( Id ) \r\n{QUERY}\r\n"),
        format!("-- @constraint: not_null(id)\r{QUERY}"),
        format!("{QUERY} ---\t@ CONSTRAINT : not_null (id); -- why not"),
        format!("{QUERY};\n-- @constraint:\u{a0}not_null(\"ID\")"),
    ];
    texts
        .iter()
        .enumerate()
        .for_each(|(n, text)| project.model(&format!("m{n}"), text));
    let utf16 = texts[0]
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    project.write("models/wide.SQL", utf16);
    assert_eq!(check_statuses(&project.json(&["run"], 1)), ["failed"; 5]);
}

#[test]
fn what_is_no_directive_is_left_alone() {
    let model = "-- @author: data team\n-- @see unique(id) in the wiki\n-- -- @constraint: not_null(id)\n-- mail a@constraint.example\n\
                 -- warning: slow\n/*\n-- @constraint: not_null(id)\n*/\n\
                 SELECT NULL::INT AS id, '\n-- @constraint: not_null(id)\n' AS a, $$ -- @constraint: not_null(id) $$ AS b";
    assert!(checks(&Sandbox::with_models(&[("a", model)]).json(&["run"], 0)).is_empty());
}

#[test]
fn prose_below_a_check_is_left_alone() {
    for prose in [
        "not_null(id) is left to the loader",
        "sum(id)",
        "Unique (as agreed) since May",
        "-- not_null(id)",
    ] {
        let project = Sandbox::with_models(&[(
            "a",
            &format!("-- @constraint: unique(id)\n-- {prose}\n{QUERY}"),
        )]);
        assert_eq!(
            check_statuses(&project.json(&["run"], 0)),
            ["passed"],
            "{prose}"
        );
    }
}

#[test]
fn every_near_miss_is_an_error_and_all_are_reported_at_once() {
    let misses = [
        "-- @constriant: not_null(id)",
        "-- @constraints: not_null(id)",
        "-- @constraint not_null(id)",
        "-- @constraint_not_null(id)",
        "-- @constraint:",
        "-- constraint: not_null(id)",
        "-- @check: not_null(id)",
        "-- @not_null(id)",
        "-- @warn: not_null(id)",
        "-- @audti: row_count(>, 0)",
        "-- see @constraint: not_null(id)",
        "/* @constraint: not_null(id) */",
        "-- @constraint: unique(id) -- @constraint: not_null(id)",
        "-- @constraint: unique(id)\n--   not_null(id)",
        "-- @constraint: unique(id)\n-- not_null(id)",
        "-- @audit: unique(id)\n--\n--NOT_NULL (id) where id > 0; -- why not",
        "-- @constraint: unique(id)\n--   description: One each\n--   not_null(id)",
        "-- @constraint: unique(id)\n--   where id > 0",
        "-- @constraint: unique(id)\n--   tag: pii",
        "-- @knid: append",
        "-- @kind: apend",
        "-- @materialized: incremental",
        "-- @unique_key: id",
        "-- @kind: merge",
    ];
    let project = Sandbox::new();
    misses
        .iter()
        .enumerate()
        .for_each(|(n, miss)| project.model(&format!("m{n}"), &format!("{miss}\n{QUERY}")));
    let report = project.json(&["run"], 2);
    for (n, miss) in misses.iter().enumerate() {
        let errors = report["errors"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|error| error["file"] == format!("models/m{n}.sql"));
        let lines: Vec<_> = errors
            .map(|error| (error["line"].as_u64(), error["help"].is_string()))
            .collect();
        assert_eq!(lines, [(Some(miss.lines().count() as u64), true)], "{miss}");
    }
}

#[test]
fn descriptive_lines_reach_the_report() {
    let model = "-- @constraint: not_null(id)\n--   description: One for each order,\n--     and never reused\n--   Tags: a, b\n\
                 --   owner: growth\n--   assignee: on-call\n--   meta: ticket=DATA-1, team=x\n\n--   owner: nobody\n";
    let project = Sandbox::with_models(&[("a", &format!("{model}{QUERY}"))]);
    let report = project.json(&["run"], 1);
    let check = checks(&report)[0];
    assert_eq!(check["description"], "One for each order, and never reused");
    assert_eq!(
        (&check["tags"], &check["owner"]),
        (&serde_json::json!(["a", "b"]), &"growth".into())
    );
    assert_eq!(
        check["meta"],
        serde_json::json!({"ticket": "DATA-1", "team": "x"})
    );
    assert_mentions(
        &project.text(&["run"], 1),
        &["owner: growth", "assignee: on-call", "ticket=DATA-1"],
    );
}

#[test]
fn a_file_in_another_encoding_is_named() {
    let project = Sandbox::new();
    project.write("models/a.sql", b"SELECT 1 AS id,\n  'caf\xe9' AS name");
    assert_mentions(&project.text(&["run"], 2), &["models/a.sql:2", "not UTF-8"]);
}

#[test]
fn an_engine_s_error_gets_the_user_s_place_and_cause() {
    let project = Sandbox::with_models(&[
        (
            "a",
            "WITH c AS (SELECT 1 AS id)\nFROM c\nJOIN 'data/typo.csv' USING (id)",
        ),
        (
            "b",
            "-- @constraint: not_null(id) where sum(id) > 1\nSELECT 1 AS id",
        ),
    ]);
    assert_mentions(
        &project.text(&["run"], 2),
        &["models/a.sql:3", "cannot hold an aggregate"],
    );
}

#[test]
fn a_setting_that_the_kind_ignores_is_an_error_unless_dbt_hands_it_down() {
    for directives in [
        "@on_schema_change: fail",
        "@kind: view\n-- @on_schema_change: fail",
        "@kind: append\n-- @lookback: 3",
    ] {
        let project = Sandbox::with_models(&[("a", &format!("-- {directives}\n{QUERY}"))]);
        let place = format!("models/a.sql:{}", directives.lines().count());
        assert_mentions(
            &project.text(&["run"], 2),
            &["does nothing for a model of kind", &place],
        );
    }
    let incremental = "{{ config(materialized='incremental', unique_key='id') }} SELECT 1 AS id";
    let project = Sandbox::with_models(&[("a", QUERY), ("b", incremental)]);
    project.write(
        "dbt_project.yml",
        "name: shop\nmodels:\n  +on_schema_change: fail\n  +lookback: 3\n",
    );
    project.text(&["run", "--db", "shop.duckdb"], 0);
}

#[test]
fn a_var_that_nearly_names_one_of_the_project_s_is_an_error_in_every_command() {
    let model = "SELECT {{ var('first_order', 0) }} AS id {% if false %} {{ var('first_orders') }} {% endif %}";
    let project = Sandbox::with_models(&[("a", model)]);
    project.write("rowgate.toml", "[vars]\nregion = 'eu'");
    project.write(
        "macros/m.sql",
        "{% macro m() %}{{ var(\"cutoff\", 1) }}{% endmacro %}",
    );
    project.text(
        &[
            "run",
            "--var",
            "first_orders=1",
            "--var",
            "region=us",
            "--var",
            "unrelated=1",
        ],
        0,
    );
    let commands: [&[&str]; 7] = [
        &["run"],
        &["lint"],
        &["check"],
        &["check", "a", "-c", "unique(id)"],
        &["profile", "a"],
        &["explain", "a"],
        &["report"],
    ];
    for command in commands {
        let text = project.text(&[command, &["--var", "frist_order=2"]].concat(), 2);
        assert_mentions(&text, &["`frist_order`", "did you mean `first_order`?"]);
    }
    for (given, meant) in [("REGION=us", "`region`"), ("cut-off=2", "`cutoff`")] {
        assert_mentions(&project.text(&["run", "--var", given], 2), &[meant]);
    }
}

#[test]
fn a_dbt_project_s_vars_are_those_in_its_yaml_too() {
    let project = Sandbox::with_models(&[("a", QUERY)]);
    project.write(
        "dbt_project.yml",
        "name: shop\nvars:\n  shop:\n    start_date: 2026-01-01\n",
    );
    project.write(
        "models/a.yml",
        "models:\n  - name: a\n    config:\n      alias: \"{{ var('table_name', 'a') }}\"\n",
    );
    for (given, meant) in [
        ("startdate=1", "`start_date`"),
        ("table_nam=b", "`table_name`"),
    ] {
        assert_mentions(&project.text(&["lint", "--var", given], 2), &[meant]);
    }
    project.text(
        &["lint", "--var", "start_date=1", "--var", "table_name=b"],
        0,
    );
}
