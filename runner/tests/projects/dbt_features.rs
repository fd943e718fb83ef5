//! Queries in templates, contracts and unit tests: what the gate does when they go wrong.
//! `make test-dbt` compares their tables with dbt's.

use super::{TABLES, dbt_project};
use crate::support::{Sandbox, assert_mentions};

#[test]
fn a_template_sees_the_tables_of_a_dry_run_in_any_project() {
    let asking = "{% set top = run_query('select max(n) from ' ~ ref('a')) %}
        -- @constraint: between(n, 3, 3)
        select {{ top[0][0] if execute else 0 }} as n";
    let sandbox = Sandbox::with_models(&[("a", "select 3 as n"), ("b", asking)]);
    sandbox.text(&["lint"], 0);
    sandbox.text(&["run", "--dry-run"], 0);
    assert!(!sandbox.path("warehouse.duckdb").exists());
    sandbox.text(&["run"], 0);
    assert_eq!(sandbox.rows("FROM b"), ["3"]);
}

#[test]
fn a_contract_refuses_wrong_types_and_broken_keys() {
    let contract = "models:
  - name: m
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: integer, constraints: [{type: primary_key}]}]";
    let sandbox = dbt_project(TABLES, &[("models/s.yml", contract)]);
    for (query, code) in [
        ("select 1 as id", 0),
        ("select 'x' as id", 1),
        ("select unnest([2, 2]) as id", 1),
    ] {
        sandbox.write("models/m.sql", query);
        sandbox.text(&["run"], code);
        assert_eq!(sandbox.rows("FROM m"), ["1"]);
    }
}

#[test]
fn a_failing_unit_test_stops_its_model() {
    let unit_test = "unit_tests:
  - name: doubles
    model: m
    given: [{input: ref('a'), rows: [{n: 4}]}]
    expect: {rows: [{n: 8}]}";
    let sandbox = dbt_project(
        TABLES,
        &[
            ("models/a.sql", "select 1 as n"),
            ("models/s.yml", unit_test),
        ],
    );
    for (factor, code) in [(2, 0), (3, 1)] {
        sandbox.write(
            "models/m.sql",
            format!("select n * {factor} as n from {{{{ ref('a') }}}}"),
        );
        sandbox.text(&["run"], code);
        assert_eq!(sandbox.rows("FROM m"), ["2"]);
    }
}

#[test]
fn a_refused_external_model_keeps_its_file_and_stores_its_failures() {
    let test = "models: [{name: m, columns: [{name: id, tests: [{unique: {config: {store_failures: true, alias: twice}}}]}]}]";
    let sandbox = dbt_project("", &[("models/s.yml", test)]);
    for (ids, code) in [("1", 0), ("2, 2", 1)] {
        let config = "{{ config(materialized='external', location='m.csv') }}";
        sandbox.write(
            "models/m.sql",
            format!("{config} select unnest([{ids}]) as id"),
        );
        sandbox.text(&["run"], code);
        assert_eq!(
            std::fs::read_to_string(sandbox.path("m.csv")).unwrap(),
            "id\n1\n"
        );
    }
    assert_eq!(sandbox.rows("FROM main_dbt_test__audit.twice"), ["2|2"]);
}

#[test]
fn warn_error_makes_a_warning_block() {
    let test = "models: [{name: m, columns: [{name: id, tests: [{not_null: {severity: warn}}]}]}]";
    let sandbox = dbt_project(
        TABLES,
        &[
            ("models/m.sql", "select null::int as id"),
            ("models/s.yml", test),
        ],
    );
    sandbox.text(&["run"], 0);
    let strict = sandbox
        .command(&["run"])
        .env("DBT_WARN_ERROR", "true")
        .output()
        .unwrap();
    assert_eq!(strict.status.code(), Some(1));
}

#[test]
fn a_python_model_is_refused_only_if_it_is_needed() {
    let files = [
        ("models/a.sql", "select 1 as n"),
        (
            "models/p.py",
            "def model(dbt, session):\n    return dbt.ref('a')\n",
        ),
        ("models/b.sql", "from {{ ref('p') }}"),
    ];
    let sandbox = dbt_project(TABLES, &files);
    sandbox.text(&["run", "a"], 0);
    for arguments in [&["run"][..], &["run", "b"]] {
        let errors = sandbox.json(arguments, 2)["errors"].clone();
        assert_eq!(errors.as_array().unwrap().len(), 1, "{errors}");
        assert_mentions(&errors.to_string(), &["Python"]);
    }
}

#[test]
fn a_change_of_type_stops_a_model_whose_schema_may_not_change() {
    let sandbox = dbt_project("", &[]);
    for (sql_type, code) in [("int", 0), ("bigint", 2)] {
        let config =
            "{{ config(materialized='incremental', unique_key='id', on_schema_change='fail') }}";
        sandbox.write(
            "models/m.sql",
            format!("{config} select 1::{sql_type} as id"),
        );
        sandbox.text(&["run"], code);
    }
}

#[test]
fn an_empty_table_is_incremental_unless_it_has_a_watermark() {
    let incremental = "{{ config(materialized='incremental', unique_key='id') }} select 1 as id";
    let starts_empty = "{% if not is_incremental() %} where false {% endif %}";
    let watermark =
        "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}";
    let sandbox = dbt_project(
        TABLES,
        &[
            ("models/later.sql", &format!("{incremental} {starts_empty}")),
            ("models/marked.sql", &format!("{incremental} where false")),
        ],
    );
    sandbox.text(&["run"], 0);
    sandbox.write("models/marked.sql", format!("{incremental} {watermark}"));
    sandbox.text(&["run"], 0);
    assert_eq!(sandbox.rows("FROM later, marked"), ["1|1"]);
}

#[test]
fn a_table_that_reads_itself_is_refused_only_if_it_is_needed() {
    let files = [
        ("models/a.sql", "select 1 as n"),
        ("models/again.sql", "select n + 1 as n from {{ this }}"),
        ("models/child.sql", "from {{ ref('again') }}"),
    ];
    let sandbox = dbt_project(TABLES, &files);
    sandbox.text(&["run", "--exclude", "again+"], 0);
    for arguments in [&["lint"][..], &["run"], &["run", "--exclude", "again"]] {
        assert_mentions(&sandbox.text(arguments, 2), &["again reads its own table"]);
    }
    sandbox.execute("CREATE TABLE again AS SELECT 7 AS n");
    sandbox.text(&["run", "--exclude", "again"], 0);
    assert_eq!(sandbox.rows("FROM child"), ["7"]);
}
