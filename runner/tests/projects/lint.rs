//! `rowgate lint`, and the refusal that goes with its rule.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_mentions, model_statuses};

/// Filters on `t`, with `MAX` for the table's greatest.
const FILTERS: [(&str, &str); 20] = [
    ("where t > MAX", "medium"),
    ("where MAX < t", "medium"),
    ("where id <> 0 and (s.t > MAX)", "medium"),
    ("where t > coalesce(MAX, -1)", "medium"),
    (
        "where t > (select coalesce(max(t), 0)::int from {{this}} as old)",
        "medium",
    ),
    ("where t > MAX or MAX is null", "medium"),
    ("-- not t >= MAX\nwhere t > MAX", "medium"),
    (
        "where t > (with mark as (select max(t) as latest from {{ this }}) select latest from mark)",
        "medium",
    ),
    ("where t >= MAX", "high"),
    ("where t >= MAX -- was t > MAX\n", "high"),
    ("where t <> MAX", "high"),
    ("where t < MAX", "high"),
    ("where t > MAX - 3", "high"),
    ("where t > (select max(t) - 3 from {{ this }})", "high"),
    ("where t > (select floor(max(t)) from {{ this }})", "high"),
    ("where t > (select min(t) from {{ this }})", "high"),
    ("where (t > MAX and id > 0) or id = 1", "high"),
    ("where not (t > MAX)", "high"),
    ("where t > (select max(t) from s)", "high"),
    ("", "high"),
];

fn code(filter: &str) -> String {
    let filter = filter.replace("MAX", "(select max(t) from {{ this }})");
    format!(
        "{{{{ config(materialized='incremental') }}}} select * from s {{% if is_incremental() %}} {filter} {{% endif %}}"
    )
}

fn severities(report: &Value) -> BTreeMap<&str, &str> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| {
            (
                finding["model"].as_str().unwrap(),
                finding["severity"].as_str().unwrap(),
            )
        })
        .collect()
}

fn node(name: &str, config: Value, code: Value, parents: &[&str]) -> (String, Value) {
    let parents: Vec<String> = parents
        .iter()
        .map(|parent| format!("model.p.{parent}"))
        .collect();
    let node = json!({"resource_type": "model", "name": name, "config": config, "raw_code": code,
        "original_file_path": format!("models/{name}.sql"), "depends_on": {"nodes": parents}});
    (format!("model.p.{name}"), node)
}

fn write_manifest(sandbox: &Sandbox, nodes: impl IntoIterator<Item = (String, Value)>) {
    sandbox.write(
        "manifest.json",
        json!({"nodes": Value::from_iter(nodes)}).to_string(),
    );
}

#[test]
fn only_a_strict_watermark_is_medium_in_a_project_and_in_a_manifest() {
    let sandbox = Sandbox::new();
    let mut nodes = Vec::new();
    for (number, (filter, _)) in FILTERS.iter().enumerate() {
        let name = format!("m{number}");
        sandbox.model(&name, &code(filter));
        nodes.push(node(
            &name,
            json!({"materialized": "incremental"}),
            code(filter).into(),
            &[],
        ));
    }
    write_manifest(&sandbox, nodes);
    for arguments in [&["lint"][..], &["lint", "--manifest", "manifest.json"]] {
        let report = sandbox.json(arguments, 1);
        for (number, (filter, severity)) in FILTERS.iter().enumerate() {
            assert_eq!(
                severities(&report)[format!("m{number}").as_str()],
                *severity,
                "{arguments:?}: {filter}"
            );
        }
    }
    assert!(!sandbox.path("warehouse.duckdb").exists());
}

#[test]
fn a_manifest_is_judged_by_key_and_strategy() {
    let sandbox = Sandbox::new();
    let with = |name: &str, key: Value, strategy: Value| {
        let config = json!({"materialized": "incremental", "unique_key": key, "incremental_strategy": strategy});
        node(name, config, Value::Null, &[])
    };
    write_manifest(
        &sandbox,
        [
            with("no_code", Value::Null, Value::Null),
            with("blank", "".into(), "merge".into()),
            with("empty", json!([]), "delete+insert".into()),
            with("keyed", json!(["a", "b"]), Value::Null),
            with("log", Value::Null, "append".into()),
            with("parts", Value::Null, "insert_overwrite".into()),
            with("windows", Value::Null, "microbatch".into()),
        ],
    );
    let report = sandbox.json(&["lint", "--manifest", "manifest.json"], 1);
    assert_eq!(
        severities(&report),
        [("blank", "high"), ("empty", "high"), ("no_code", "high")].into()
    );

    let typo = "{{ config(\n) }}\n-- @constriant: unique(id)\nselect 1";
    write_manifest(
        &sandbox,
        [
            node("a", json!({}), typo.into(), &["b"]),
            node("b", json!({}), Value::Null, &["a"]),
        ],
    );
    let text = sandbox.text(&["lint", "--manifest", "manifest.json"], 2);
    assert_mentions(&text, &["models/a.sql:3", "a → b → a"]);
    sandbox.write("manifest.json", "{}");
    assert_eq!(
        sandbox.json(&["lint", "--manifest", "manifest.json"], 2)["findings"],
        json!([])
    );
}

#[test]
fn run_refuses_a_high_model_and_names_both_fixes() {
    let sandbox = Sandbox::with_models(&[
        ("s", "SELECT 1 AS id, 1 AS t"),
        ("loose", &code("where t >= MAX")),
        ("strict", &code("where t > MAX")),
    ]);
    assert_mentions(
        &sandbox.text(&["run"], 2),
        &["unique_key=", "incremental_strategy='append'"],
    );
    let report = sandbox.json(&["run"], 2);
    assert_eq!(
        model_statuses(&report),
        [("loose", "error"), ("s", "passed"), ("strict", "passed")].into()
    );
    assert_eq!(sandbox.rows("FROM strict"), ["1|1"]);
}

#[test]
fn errors_and_findings_come_in_one_document() {
    let sandbox = Sandbox::with_models(&[("s", "-- @kind: append\nSELECT 1 AS id")]);
    assert_mentions(&sandbox.text(&["lint"], 0), &["1 model: nothing found"]);
    sandbox.model("a", "-- @constraint: uniqe(id)\nFROM b");
    sandbox.model("b", "FROM a");
    sandbox.model("c", &code(""));
    let report = sandbox.json(&["lint"], 2);
    assert_eq!(severities(&report), [("c", "high")].into());
    assert_mentions(
        &report["errors"].to_string(),
        &["did you mean `unique`", "a → b → a"],
    );
}

#[test]
fn a_missing_at_sign_is_found_with_a_space_before_the_arguments() {
    let sandbox = Sandbox::with_models(&[("a", "-- constraint: unique (id)\nSELECT 1 AS id")]);
    assert_mentions(&sandbox.text(&["lint"], 2), &["has no `@`"]);
}
