//! A write says what it removes, and removes nothing unasked.

use crate::support::Sandbox;

#[test]
fn every_kind_counts_the_rows_that_it_removes() {
    for (kind, removed) in [
        ("table", 4),
        ("view", 0),
        ("append", 0),
        ("merge\n-- @unique_key: id", 1),
        ("delete+insert\n-- @unique_key: id", 1),
        ("insert_overwrite\n-- @partition_by: day", 2),
    ] {
        let model = |rows: u8| {
            format!("-- @kind: {kind}\nSELECT id, id // 2 AS day FROM range({rows}) r(id)")
        };
        let project = Sandbox::with_models(&[("a", &model(3))]);
        assert_eq!(
            project.json(&["run"], 0)["models"][0]["removed_row_count"],
            0
        );
        if kind != "view" {
            project.execute("INSERT INTO a VALUES (9, 9)");
        }
        project.model("a", &model(1));
        assert_eq!(
            project
                .text(&["run", "--dry-run"], 0)
                .contains(&format!("{removed} old row")),
            removed > 0,
            "{kind}"
        );
        assert_eq!(
            project.json(&["run"], 0)["models"][0]["removed_row_count"],
            removed,
            "{kind}"
        );
    }
}

#[test]
fn a_rebuild_keeps_column_comments_and_names_what_it_drops() {
    let project = Sandbox::with_models(&[
        ("a", "SELECT 1 AS ID, 2 AS n"),
        ("v", "-- @kind: view\nFROM a"),
    ]);
    project.execute(
        "CREATE TABLE a (id INT UNIQUE, n INT DEFAULT 7, gone INT); CREATE INDEX by_n ON a (n);
         COMMENT ON COLUMN a.id IS 'the shop''s own'; COMMENT ON COLUMN a.gone IS 'old'",
    );
    assert_eq!(
        project.json(&["run", "--adopt"], 0)["models"][0]["message"],
        "the comment on gone dropped, UNIQUE on id dropped, the default of n dropped, the index by_n dropped"
    );
    project.execute("COMMENT ON COLUMN v.n IS 'a count'");
    assert!(!project.text(&["run", "--atomic"], 0).contains("dropped"));
    let comments = project.rows(
        "SELECT table_name, comment FROM duckdb_columns() WHERE comment IS NOT NULL ORDER BY 1",
    );
    assert_eq!(comments, ["a|the shop's own", "v|a count"]);
}

#[test]
fn failure_files_go_once_their_checks_hold() {
    let model = |id: &str| {
        format!("-- @constraint: not_null(id)\n-- @constraint: unique(id)\n--   tags: key\n{id}")
    };
    let (bad, good) = (
        model("SELECT NULL::INT AS id FROM range(2)"),
        model("SELECT 1 AS id"),
    );
    let project = Sandbox::with_models(&[("a", &bad), ("b", &bad)]);
    let files = || {
        let entries = std::fs::read_dir(project.path("out")).unwrap();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names.join(" ").replace(".parquet", "")
    };
    project.text(&["run", "--failures", "out"], 1);
    project.write("out/a.1.mine.parquet", "the user's own");
    project.model("a", &good);
    project.text(&["run", "a", "--failures", "out"], 0);
    assert_eq!(files(), "a.1.mine b.1.not_null b.2.unique");
    project.model("b", &good);
    project.text(&["run"], 0);
    project.text(&["check", "--tag", "key", "--failures", "out"], 0);
    assert_eq!(files(), "a.1.mine b.1.not_null");
}
