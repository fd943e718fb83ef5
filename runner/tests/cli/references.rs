//! Foreign keys, judged from the parent's end. `shops` is built from `raw_shops`, and `sales` from
//! `raw_sales`.

use serde_json::json;

use crate::support::{Sandbox, assert_mentions, checks, model_statuses};

const APPENDED: &str = "-- @kind: append\n-- @constraint: references(shop, shops, id)";

/// Shops 1 to 3, and a sale in each of the first two. The next batch of sales is empty.
fn published(shops: &str, sales: &str) -> Sandbox {
    let (shops, sales) = (
        format!("{shops}\nFROM raw_shops"),
        format!("{sales}\nFROM raw_sales"),
    );
    let project = Sandbox::with_models(&[("shops", &shops), ("sales", &sales)]);
    project.execute(
        "CREATE TABLE raw_shops AS SELECT id, 'north' AS region FROM (VALUES (1), (2), (3)) v(id);
         CREATE TABLE raw_sales AS SELECT sale, shop, 'north' AS region FROM (VALUES (10, 1), (20, 2)) v(sale, shop)",
    );
    project.text(&["run"], 0);
    project.execute("DELETE FROM raw_sales");
    project
}

fn close(project: &Sandbox, shop: u8) {
    project.execute(&format!("DELETE FROM raw_shops WHERE id = {shop}"));
}

fn shops(project: &Sandbox) -> String {
    project.rows("SELECT id FROM shops ORDER BY id").concat()
}

#[test]
fn a_parent_may_lose_only_the_rows_that_no_child_needs() {
    let project = published("", APPENDED);
    close(&project, 3);
    assert_eq!(
        checks(&project.json(&["run"], 0)).len(),
        1,
        "a reference that holds is listed once, under its child"
    );
    close(&project, 2);
    for arguments in [
        &["run"][..],
        &["run", "--dry-run"],
        &["run", "--atomic"],
        &["run", "shops"],
    ] {
        let report = project.json(arguments, 1);
        let check = &report["models"][0]["checks"][0];
        assert_eq!(report["models"][0]["status"], "failed", "{arguments:?}");
        assert_eq!(
            (&check["child"], &check["samples"]),
            (&json!("sales"), &json!([{"shop": 2}]))
        );
    }
    insta::assert_snapshot!(project.text(&["run"], 1));
    project.text(&["run", "shops", "--dry-run", "--failures", "out"], 1);
    let orphans = format!(
        "SELECT sale FROM '{}'",
        project
            .path("out/sales@shops.1.references.parquet")
            .display()
    );
    assert_eq!(project.rows(&orphans), ["20"]);
    assert_eq!(shops(&project), "12");
    project.execute("INSERT INTO raw_shops VALUES (2, 'north')");
    project.text(&["run", "shops", "--failures", "out"], 0);
    assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), 0);
}

#[test]
fn the_rule_means_the_same_from_the_parents_end() {
    for (check, code) in [
        (
            "@constraint: references(shop, shops, id) where sale < 20",
            0,
        ),
        ("@constraint: references(shop, shops, id) coverage 50%", 0),
        ("@constraint: references(shop, shops, id) coverage 60%", 1),
        (
            "@constraint: references('region, shop', shops, 'region, id')",
            1,
        ),
        ("@audit: references(shop, shops, id)", 1),
        ("@warning: references(shop, shops, id)", 0),
    ] {
        let project = published("", &format!("-- @kind: append\n-- {check}"));
        close(&project, 2);
        project.text(&["run", "shops"], code);
        project.text(&["check"], 0);
    }
}

#[test]
fn an_incremental_parent_is_judged_by_the_rows_that_its_batch_replaces() {
    let by_id = published("-- @kind: merge\n-- @unique_key: id", APPENDED);
    close(&by_id, 2);
    by_id.text(&["run"], 0);
    assert_mentions(
        &by_id.text(&["run", "shops", "--full-refresh"], 1),
        &["would orphan rows of sales"],
    );

    let by_region = published(
        "-- @kind: insert_overwrite\n-- @partition_by: region",
        APPENDED,
    );
    close(&by_region, 2);
    by_region.text(&["run"], 1);
    assert_eq!(
        (shops(&by_id), shops(&by_region)),
        ("123".to_owned(), "123".to_owned())
    );
}

#[test]
fn views_at_either_end_are_looked_through() {
    for is_model in [true, false] {
        let project = published("", "-- @kind: append");
        if is_model {
            project.model("open", "-- @kind: view\nFROM shops");
        } else {
            project.execute("CREATE VIEW open AS FROM shops");
        }
        project.model(
            "recent",
            "-- @kind: view\n-- @constraint: references(shop, open, id)\nFROM sales",
        );
        project.text(&["run"], 0);
        close(&project, 2);
        assert_mentions(
            &project.text(&["run"], 1),
            &["Publishing shops would orphan rows of recent"],
        );
        assert_eq!(shops(&project), "123");
    }
}

#[test]
fn a_views_new_query_cannot_orphan_rows() {
    let project = published("-- @kind: view", APPENDED);
    project.model("shops", "-- @kind: view\nFROM raw_shops WHERE id > 1");
    project.text(&["run"], 1);
    assert_eq!(shops(&project), "123");
}

#[test]
fn a_child_that_was_left_out_and_then_refused_is_told_of_and_not_forgotten() {
    let project = published("", APPENDED);
    close(&project, 2);
    project.execute("INSERT INTO raw_sales VALUES (30, 9, 'north')");
    let report = project.json(&["run", "--full-refresh"], 1);
    assert_eq!(
        model_statuses(&report),
        [("shops", "passed"), ("sales", "failed")].into()
    );
    assert_mentions(
        &report["warnings"].to_string(),
        &["shops was published and sales was not", "1 published row"],
    );

    project.execute("UPDATE raw_sales SET shop = 1");
    assert_mentions(
        &project.text(&["run"], 1),
        &["a full refresh that did not reach this table"],
    );
    project.execute("DELETE FROM sales WHERE shop = 2");
    project.text(&["run"], 0);
    project.text(&["check"], 0);
}

#[test]
fn orphans_that_were_waived_warn_and_hide_no_new_ones() {
    let project = published("", APPENDED);
    close(&project, 2);
    assert_mentions(
        &project.text(&["run", "--waive", "references(shop"], 0),
        &["waived", "orphans rows of sales"],
    );
    assert_mentions(
        &project.text(&["run"], 0),
        &["sales had these orphans before this run"],
    );
    project.text(&["run", "--strict"], 1);
    // As many orphans as before, but another one.
    project.execute("UPDATE raw_shops SET id = 2 WHERE id = 1");
    project.text(&["run"], 1);
    assert_eq!(shops(&project), "13");
}

#[test]
fn a_parent_cannot_drop_its_key_but_a_child_may_gain_one() {
    let project = published("", APPENDED);
    project.model("shops", "SELECT region FROM raw_shops");
    assert_mentions(
        &project.text(&["run"], 2),
        &[
            "sales could no longer be checked against shops",
            "no column `id`",
            "keep the name and type of `id` in shops",
        ],
    );
    project.model("shops", "FROM raw_shops");
    let directives =
        "-- @on_schema_change: append_new_columns\n-- @constraint: references(depot, shops, id)";
    project.model(
        "sales",
        &format!("{APPENDED}\n{directives}\nSELECT 30 AS sale, 1 AS shop, 3 AS depot"),
    );
    project.text(&["run"], 0);
}

#[test]
fn keys_that_either_model_keeps_private_are_hidden() {
    for (shops, sales) in [
        ("-- @tags: pii", ""),
        ("-- @constraint: not_null(id)\n--   tags: pii", ""),
        ("", "-- @tags: pii\n"),
    ] {
        let project = published(shops, &format!("{sales}{APPENDED}"));
        close(&project, 2);
        let report = project.json(&["run"], 1);
        assert_eq!(
            checks(&report).last().unwrap()["samples"],
            json!([{"shop": "***"}]),
            "{shops}{sales}"
        );
    }
}

#[test]
fn another_check_that_names_a_changed_table_fails_the_run_but_does_not_hold_that_table_back() {
    let project = published("", "");
    project.model(
        "copy",
        "-- @kind: merge\n-- @unique_key: id\n-- @constraint: reconcile_count(shops)\nFROM shops",
    );
    project.text(&["run"], 0);
    project.execute("INSERT INTO raw_shops VALUES (4, 'south')");
    let report = project.json(&["run", "shops"], 1);
    assert_eq!(
        model_statuses(&report),
        [("shops", "passed"), ("copy", "failed")].into()
    );
    assert_eq!(report["models"][1]["only_checked"], true);
    project.execute("INSERT INTO raw_shops VALUES (5, 'south')");
    project.text(&["run", "shops+"], 0);
    project.text(&["check"], 0);
}

#[test]
fn a_subquery_on_another_model_judges_old_rows_too() {
    let project = published(
        "",
        "-- @kind: append\n-- @constraint: check(shop, shop IN (SELECT id FROM shops))",
    );
    close(&project, 2);
    assert_mentions(&project.text(&["run"], 1), &["the check reads shops"]);
}

#[test]
fn a_dbt_relationships_test_holds_the_parent_back() {
    let project = Sandbox::with_models(&[
        (
            "shops",
            "{{ config(materialized='table') }} select * from range(3) r(id)",
        ),
        (
            "sales",
            "{{ config(materialized='incremental', unique_key='shop') }} select 2 as shop",
        ),
    ]);
    project.write("dbt_project.yml", "name: shop\nprofile: shop");
    project.write(
        "models/tests.yml",
        "models:\n- name: sales\n  columns:\n  - name: shop\n    tests:\n    - relationships: {to: ref('shops'), field: id}",
    );
    project.text(&["run", "--db", "warehouse.duckdb"], 0);
    project.model(
        "shops",
        "{{ config(materialized='table') }} select * from range(2) r(id)",
    );
    assert_mentions(
        &project.text(&["run", "--db", "warehouse.duckdb"], 1),
        &["would orphan rows of sales"],
    );
    assert_eq!(shops(&project), "012");
}

#[test]
fn a_macro_that_names_a_model_in_text_depends_on_it() {
    for rule in ["has_rows(z)", "in_query()", "in_query_table()"] {
        let project = Sandbox::with_models(&[
            ("a", &format!("-- @constraint: {rule}\nSELECT 1")),
            ("z", "SELECT 1"),
        ]);
        project.write(
            "macros/m.sql",
            "CREATE MACRO constraint_has_rows(t, other) AS TABLE SELECT 'none' FROM query_table(other) HAVING count(*) = 0;
             CREATE MACRO constraint_in_query(t) AS TABLE SELECT 'none' FROM query('FROM z') HAVING count(*) = 0;
             CREATE MACRO constraint_in_query_table(t) AS TABLE SELECT 'none' FROM query_table('z') HAVING count(*) = 0;",
        );
        project.text(&["run"], 0);
        project.model("z", "SELECT 1 WHERE false");
        assert_eq!(
            model_statuses(&project.json(&["run", "z"], 1))["a"],
            "failed",
            "{rule}"
        );
    }
}

#[test]
fn old_rows_are_judged_when_their_parent_is_read_from_a_file() {
    for parent in ["'c.csv'", "direct", "nested", "by_hand"] {
        let child =
            format!("-- @kind: append\n-- @constraint: references(cid, {parent}, id)\nFROM src");
        let project = Sandbox::with_models(&[
            ("direct", "-- @kind: view\nFROM 'c.csv'"),
            ("nested", "-- @kind: view\nFROM direct"),
            ("child", &child),
        ]);
        project.write("c.csv", "id,name\n1,a\n2,b\n");
        project.execute(&format!(
            "CREATE TABLE src AS SELECT 2 AS cid; CREATE VIEW by_hand AS FROM read_csv('{}')",
            project.path("c.csv").display()
        ));
        project.text(&["run"], 0);
        project.write("c.csv", "id,name\n1,a\n3,c\n");
        for next_batch in ["UPDATE src SET cid = 1", "DELETE FROM src"] {
            project.execute(next_batch);
            assert_mentions(&project.text(&["run"], 1), &["come from a file"]);
        }
        assert_eq!(project.rows("FROM child"), ["2"], "{parent}");
    }
}

#[test]
fn a_reference_that_warns_refuses_its_parent_only_under_strict() {
    let project = published(
        "",
        "-- @kind: append\n-- @warning: references(shop, shops, id)",
    );
    close(&project, 2);
    project.text(&["run", "shops", "--strict"], 1);
    assert_eq!(shops(&project), "123");
    project.text(&["run", "shops"], 0);
    assert_eq!(shops(&project), "13");
}
