//! `@export`

use crate::support::{Sandbox, assert_mentions, model_statuses};

fn exported(project: &Sandbox, file: &str) -> Vec<String> {
    project.rows(&format!(
        "FROM '{}' ORDER BY ALL",
        project.path(file).display()
    ))
}

#[test]
fn every_format_holds_the_whole_table_exactly() {
    let files = [
        "out/a.parquet",
        "out/a.csv",
        "a.tsv.gz",
        "a.json",
        "a.jsonl.zst",
    ];
    let exports = files.map(|file| format!("-- @export: {file}\n")).concat();
    let project = Sandbox::new();
    for id in ["9007199254740993", "2"] {
        project.model(
            "a",
            &format!("-- @kind: append\n{exports}SELECT {id}::HUGEINT AS id, 'a,\"b' AS note"),
        );
        assert_mentions(&project.text(&["run"], 0), &["exported to out/a.csv"]);
    }
    for file in files {
        assert_eq!(
            exported(&project, file),
            ["2|a,\"b", "9007199254740993|a,\"b"],
            "{file}"
        );
    }
}

#[test]
fn a_run_that_keeps_nothing_exports_nothing() {
    let project = Sandbox::with_models(&[
        ("a", "-- @export: a.csv\nSELECT 1 AS id"),
        ("b", "-- @constraint: row_count(=, 0)\nFROM a"),
    ]);
    project.text(&["run", "a", "--dry-run"], 0);
    project.text(&["run", "--atomic"], 1);
    assert!(!project.path("a.csv").exists());
    project.text(&["run", "a", "--atomic"], 0);
    assert_eq!(exported(&project, "a.csv"), ["1"]);
}

#[test]
fn a_failed_export_is_told_and_made_up_for_by_an_empty_batch() {
    let model = "-- @kind: append\n-- @export: out/a.csv\nSELECT 1 AS id";
    let project = Sandbox::with_models(&[("a", model), ("b", "FROM a")]);
    project.write("out", "a file in the folder's place");
    let report = project.json(&["run"], 2);
    assert_eq!(report["models"][0]["published"], true);
    assert_eq!(model_statuses(&report)["b"], "skipped");
    assert_mentions(
        &report["errors"].to_string(),
        &["a is published, but out/a.csv was not written"],
    );

    std::fs::remove_file(project.path("out")).unwrap();
    project.model("a", &format!("{model} WHERE false"));
    project.text(&["run"], 0);
    assert_eq!(exported(&project, "out/a.csv"), ["1"]);
}

#[test]
fn an_export_that_could_lose_a_file_is_refused() {
    for (models, words) in [
        (
            &[("a", "-- @export: ./in.csv\nFROM 'in.csv'")][..],
            "a file that a reads",
        ),
        (
            &[
                ("a", "-- @export: in/all.csv\nSELECT 1"),
                ("b", "FROM 'in/*.csv'"),
            ],
            "a file that b reads",
        ),
        (
            &[("a", "-- @export: a.csv, a.json\nSELECT 1")],
            "several files",
        ),
        (
            &[
                ("a", "-- @export: x.csv\nSELECT 1"),
                ("b", "-- @export: x.csv\nSELECT 2"),
            ],
            "exports to this file too",
        ),
        (
            &[("a", "-- @export: warehouse.duckdb\nSELECT 1")],
            "which format",
        ),
        (
            &[("a", "-- @exprot: x.csv\nSELECT 1")],
            "did you mean `-- @export",
        ),
    ] {
        assert_mentions(&Sandbox::with_models(models).text(&["run"], 2), &[words]);
    }
    let documented = "-- @report: sales.csv\n-- @updated_by: ops\n-- @created_at: 2026\nSELECT 1";
    Sandbox::with_models(&[("a", documented)]).text(&["run"], 0);
}
