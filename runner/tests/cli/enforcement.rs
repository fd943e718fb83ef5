//! `--waive` and `--strict`

use crate::support::{Sandbox, assert_mentions, check_statuses, checks};

#[test]
fn a_waiver_lasts_one_run_and_is_recorded() {
    let model =
        "-- @constraint: unique(id)\n-- @audit: row_count(=, 1)\nSELECT 1 AS id FROM range(2)";
    let project = Sandbox::with_models(&[("a", model)]);
    let report = project.json(&["run", "--waive", "UNIQUE"], 1);
    assert_eq!(check_statuses(&report), ["warned", "failed"]);
    assert_eq!(
        checks(&report)[0]["list_command"],
        "rowgate run a --dry-run --waive UNIQUE --failures failures"
    );
    project.text(&["run", "--waive", "unique(id)", "--waive", "row_"], 0);
    assert_eq!(project.rows("FROM a"), ["1", "1"]);
    assert_eq!(
        check_statuses(&project.json(&["run"], 1)),
        ["failed", "failed"]
    );
    let recorded =
        project.rows("SELECT waived FROM _rowgate.checks WHERE ordinal = 2 ORDER BY run_id");
    assert_eq!(recorded, ["false", "true", "false"]);
    assert_mentions(&project.text(&["history"], 0), &["waived"]);
    project.text(&["check"], 1);
    project.text(&["check", "--waive", "unique", "--waive", "row_count"], 0);
    project.text(&["check", "a", "-c", "unique(id)", "--waive", "unique"], 0);
}

#[test]
fn a_waiver_must_match_and_leaves_a_merge_its_key() {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @kind: merge\n-- @unique_key: id\nSELECT 1 AS id FROM range(2)",
    )]);
    for (text, cause) in [
        ("uniq", "matches no check"),
        (" ", "needs the start"),
        ("primary", "key of a merge"),
    ] {
        assert_mentions(&project.text(&["run", "--waive", text], 2), &[cause]);
    }
    assert!(!project.path("warehouse.duckdb").exists());
    project.model(
        "b",
        "-- @constraint: primary_key(id)\nSELECT 1 AS id FROM range(2)",
    );
    assert_eq!(
        check_statuses(&project.json(&["run", "--waive", "primary"], 1)),
        ["failed", "warned"]
    );
}

#[test]
fn strict_makes_warnings_block_unless_they_are_waived() {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @kind: append\n-- @warning: not_null(id)\nSELECT NULL::INT AS id",
    )]);
    project.text(&["run"], 0);
    assert_mentions(
        &project.text(&["run", "--strict"], 1),
        &["failed under --strict", "--dry-run --strict"],
    );
    assert_eq!(project.rows("SELECT count(*) FROM a"), ["1"]);
    project.text(&["run", "--strict", "--waive", "not_null"], 0);
    project.text(&["check"], 0);
    project.text(&["check", "--strict"], 1);
}
