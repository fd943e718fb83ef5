//! The cause that is given for a repeated key.

use serde_json::Value;

use crate::support::{Sandbox, assert_mentions, check_statuses, checks};

/// A table in which the first 20 of 80 ids come again, with these further columns.
fn table(columns: &str) -> Sandbox {
    let project = Sandbox::new();
    project.execute(&format!(
        "CREATE TABLE t AS SELECT i % 80 AS id, {columns} FROM range(100) r(i)"
    ));
    project
}

fn diagnosis(project: &Sandbox, relation: &str, rule: &str) -> Value {
    checks(&project.json(&["check", relation, "-c", rule], 1))[0]["diagnosis"].clone()
}

#[test]
fn each_kind_of_duplicate_gets_its_cause_and_a_constraint_that_holds() {
    let time = "TIMESTAMP '2026-01-01' + to_hours(i)";
    for (columns, cause, constraint) in [
        (
            "[id] AS list, {a: NULL} AS nested, 'nan'::DOUBLE AS nan, '\\xFF'::BLOB AS bytes",
            "reload",
            None,
        ),
        (
            &format!("{time} AS ts, i AS total"),
            "wrong_merge_key",
            None,
        ),
        (
            "i // 80 AS version, if(i < 80, 'SE', 'DE') AS country",
            "wrong_merge_key",
            None,
        ),
        (
            "DATE '2026-01-01' + i::INT AS \"lastModified\"",
            "wrong_merge_key",
            None,
        ),
        (
            &format!("if(i < 20, {time}, NULL) AS deleted_at, {time} AS updated_at"),
            "soft_delete",
            Some("where deleted_at IS NULL"),
        ),
        (
            "if(i < 20, true, NULL) AS is_deleted",
            "soft_delete",
            Some("where is_deleted IS NOT TRUE"),
        ),
        (
            "(i >= 20)::INT AS active",
            "soft_delete",
            Some("where active IS DISTINCT FROM 0"),
        ),
        (
            "if(i < 20, 'Y', 'N') AS \"Deleted?\"",
            "soft_delete",
            Some("where \"Deleted?\" IS DISTINCT FROM 'Y'"),
        ),
        (
            "if(i < 20, 'Deleted', 'open') AS status",
            "soft_delete",
            Some("where status IS DISTINCT FROM 'Deleted'"),
        ),
        (
            &format!("i // 80 AS tenant_id, {time} AS updated_at"),
            "id_collision",
            Some("composite_unique(tenant_id, id)"),
        ),
        (
            "if(i < 80, 'eu', 'us') AS region, i AS total",
            "id_collision",
            Some("composite_unique(region, id)"),
        ),
        (
            "i AS total, if(i < 80, 'open', 'paid') AS status",
            "unknown",
            None,
        ),
        (
            "DATE '1990-01-01' + i::INT AS birthday, 'u' || i AS updated_by",
            "unknown",
            None,
        ),
        ("i < 19 AS is_deleted", "unknown", None),
        ("if(i < 99, i // 80, 0) AS source", "unknown", None),
    ] {
        let project = table(columns);
        let found = diagnosis(&project, "t", "unique(id)");
        assert_eq!(found["cause"], cause, "{columns}: {found}");
        assert_eq!(found["repeated_keys"], 20);
        if let Some(part) = constraint {
            let constraint = found["constraint"].as_str().unwrap();
            assert_mentions(constraint, &[part]);
            project.text(&["check", "t", "-c", constraint], 0);
        }
    }
}

#[test]
fn only_the_rows_that_the_check_picks_are_looked_at() {
    let project =
        table("i >= 90 AS late, CASE WHEN i < 10 THEN DATE '2026-01-01' END AS deleted_on");
    assert_eq!(diagnosis(&project, "t", "unique(id)")["cause"], "unknown");
    let found = diagnosis(&project, "t", "unique(id) where id < 5 OR id < 10");
    assert_eq!(
        found["constraint"],
        "unique(id) where (id < 5 OR id < 10) AND deleted_on IS NULL"
    );
    assert_eq!(found["repeated_keys"], 10);
}

#[test]
fn a_cause_is_confirmed_beyond_the_examined_keys() {
    let project = Sandbox::new();
    project
        .execute("CREATE TABLE t AS SELECT i // 2 AS id, i % 2 AS source FROM range(100000) r(i)");
    let found = diagnosis(&project, "t", "primary_key(id)");
    assert_eq!(
        (&found["examined_keys"], &found["repeated_keys"]),
        (&200.into(), &50000.into())
    );
    assert_eq!(found["constraint"], "primary_key(source, id)");
    project.execute("INSERT INTO t VALUES (7, 0)");
    assert_eq!(
        diagnosis(&project, "t", "primary_key(id)")["cause"],
        "unknown"
    );
}

#[test]
fn very_frequent_keys_are_identical_only_if_their_last_rows_are_too() {
    let project = Sandbox::new();
    for (value, cause, identical) in [
        ("1", "reload", 3),
        ("i = 199999", "unknown", 2),
        ("i", "unknown", 0),
    ] {
        project.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT i % 3 AS id, {value} AS n FROM range(200000) r(i)"
        ));
        let found = diagnosis(&project, "t", "unique(id)");
        assert_eq!(
            (&found["cause"], &found["identical_keys"]),
            (&cause.into(), &identical.into()),
            "{value}"
        );
    }
}

#[test]
fn null_keys_have_no_diagnosis_and_files_do() {
    let project = Sandbox::new();
    project.write("a.csv", "id,changed\n,1\n,2\n");
    assert_eq!(diagnosis(&project, "a.csv", "unique(id)"), Value::Null);
    project.write(
        "b.csv",
        "id;updated at\n1;13.01.2026 10:00\n1;14.01.2026 10:00\n",
    );
    assert_mentions(
        &diagnosis(&project, "b.csv", "unique(id)").to_string(),
        &["wrong_merge_key", "updated at"],
    );
}

#[test]
fn a_warning_with_a_diagnosis_publishes_and_private_values_stay_hidden() {
    let project = Sandbox::with_models(&[(
        "m",
        "-- @warning: unique(id)\n-- @constraint: not_null(status)\n--   tags: pii
         SELECT 1 AS id, status, MAP {1: [INTERVAL 1 DAY]} AS odd FROM (VALUES ('archived'), ('open')) v(status)",
    )]);
    let report = project.json(&["run"], 0);
    assert_eq!(check_statuses(&report), ["warned", "passed"]);
    assert_eq!(checks(&report)[0]["diagnosis"]["cause"], "unknown");
    assert!(!report.to_string().contains("archived"));
    assert_eq!(project.rows("SELECT count(*) FROM m"), ["2"]);
}

#[test]
fn a_wide_table_gets_its_cause_from_whichever_column_shows_it() {
    let alike: Vec<String> = (0..150).map(|at| format!("id + {at} AS c{at}")).collect();
    for (last, cause, evidence) in [
        ("1 AS late", "reload", "identical"),
        ("i AS late", "unknown", "in late (20)"),
        ("i AS row_version", "wrong_merge_key", "row_version"),
    ] {
        let project = table(&format!("{}, {last}", alike.join(", ")));
        let found = diagnosis(&project, "t", "unique(id)");
        assert_eq!(found["cause"], cause);
        assert_mentions(found["evidence"].as_str().unwrap(), &[evidence]);
    }
}
