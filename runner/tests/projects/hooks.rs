//! Hooks, and other statements that write without passing the gate.

use super::{TABLES, dbt_project};
use crate::support::{Sandbox, assert_mentions, model_statuses};

const NOT_NULL: &str = "models: [{name: m, columns: [{name: id, tests: [not_null]}]}]";
const SPOIL: &str = "update m set id = null";

#[test]
fn a_refused_model_takes_its_hooks_with_it() {
    let model = |hook: &str| {
        format!(
            r#"{{{{ config(pre_hook="insert into log values (1); commit", post_hook="{hook}") }}}} select 1 as id"#
        )
    };
    let settings = format!("{TABLES}on-run-start: create table if not exists log (n int)");
    let sandbox = dbt_project(
        &settings,
        &[
            ("models/m.sql", &model("select 1")),
            ("models/s.yml", NOT_NULL),
        ],
    );
    sandbox.text(&["run"], 0);
    sandbox.text(&["run", "--dry-run"], 0);
    sandbox.write("models/m.sql", model("update {{ this }} set id = null"));
    sandbox.text(&["run"], 1);
    sandbox.text(&["run", "--atomic"], 1);
    assert_eq!(sandbox.rows("FROM log, m"), ["1|1"]);
}

#[test]
fn rows_that_a_hook_spoils_after_the_commit_stop_the_children() {
    let model = r#"{{ config(post_hook=after_commit("update m set id = null")) }} select 1 as id"#;
    let files = [
        ("models/m.sql", model),
        ("models/s.yml", NOT_NULL),
        ("models/child.sql", "from {{ ref('m') }}"),
    ];
    let report = dbt_project(TABLES, &files).json(&["run"], 2);
    assert_eq!(model_statuses(&report)["child"], "skipped");
    assert_mentions(&report["errors"].to_string(), &["m is published"]);
}

/// The table `m`, whose id must not be NULL, and a child of it with this configuration.
fn with_child(settings: &str, config: &str) -> Sandbox {
    let child = format!("{config} select 1 as n from {{{{ ref('m') }}}}");
    let files = [
        ("models/m.sql", "select 1 as id"),
        ("models/s.yml", NOT_NULL),
        ("models/child.sql", &child),
    ];
    dbt_project(&format!("{TABLES}{settings}"), &files)
}

#[test]
fn any_statement_that_spoils_another_model_fails_the_run() {
    for (settings, config) in [
        (
            String::new(),
            format!("{{{{ config(pre_hook='{SPOIL}') }}}}"),
        ),
        (
            String::new(),
            format!("{{{{ config(post_hook=after_commit('{SPOIL}')) }}}}"),
        ),
        (String::new(), format!("{{% do run_query('{SPOIL}') %}}")),
        (format!("on-run-end: {SPOIL}"), String::new()),
    ] {
        let sandbox = with_child(&settings, &config);
        for arguments in [&["run", "--dry-run"][..], &["run"], &["run", "child"]] {
            let text = sandbox.text(arguments, 2);
            assert_mentions(&text, &["wrote to m, and m now fails not_null(id)"]);
        }
        sandbox.text(&["check"], 1);
        sandbox.text(&["run", "--waive", "not_null"], 0);
    }
}

#[test]
fn an_atomic_run_undoes_a_hook_that_spoils_another_model() {
    let at_the_end = with_child(&format!("on-run-end: {SPOIL}"), "");
    at_the_end.text(&["run", "--atomic"], 2);
    at_the_end.text(&["check"], 0);

    let in_a_model = with_child("", &format!("{{{{ config(post_hook='{SPOIL}') }}}}"));
    in_a_model.text(&["run", "m"], 0);
    let report = in_a_model.json(&["run", "--atomic"], 2);
    assert_eq!(model_statuses(&report)["child"], "skipped");
    assert_eq!(in_a_model.rows("FROM m"), ["1"]);
}

#[test]
fn a_write_that_breaks_nothing_or_is_rebuilt_over_passes() {
    let sandbox = with_child("", "{{ config(post_hook='update m set id = 2') }}");
    sandbox.text(&["run"], 0);
    sandbox.write(
        "models/a.sql",
        format!("{{{{ config(post_hook='{SPOIL}') }}}} select 1"),
    );
    sandbox.text(&["run"], 0);
    sandbox.text(&["check"], 0);
}

#[test]
fn a_write_is_followed_through_views_and_references() {
    let sandbox = Sandbox::with_models(&[
        ("parent", "select 1 as id"),
        (
            "child",
            "-- @constraint: references(id, parent, id)\nselect 1 as id",
        ),
        (
            "seen",
            "-- @kind: view\n-- @constraint: unique(id)\nfrom by_hand",
        ),
    ]);
    sandbox.execute("CREATE TABLE raw AS SELECT 1 AS id; CREATE VIEW by_hand AS FROM raw");
    for (hook, broken) in [
        ("delete from parent", "child now fails references"),
        (
            "prepare p as delete from parent; execute p",
            "child now fails references",
        ),
        ("drop table child", "child can no longer be checked"),
        ("insert into raw from raw", "seen now fails unique(id)"),
    ] {
        sandbox.model(
            "z",
            &format!("{{{{ config(post_hook='{hook}') }}}} select 1"),
        );
        sandbox.text(&["run", "--exclude", "z"], 0);
        assert_mentions(&sandbox.text(&["run", "z"], 2), &[broken]);
    }
}

#[test]
fn a_hook_cannot_spoil_old_rows_or_the_merge_key_unseen() {
    let merge = "materialized='incremental', unique_key='id'";
    let doubling = "post_hook='insert into m from m'";
    let model = format!("{{{{ config({merge}, {doubling}) }}}} select 1 as id");
    let text = Sandbox::with_models(&[("m", &model)]).text(&["run"], 2);
    assert_mentions(&text, &["m now fails primary_key(id)"]);

    let sandbox = Sandbox::with_models(&[(
        "m",
        "-- @kind: append\n-- @constraint: not_null(id)\nselect 1 as id",
    )]);
    sandbox.text(&["run"], 0);
    sandbox.model(
        "a",
        &format!("{{{{ config(post_hook='{SPOIL}') }}}} select 1"),
    );
    assert_mentions(&sandbox.text(&["run"], 2), &["m now fails not_null(id)"]);
}

#[test]
fn a_private_value_that_a_hook_wrote_is_not_shown() {
    let sandbox = Sandbox::with_models(&[
        (
            "m",
            "-- @tags: pii\n-- @constraint: max(id, <, 5)\nselect 1 as id",
        ),
        (
            "z",
            "{{ config(post_hook='update m set id = 4242 * 2') }} select 1",
        ),
    ]);
    let text = sandbox.text(&["run"], 2);
    assert!(
        text.contains("m now fails") && !text.contains("8484"),
        "{text}"
    );
}
