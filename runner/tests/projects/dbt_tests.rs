//! dbt's tests as gates, with dbt's meaning.

use super::dbt_project;
use crate::support::{assert_mentions, check_statuses, model_statuses};

const ROWS: &str = "from (values (1, 'Y', null, 1, 2, 'a'), (2, 'N', null, 2, 4, 'a'), (3, 'no', 7, 4, 4, ' '), (3, null, 7, 9, null, 'b'))
    v(id, flag, spare, low, high, part)";

/// A test of the model `t`, and its status.
const CASES: [(&str, &str); 50] = [
    ("unique: {column_name: flag}", "passed"),
    ("unique: {column_name: id}", "failed"),
    ("unique: {column_name: spare, where: id < 3}", "passed"),
    (
        "unique: {column_name: id, config: {where: 'id = 1 or id = 2 -- early'}}",
        "passed",
    ),
    ("unique: {column_name: id + low}", "passed"),
    (
        "unique: {column_name: id, config: {severity: WARN}}",
        "warned",
    ),
    ("not_null: {arguments: {column_name: flag}}", "failed"),
    (
        "not_null: {column_name: spare, config: {severity: warn, warn_if: '> 2'}}",
        "passed",
    ),
    (
        "not_null: {column_name: spare, config: {error_if: '>= 2', warn_if: '>= 2'}}",
        "failed",
    ),
    (
        "not_null: {column_name: id, config: {error_if: '= 0', warn_if: '= 0'}}",
        "failed",
    ),
    (
        "not_null: {column_name: spare, config: {fail_calc: sum(spare)}}",
        "failed",
    ),
    (
        "not_null: {column_name: id, config: {fail_calc: sum(id)}}",
        "passed",
    ),
    (
        "accepted_values: {column_name: flag, values: [Y, N, 'no']}",
        "passed",
    ),
    (
        "accepted_values: {column_name: flag, values: [Y, N, no]}",
        "failed",
    ),
    (
        "accepted_values: {column_name: part, values: ['a,b', ' ']}",
        "failed",
    ),
    (
        "accepted_values: {column_name: id, values: [1, 2, 3]}",
        "passed",
    ),
    (
        "accepted_values: {column_name: id, values: [1, 1 + 1], quote: false}",
        "failed",
    ),
    (
        "relationships: {column_name: id, to: ref('t'), field: low}",
        "failed",
    ),
    (
        "relationships: {column_name: high, to: ref('t'), field: low}",
        "passed",
    ),
    (
        "relationships: {column_name: id, to: ref('json'), field: id}",
        "passed",
    ),
    (
        "relationships: {column_name: low, to: ref('json'), field: id}",
        "failed",
    ),
    (
        "dbt_utils.unique_combination_of_columns: {combination_of_columns: [id, low]}",
        "passed",
    ),
    (
        "dbt_utils.unique_combination_of_columns: {combination_of_columns: [spare, part]}",
        "failed",
    ),
    (
        "dbt_utils.expression_is_true: {expression: low <= high}",
        "passed",
    ),
    (
        "dbt_utils.expression_is_true: {column_name: low, expression: '< high'}",
        "failed",
    ),
    (
        "dbt_utils.accepted_range: {column_name: id, min_value: 0, max_value: low}",
        "passed",
    ),
    (
        "dbt_utils.accepted_range: {column_name: id, max_value: 3, inclusive: false}",
        "failed",
    ),
    (
        "dbt_utils.not_accepted_values: {column_name: flag, values: [N]}",
        "failed",
    ),
    ("dbt_utils.not_empty_string: {column_name: flag}", "passed"),
    ("dbt_utils.not_empty_string: {column_name: part}", "failed"),
    ("dbt_utils.at_least_one: {column_name: spare}", "passed"),
    (
        "dbt_utils.at_least_one: {column_name: spare, group_by_columns: [part]}",
        "failed",
    ),
    ("dbt_utils.not_constant: {column_name: spare}", "failed"),
    (
        "dbt_utils.not_constant: {column_name: spare, where: id < 3}",
        "passed",
    ),
    (
        "dbt_utils.not_null_proportion: {column_name: flag, at_least: 0.75}",
        "passed",
    ),
    (
        "dbt_utils.not_null_proportion: {column_name: flag, at_least: 0.76}",
        "failed",
    ),
    ("dbt_utils.sequential_values: {column_name: id}", "failed"),
    (
        "dbt_utils.sequential_values: {column_name: id, group_by_columns: [part]}",
        "passed",
    ),
    (
        "dbt_utils.mutually_exclusive_ranges: {lower_bound_column: low, upper_bound_column: high, where: id < 3}",
        "passed",
    ),
    (
        "dbt_utils.mutually_exclusive_ranges: {lower_bound_column: low, upper_bound_column: high}",
        "failed",
    ),
    (
        "dbt_utils.recency: {field: current_date - id, datepart: day, interval: 2}",
        "passed",
    ),
    (
        "dbt_utils.recency: {field: current_date - id, datepart: hour, interval: 2}",
        "failed",
    ),
    (
        "dbt_utils.equal_rowcount: {compare_model: ref('json')}",
        "passed",
    ),
    (
        "dbt_utils.equal_rowcount: {compare_model: ref('json'), group_by_columns: [id]}",
        "failed",
    ),
    (
        "dbt_utils.fewer_rows_than: {compare_model: ref('json')}",
        "failed",
    ),
    ("dbt_utils.equality: {compare_model: ref('t')}", "passed"),
    (
        "dbt_utils.equality: {compare_model: ref('json'), compare_columns: [id]}",
        "failed",
    ),
    (
        "dbt_utils.equality: {compare_model: ref('json'), compare_columns: [id], error_if: '> 1', warn_if: '> 1'}",
        "failed",
    ),
    (
        "dbt_utils.cardinality_equality: {column_name: id, to: ref('json'), field: id}",
        "failed",
    ),
    (
        "dbt_utils.relationships_where: {column_name: id, to: ref('json'), field: id, to_condition: id < 3}",
        "failed",
    ),
];

/// A `fail_calc` of its own sends each test through its query instead of the catalogue.
#[test]
fn each_test_has_dbts_verdict_as_a_constraint_and_as_a_query() {
    let tests: String = CASES
        .iter()
        .map(|(test, _)| format!("      - {test}\n"))
        .collect();
    let yaml = format!("models:\n  - name: t\n    data_tests:\n{tests}");
    for settings in ["", "data_tests: {+fail_calc: count(*)}"] {
        let files = [
            ("models/t.sql", ROWS),
            ("models/json.sql", "from range(4) r(id)"),
            ("models/s.yml", &yaml),
        ];
        let report = dbt_project(settings, &files)
            .rowgate(&["run", "--format", "json"])
            .text;
        let report = serde_json::from_str(&report).unwrap();
        let found: Vec<_> = CASES
            .iter()
            .map(|(test, _)| *test)
            .zip(check_statuses(&report))
            .collect();
        let wrong: Vec<_> = found.iter().filter(|case| !CASES.contains(case)).collect();
        assert!(
            wrong.is_empty() && found.len() == CASES.len(),
            "{settings}: {wrong:?} {}",
            report["errors"]
        );
    }
}

#[test]
fn a_failed_test_leaves_the_old_rows() {
    for materialized in ["table", "view", "incremental"] {
        let model = |n: u8| {
            format!(
                "{{{{ config(materialized='{materialized}', unique_key='n') }}}} select {n} as n"
            )
        };
        let sandbox = dbt_project(
            "",
            &[
                ("models/a.sql", &model(1)),
                ("models/b.sql", "from {{ ref('a') }}"),
                (
                    "tests/small.sql",
                    "select 'hush' || n from {{ ref('a') }} where n > 1;",
                ),
            ],
        );
        sandbox.text(&["run"], 0);
        sandbox.write("models/a.sql", model(2));
        let report = sandbox.json(&["run"], 1);
        assert_eq!(
            model_statuses(&report),
            [("a", "failed"), ("b", "skipped")].into()
        );
        assert!(!report.to_string().contains("hush"));
        assert_eq!(sandbox.rows("FROM a"), ["1"]);
        sandbox.text(&["run", "--failures", "out"], 1);
        assert_mentions(
            &sandbox.rows(&format!(
                "FROM '{}'",
                sandbox.path("out/*.parquet").display()
            ))[0],
            &["hush2"],
        );
    }
}

#[test]
fn an_incremental_models_tests_see_its_old_rows() {
    let model = |n: u8| {
        format!("{{{{ config(materialized='incremental', unique_key='n') }}}} select {n} as n")
    };
    let sandbox = dbt_project("", &[("models/a.sql", &model(1))]);
    sandbox.text(&["run"], 0);
    sandbox.write("models/a.sql", model(2));
    sandbox.write(
        "models/s.yml",
        "models: [{name: a, columns: [{name: n, tests: [{accepted_values: {values: [2]}}]}]}]",
    );
    sandbox.text(&["run"], 1);
    assert_eq!(sandbox.rows("FROM a"), ["1"]);
}

#[test]
fn models_that_refer_to_each_other_are_no_cycle() {
    let refers = |name: &str, to: &str| {
        format!(
            "{{name: {name}, columns: [{{name: n, tests: [{{relationships: {{to: ref('{to}'), field: n}}}}]}}]}}"
        )
    };
    let yaml = format!("models: [{}, {}]", refers("a", "b"), refers("b", "a"));
    let sandbox = dbt_project(
        "",
        &[
            ("models/a.sql", "select 1 as n"),
            ("models/b.sql", "select 1 as n"),
            ("models/s.yml", &yaml),
        ],
    );
    assert_eq!(
        check_statuses(&sandbox.json(&["run"], 0)),
        ["passed", "passed"]
    );
    sandbox.write("models/b.sql", "select unnest([1, 2]) as n");
    sandbox.text(&["run"], 1);
}

#[test]
fn a_test_of_a_source_stops_what_reads_it_and_one_of_nothing_still_runs() {
    let sandbox = dbt_project(
        "",
        &[
            (
                "models/a.sql",
                "{{ config(materialized='ephemeral') }} from {{ source('raw', 't') }}",
            ),
            ("models/b.sql", "from {{ ref('a') }}"),
            ("models/off.sql", "{{ config(enabled=false) }} select 1"),
            (
                "models/s.yml",
                "sources: [{name: raw, tables: [{name: t}, {name: never_loaded}]}]",
            ),
            (
                "tests/of_source.sql",
                "from {{ source('raw', 't') }} where n < 0",
            ),
            (
                "tests/of_nothing.sql",
                "{{ config(severity='warn') }} select 1",
            ),
            ("tests/of_disabled.sql", "from {{ ref('off') }}"),
        ],
    );
    sandbox.execute("CREATE SCHEMA raw; CREATE TABLE raw.t AS SELECT -1 AS n");
    let report = sandbox.json(&["run"], 1);
    assert_eq!(
        model_statuses(&report),
        [
            ("b", "skipped"),
            ("source:raw.t", "failed"),
            ("test:of_nothing", "passed")
        ]
        .into()
    );
    assert!(check_statuses(&report).contains(&"warned"));
}

const TWO_ROWS: (&str, &str) = (
    "models/t.sql",
    "from (values (1, 'ann', null), (2, 'ANN', null)) v(id, name, spare)",
);

#[test]
fn the_projects_file_reaches_a_test_by_its_name() {
    let settings = "data_tests: {+severity: warn, p: {own: &on {+severity: error}, accepted_values_t_name__1__a_b: *on,
        dbt_utils_source_at_least_one_raw_u_spare: *on}}";
    for (yaml, code) in [
        (
            "models: [{name: t, columns: [{name: spare, tests: [not_null]}]}]",
            0,
        ),
        (
            "models: [{name: t, columns: [{name: spare, tests: [{not_null: {name: own}}]}]}]",
            1,
        ),
        (
            "models: [{name: t, tests: [{accepted_values: {values: [1, a.b], column_name: name}}]}]",
            1,
        ),
        (
            "sources: [{name: raw, tables: [{name: u, columns: [{name: spare, tests: [dbt_utils.at_least_one]}]}]}]",
            1,
        ),
    ] {
        let sandbox = dbt_project(settings, &[TWO_ROWS, ("models/s.yml", yaml)]);
        sandbox.execute("CREATE SCHEMA raw; CREATE TABLE raw.u AS SELECT NULL AS spare");
        sandbox.text(&["run"], code);
    }
}

#[test]
fn arguments_override_the_column_and_a_macro_may_set_a_filter() {
    let yaml = "models: [{name: t, tests: [early],
        columns: [{name: name, tests: [{not_null: {column_name: spare}}, {unique: {arguments: {column_name: lower(name)}}}]}]}]";
    let early = "{% test early(model) %}{{ config(where='id < 1') }} from {{ model }}{% endtest %}";
    let sandbox = dbt_project(
        "",
        &[
            TWO_ROWS,
            ("analyses/s.yml", yaml),
            ("tests/generic/early.sql", early),
        ],
    );
    assert_eq!(
        check_statuses(&sandbox.json(&["run"], 1)),
        ["passed", "passed", "failed"]
    );
}

#[test]
fn a_private_tag_masks_every_test_that_it_covers() {
    let test = "tests: [{accepted_values: {column_name: name, values: [bo]}}]";
    for yaml in [
        format!("models: [{{name: t, {test}, columns: [{{name: Name, tags: [pii]}}]}}]"),
        format!("models: [{{name: t, {test}, config: {{tags: pii}}}}]"),
        format!("sources: [{{name: raw, tags: [pii], tables: [{{name: u, {test}}}]}}]"),
    ] {
        let sandbox = dbt_project("", &[TWO_ROWS, ("models/s.yml", &yaml)]);
        sandbox.execute("CREATE SCHEMA raw; CREATE TABLE raw.u AS SELECT 'ann' AS name");
        let text = sandbox.text(&["run"], 1);
        assert!(
            text.contains("***") && !text.contains("'ann'"),
            "{yaml}: {text}"
        );
    }
}

#[test]
fn a_private_column_without_a_test_is_masked_and_no_other() {
    let columns = "columns: [{name: Name, tags: [pii]}]";
    let yaml = format!(
        "models: [{{name: t, {columns}}}]\nsources: [{{name: raw, tables: [{{name: u, {columns}}}]}}]"
    );
    let model =
        "-- @warning: uuid(name)\nSELECT 'sec' || 'ret' AS name, 'public' AS city FROM range(4)";
    let sandbox = dbt_project("", &[("models/t.sql", model), ("models/s.yml", &yaml)]);
    let text = sandbox.text(&["run"], 0);
    assert!(text.contains("***") && !text.contains("secret"), "{text}");
    sandbox.execute("CREATE SCHEMA raw; CREATE TABLE raw.u AS FROM t");
    for table in ["t", "raw.u"] {
        let checked = sandbox.text(&["check", table, "-c", "composite_unique(name, city)"], 1);
        for text in [checked, sandbox.text(&["profile", table, "--suggest"], 0)] {
            assert!(
                text.contains("public") && !text.contains("secret"),
                "{text}"
            );
        }
    }
}

#[test]
fn a_test_whose_model_is_neither_selected_nor_built_is_named() {
    let test = "{relationships: {to: ref('parent'), field: n}}";
    let yaml = format!("models: [{{name: child, columns: [{{name: n, tests: [{test}]}}]}}]");
    let of_both = "from {{ ref('parent') }} except from {{ ref('child') }}";
    let files = [
        ("models/other.sql", "select 1 as n"),
        ("models/parent.sql", "select 1 as n"),
        ("models/child.sql", "from {{ ref('parent') }}"),
        ("models/s.yml", &yaml),
        ("tests/of_both.sql", of_both),
    ];
    let sandbox = dbt_project("", &files);
    let notices = |arguments: &[&str], code| {
        let notice = "was not run, because child is neither selected nor built";
        sandbox.text(arguments, code).matches(notice).count()
    };
    assert_eq!(notices(&["run", "other"], 0), 0);
    assert_eq!(notices(&["run", "other", "of_both"], 0), 1);
    assert_eq!(notices(&["run", "parent"], 0), 2);
    assert_eq!(notices(&["run", "parent", "--strict"], 2), 2);
    assert_eq!(notices(&["run", "parent", "--exclude", "child"], 0), 0);
    assert_eq!(notices(&["run"], 0), 0);
    assert_eq!(notices(&["run", "parent"], 0), 0);
}
