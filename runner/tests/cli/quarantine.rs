//! Rows that are set aside, and released.

use serde_json::Value;

use crate::support::{Sandbox, assert_mentions, check_statuses};

const POSITIVE: &str = "-- @quarantine: compare(n, >, 0)\n-- @quarantine_limit: 100%";

/// Makes `t` a model with these directives, and its batch these rows of `id` and `n`.
fn load(project: &Sandbox, directives: &str, rows: &str) {
    let query = match rows {
        "" => "SELECT 0 AS id, 0 AS n WHERE false".to_owned(),
        _ => format!("FROM (VALUES {rows}) v(id, n)"),
    };
    project.model("t", &format!("{directives}\n{query}"));
}

fn run(project: &Sandbox, directives: &str, rows: &str) -> Value {
    load(project, directives, rows);
    project.json(&["run"], 0)["models"][0].clone()
}

fn published(project: &Sandbox) -> Vec<String> {
    project.rows("SELECT id, n FROM t ORDER BY ALL")
}

fn waiting(project: &Sandbox) -> Vec<String> {
    project.rows("SELECT id, n FROM t__quarantine ORDER BY ALL")
}

fn appending(directives: &str) -> String {
    format!("-- @kind: append\n{directives}")
}

#[test]
fn the_text_counts_the_rows_and_gives_a_query_that_lists_them() {
    let project = Sandbox::new();
    load(&project, &appending(POSITIVE), "(1, 5), (2, -7)");
    let text = project.text(&["run"], 0);
    assert_mentions(&text, &["1 row set aside", "quarantined: ", "values: -7"]);
    let (_, query) = text.trim().rsplit_once("all rows: ").unwrap();
    assert_eq!(project.rows(&format!("SELECT id FROM ({query})")), ["2"]);

    load(&project, &appending(POSITIVE), "");
    assert_mentions(&project.text(&["run"], 0), &["1 row still waiting"]);
    project.execute("UPDATE t__quarantine SET n = 7");
    assert_mentions(&project.text(&["run"], 0), &["1 row released"]);
    assert_eq!(published(&project), ["1|5", "2|7"]);
    assert!(waiting(&project).is_empty());
}

#[test]
fn a_row_lists_each_rule_that_it_fails_and_takes_no_key_from_a_good_one() {
    let project = Sandbox::new();
    let rules =
        format!("{POSITIVE}\n-- @quarantine: unique(id)\n-- @quarantine: between(n, -1, 9)");
    run(&project, &rules, "(1, 1), (1, -2), (2, 3), (2, 4)");
    assert_eq!(published(&project), ["1|1"]);
    assert_eq!(
        project.rows("SELECT n, _failed_rules::VARCHAR[] FROM t__quarantine ORDER BY n"),
        [
            "-2|['compare(n, >, 0)', 'between(n, -1, 9)']",
            "3|['unique(id)']",
            "4|['unique(id)']"
        ]
    );
}

#[test]
fn a_row_that_lost_to_keep_stays_out_when_the_winner_is_gone() {
    let project = Sandbox::new();
    let rules = appending("-- @quarantine: unique(id) keep last by n\n-- @quarantine_limit: 5");
    run(&project, &rules, "(1, 1), (1, 2), (2, 5), (2, 5)");
    assert_eq!(published(&project), ["1|2", "2|5"]);
    project.execute("DELETE FROM t WHERE id = 1");
    run(&project, &rules, "");
    assert_eq!(waiting(&project), ["1|1", "2|5"]);

    project.execute("UPDATE t__quarantine SET _failed_rules = [] WHERE id = 1");
    assert_eq!(run(&project, &rules, "")["released_row_count"], 1);
}

#[test]
fn bad_rows_after_a_clean_run_are_set_aside_and_the_rest_keep_their_order() {
    let project = Sandbox::new();
    let rule = "-- @quarantine: compare(n, >, 0) coverage 10%\n-- @quarantine_limit: 100%";
    for _ in 0..2 {
        run(&project, rule, "(1, 1)");
    }
    run(&project, rule, "(3, 3), (2, -2), (1, 1)");
    assert_eq!(project.rows("FROM t"), ["3|3", "1|1"]);
    assert_eq!(waiting(&project), ["2|-2"]);
}

#[test]
fn a_mended_row_replaces_its_keys_published_one_only_if_keep_prefers_it() {
    let project = Sandbox::new();
    let rules = format!(
        "-- @kind: merge\n-- @unique_key: id\n{POSITIVE}\n-- @quarantine: unique(id) keep last by n"
    );
    run(&project, &rules, "(1, -1), (1, 5), (2, -9), (2, 5)");
    project.execute("UPDATE t__quarantine SET n = -n");
    run(&project, &rules, "");
    assert_eq!(published(&project), ["1|5", "2|9"]);
    assert_eq!(waiting(&project), ["1|1"]);
    assert_eq!(run(&project, &rules, "(1, 6)")["superseded_row_count"], 1);
}

#[test]
fn a_word_among_numbers_is_set_aside_as_the_error_says_and_never_makes_the_table_text() {
    let project = Sandbox::new();
    let head = appending("-- @on_schema_change: append_new_columns\n-- @quarantine_limit: 1");
    project.model(
        "t",
        &format!("{head}\n-- @quarantine: not_null(id)\nFROM 'day.csv'"),
    );
    project.write("day.csv", "id,n\n1,1.5\n");
    project.text(&["run"], 0);
    project.write("day.csv", "id,n\n2,oops\n3,10\n");
    let (list, rule) = (
        "TRY_CAST(n AS DOUBLE) AS n, n::VARCHAR AS n_text",
        "-- @quarantine: valid_type(n_text, DOUBLE)",
    );
    assert_mentions(&project.text(&["run"], 2), &[list, rule]);
    project.model(
        "t",
        &format!("{head}\n{rule}\nSELECT id, {list} FROM 'day.csv'"),
    );
    project.text(&["run"], 0);
    assert_eq!(published(&project), ["1|1.5", "3|10.0"]);
    assert_eq!(project.rows("SELECT n_text FROM t__quarantine"), ["oops"]);
}

#[test]
fn past_a_limit_nothing_changes() {
    let project = Sandbox::new();
    run(&project, &appending(POSITIVE), "(1, 1), (2, -2)");
    for (limit, words) in [
        ("", "the limit is 10%"),
        ("\n-- @quarantine_limit: 1", "the limit is 1;"),
        (" coverage 50%\n-- @quarantine_limit: 100%", "at most 50%"),
    ] {
        let rule = appending(&format!("-- @quarantine: compare(n, >, 0){limit}"));
        load(&project, &rule, "(3, 3), (4, -4), (5, -5)");
        assert_mentions(&project.text(&["run"], 1), &[words]);
        assert_eq!(published(&project), ["1|1"]);
        assert_eq!(waiting(&project), ["2|-2"]);
    }
}

#[test]
fn a_refused_dry_or_rolled_back_run_leaves_the_quarantine_as_it_was() {
    let project = Sandbox::new();
    let rules = appending(&format!("{POSITIVE}\n-- @constraint: between(id, 0, 9)"));
    run(&project, &rules, "(1, 1), (2, -2)");
    project.execute("UPDATE t__quarantine SET n = 2");
    let assert_unchanged = || {
        assert_eq!(published(&project), ["1|1"]);
        assert_eq!(waiting(&project), ["2|2"]);
    };

    load(&project, &rules, "(3, -3), (10, 1)");
    project.text(&["run"], 1);
    assert_unchanged();

    load(&project, &rules, "(3, -3)");
    let text = project.text(&["run", "--dry-run"], 0);
    assert_mentions(&text, &["1 row set aside", "1 row released"]);
    assert_unchanged();

    project.model("later", "-- @constraint: row_count(=, 0)\nFROM t");
    project.text(&["run", "--atomic"], 1);
    assert_unchanged();
}

#[test]
fn a_waiting_row_that_would_break_a_constraint_goes_on_waiting() {
    for constraint in ["between(n, -9, 9)", "sum(n, <, 20)"] {
        let project = Sandbox::new();
        let rules = appending(&format!("{POSITIVE}\n-- @constraint: {constraint}"));
        run(&project, &rules, "(1, 1), (2, -2)");
        project.execute("UPDATE t__quarantine SET n = 50");
        run(&project, &rules, "(3, 3)");
        assert_eq!(published(&project), ["1|1", "3|3"]);
        assert_eq!(
            project.rows("SELECT unnest(_failed_rules) FROM t__quarantine"),
            [constraint]
        );
    }
}

#[test]
fn waiting_rows_follow_the_tables_columns() {
    let project = Sandbox::new();
    let rules = appending(&format!(
        "{POSITIVE}\n-- @on_schema_change: sync_all_columns"
    ));
    project.model(
        "t",
        &format!("{rules}\nSELECT 1 AS id, -1 AS n, 'x' AS old"),
    );
    project.text(&["run"], 0);
    project.execute("UPDATE t__quarantine SET n = 1");
    project.model(
        "t",
        &format!("{rules}\nSELECT 5000000000 AS id, 2 AS n, 'y' AS new"),
    );
    project.text(&["run"], 0);
    assert_eq!(
        project.rows("FROM t ORDER BY id"),
        ["1|1|NULL", "5000000000|2|y"]
    );
}

#[test]
fn no_waiting_row_goes_without_a_word() {
    let project = Sandbox::new();
    run(&project, &appending(POSITIVE), "(1, 1), (2, -2)");
    load(&project, &appending(POSITIVE), "(3, -3)");
    let text = project.text(&["run", "--full-refresh"], 0);
    assert_mentions(&text, &["1 quarantined row of earlier runs dropped"]);

    assert_eq!(run(&project, &appending(""), "")["released_row_count"], 1);
    assert_eq!(published(&project), ["3|-3"]);
    assert_eq!(project.rows("SHOW TABLES"), ["t"]);

    run(&project, &appending(POSITIVE), "(4, -4)");
    load(&project, "", "(5, 5)");
    let text = project.text(&["run", "--full-refresh"], 0);
    assert_mentions(&text, &["1 quarantined row of earlier runs dropped"]);
}

#[test]
fn strict_blocks_and_waive_publishes() {
    let project = Sandbox::new();
    load(&project, POSITIVE, "(1, 1), (2, -2)");
    assert_eq!(
        check_statuses(&project.json(&["run", "--strict"], 1)),
        ["failed"]
    );
    assert_eq!(
        check_statuses(&project.json(&["run", "--waive", "compare"], 0)),
        ["warned"]
    );
    assert_eq!(published(&project), ["1|1", "2|-2"]);
    project.text(&["check"], 1);
}

#[test]
fn private_values_are_masked_and_kept() {
    let project = Sandbox::new();
    load(
        &project,
        &format!("-- @tags: pii\n{POSITIVE}"),
        "(1, -987654)",
    );
    let text = project.text(&["run"], 0);
    assert!(!text.contains("987654"), "{text}");
    assert_eq!(waiting(&project), ["1|-987654"]);
}

#[test]
fn a_model_that_reads_a_quarantine_is_built_after_it() {
    let project = Sandbox::with_models(&[("a_report", "SELECT count(*) FROM t__quarantine")]);
    load(&project, POSITIVE, "(1, -1)");
    project.text(&["run"], 0);
    assert_eq!(project.rows("FROM a_report"), ["1"]);
}

#[test]
fn someone_elses_table_of_that_name_is_left_alone() {
    let project = Sandbox::new();
    project.execute("CREATE TABLE t__quarantine AS SELECT 8 AS id, 8 AS n");
    load(&project, POSITIVE, "(1, -1)");
    assert_mentions(&project.text(&["run"], 2), &["t__quarantine", "--adopt"]);
    assert_eq!(waiting(&project), ["8|8"]);
}

#[test]
fn a_misuse_is_an_error_that_names_it() {
    let project = Sandbox::new();
    for (directives, words) in [
        ("-- @quarantine: row_count(>, 0)", "row_count"),
        ("-- @kind: view\n-- @quarantine: not_null(id)", "view"),
        ("-- @constraint: unique(id) keep last by n", "@quarantine"),
        ("-- @quarantine_limit: 5%", "@quarantine"),
        (
            "-- @quarantine: check(n, n <= (SELECT max(n) FROM t))",
            "reads",
        ),
    ] {
        load(&project, directives, "(1, 1)");
        assert_mentions(&project.text(&["run"], 2), &[words]);
    }
}

#[test]
fn a_failed_row_constraint_mentions_quarantine_only_where_it_would_help() {
    let project = Sandbox::new();
    for (rule, helps) in [
        ("compare(range, >, 0)", true),
        ("compare(range, >, 50)", false),
        ("row_count(>, 100)", false),
    ] {
        project.model("t", &format!("-- @constraint: {rule}\nFROM range(100)"));
        let text = project.text(&["run"], 1);
        assert_eq!(text.contains("@quarantine"), helps, "{text}");
    }
}
