//! Globs of data files, and the folders that they lie in.

use super::extension_files::failure;
use super::files::check;
use crate::support::{Sandbox, assert_mentions, check_statuses};

#[test]
fn the_files_of_a_glob_are_matched_by_column_name() {
    let project = Sandbox::new();
    project.write("in/day=1/a.csv", "id,total\n1,5\n");
    project.write("in/day=2/b.csv", "Export\nnote;ID\nx;1\n");
    project.write("in/day=2/c.csv", "");
    project.write("[draft] a.csv", "id\n1\n");
    check(&project, "[draft] a.csv", &["row_count(=, 1)"], 0);
    let report = check(
        &project,
        "in/*/*.csv",
        &[
            "unique(id)",
            "composite_unique(day, id)",
            "between(total, 0, 9)",
        ],
        2,
    );
    assert_eq!(check_statuses(&report), ["failed", "passed", "error"]);
    assert_mentions(
        &report["errors"].to_string(),
        &["b.csv has no column `total`"],
    );
}

#[test]
fn a_folders_name_never_replaces_a_column() {
    let project = Sandbox::new();
    for folder in [
        "own/id=1",
        "own/ID=2",
        "same/id=1",
        "same/id=2",
        "new/day=1",
        "new/day=2",
    ] {
        project.write(&format!("{folder}/a.csv"), "id,v\n7,1.5\n");
        project.write(&format!("{folder}/a.json"), r#"{"id": 7, "v": 1.5}"#);
        let parquet = project.path(&format!("{folder}/a.parquet"));
        project.execute(&format!("COPY (SELECT 7 AS id) TO '{}'", parquet.display()));
    }
    for ending in ["csv", "json", "parquet"] {
        check(&project, &format!("own/*/*.{ending}"), &["unique(id)"], 1);
        check(&project, &format!("same/*/*.{ending}"), &["unique(id)"], 1);
        check(
            &project,
            &format!("same/id=1/a.{ending}"),
            &["compare(id, =, 7)"],
            0,
        );
        check(
            &project,
            &format!("new/*/*.{ending}"),
            &["unique(day)", "unique(id) where day > 1"],
            0,
        );
    }
}

#[test]
fn a_file_of_that_very_name_comes_before_a_glob() {
    let project = Sandbox::new();
    for (ending, twice, once) in [
        ("csv", "id\n1\n1\n", "id\n2\n"),
        ("json", r#"[{"id":1},{"id":1}]"#, r#"{"id":2}"#),
    ] {
        project.write(&format!("o[1].{ending}"), twice);
        project.write(&format!("o1.{ending}"), once);
        check(&project, &format!("o[1].{ending}"), &["row_count(=, 2)"], 0);
        check(&project, &format!("o*.{ending}"), &["row_count(=, 3)"], 0);
    }
}

#[test]
fn a_check_on_a_column_that_one_file_lacks_names_the_file() {
    let project = Sandbox::new();
    for ending in ["csv", "json", "parquet"] {
        let path = |name: &str| {
            project
                .path(&format!("{name}.{ending}"))
                .display()
                .to_string()
        };
        project.execute(&format!(
            "COPY (SELECT 1 AS id, 5 AS total) TO '{}'; COPY (SELECT 2 AS id, 999 AS sum) TO '{}'",
            path("part1"),
            path("part2")
        ));
        let (glob, lacking) = (
            format!("part*.{ending}"),
            format!("part2.{ending} has no column `total`"),
        );
        for rule in ["between(total, 0, 9)", "not_null(id) where total > 9"] {
            assert_mentions(
                &check(&project, &glob, &[rule], 2)["errors"].to_string(),
                &[&lacking],
            );
            assert_mentions(&failure(&project, &glob, rule).unwrap(), &[&lacking]);
            project.model("t", &format!("-- @constraint: {rule}\nFROM '{glob}'"));
            assert_mentions(&project.text(&["run"], 2), &[&lacking]);
        }
        check(&project, &glob, &["unique(id)"], 0);
        assert_eq!(failure(&project, &glob, "unique(id)"), None);
        project.model("t", &format!("-- @constraint: unique(id)\nFROM '{glob}'"));
        project.text(&["run"], 0);
        assert_eq!(
            project.rows("FROM t ORDER BY id"),
            ["1|5|NULL", "2|NULL|999"]
        );
    }
}

#[test]
fn many_small_json_files_need_little_memory() {
    let project = Sandbox::new();
    (0..700).for_each(|id| project.write(&format!("in/{id}.json"), format!("{{\"id\": {id}}}\n")));
    project.text(
        &[
            "check",
            "in/*.json",
            "-c",
            "sequential(id)",
            "-c",
            "row_count(=, 700)",
            "--memory-limit",
            "500MB",
        ],
        0,
    );
}
