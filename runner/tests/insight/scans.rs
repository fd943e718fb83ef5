//! `check` and `profile` read a file in one pass, with types from its first rows. They must say what they would after
//! a whole survey, when DuckDB's reader gives the rows.

use proptest::collection::vec;
use proptest::sample::select;
use serde_json::Value;

use crate::support::random::for_random;
use crate::support::{Sandbox, assert_mentions, checks};

const RULES: [&str; 9] = [
    "unique(id)",
    "not_null(note)",
    "length_between(note, 1, 4)",
    "distinct_count(note, <, 0)",
    "between(total, 0, 100)",
    "sum(total, <, 0)",
    "max(day, <, 2026-02-01)",
    "not_in(note, 7)",
    "row_count(<, 0)",
];
/// So many files share the sample that a few thousand rows of each go past it.
const FILES: usize = 32;
const ROWS_IN_SAMPLE: usize = 1200;

/// The report of each rule, or the error on the file.
fn judged(project: &Sandbox, path: &str, rules: &[&str]) -> Vec<Value> {
    let mut arguments = vec!["check", path, "--format", "json"];
    arguments.extend(rules.iter().flat_map(|rule| ["-c", rule]));
    let report: Value = serde_json::from_str(&project.rowgate(&arguments).text).unwrap();
    let fields = ["status", "violations", "message", "samples", "diagnosis"];
    let reported = |check: &Value| fields.iter().map(|field| check[field].clone()).collect();
    let mut all: Vec<Value> = checks(&report).into_iter().map(reported).collect();
    all.push(report["models"][0]["message"].clone());
    all
}

#[track_caller]
fn assert_same_as_after_survey(project: &Sandbox, path: &str, rules: &[&str], context: &str) {
    // A check on types needs the whole survey.
    let mut surveyed = judged(project, path, &[rules, &["has_columns(id)"]].concat());
    if surveyed.len() > rules.len() {
        surveyed.remove(rules.len());
    }
    assert_eq!(judged(project, path, rules), surveyed, "{context}");
}

/// A glob whose first file has `late` after its sample.
fn with_late_rows(ending: &str, header: &str, row: fn(usize) -> String, late: &str) -> Sandbox {
    let project = Sandbox::new();
    let early: String = (0..ROWS_IN_SAMPLE).map(row).collect();
    assert!(early.len() > 32 << 10);
    project.write(&format!("0.{ending}"), format!("{header}{early}{late}"));
    for file in 1..FILES {
        let only_row = row(ROWS_IN_SAMPLE + file);
        project.write(&format!("{file}.{ending}"), format!("{header}{only_row}"));
    }
    project
}

#[test]
fn late_rows_of_text_get_the_verdicts_of_a_whole_survey() {
    let id = select(&["5", "05", "-1", "5.0", "", "99999999999999999999", "\"6\""]);
    let total = select(&["1.5", "200", "", "1e2", "nan", "7", "NA", "\"1,5\"", " 3 "]);
    let day = select(&[
        "2026-03-01",
        "2026-1-2",
        "",
        "2026-01-01",
        "2026-01-31 23:00",
    ]);
    let note = select(&[
        "7",
        "7.0",
        "NA",
        "",
        "\"\"",
        " \"a\" ",
        "5\" x",
        "\"a\"\"b\"",
        "\"a,\nb\"",
        "åäö and more than twelve bytes",
        "a,",
    ]);
    let ending = select(&["\n", "\n", "\n", "\n\n", "\r\n", "\n  \n"]);
    let row = |at| format!("{at},{}.25,2026-01-15,some note\n", at % 90);
    for_random(30, vec((id, total, day, note, ending), 1..3), |rows| {
        let line = |(id, total, day, note, ending)| format!("{id},{total},{day},{note}{ending}");
        let late: String = rows.into_iter().map(line).collect();
        let project = with_late_rows("csv", "id,total,day,note\n", row, &late);
        assert_same_as_after_survey(&project, "*.csv", &RULES, &late);
        assert_same_as_after_survey(&project, "*.csv", &RULES[1..4], &late);
    });
}

#[test]
fn late_records_of_json_get_the_verdicts_of_a_whole_survey() {
    let id = select(&[
        "5",
        "5",
        "-0",
        "null",
        "5.0",
        "\"5\"",
        "9223372036854775808",
    ]);
    let total = select(&["1.5", "200", "null", "1e2", "NaN", "0.12345678901234567890"]);
    let day = select(&["\"2026-03-01\"", "null", "\"2026-01-02\"", "\"\"", "\"NA\""]);
    let note = select(&[
        r#""note": "7""#,
        r#""note": """#,
        r#""note": "a\"\u00e5\n""#,
        r#""note": "more than twelve bytes""#,
        r#""note": null"#,
        r#""note": 7"#,
        r#""note": ["a"]"#,
        r#""note": "a","#,
        r#""note": "a", "note": "b""#,
        r#""Note": "a""#,
        r#""other": 1"#,
    ]);
    let row =
        |at| format!("{{\"id\":{at},\"total\":1.25,\"day\":\"2026-01-15\",\"note\":\"x\"}}\n");
    for_random(30, (id, total, day, note), |(id, total, day, note)| {
        let late = format!("{{\"day\": {day}, \"id\": {id},\n\"total\": {total}, {note}}}");
        let project = with_late_rows("jsonl", "", row, &late);
        assert_same_as_after_survey(&project, "*.jsonl", &RULES, &late);
        assert_same_as_after_survey(&project, "*.jsonl", &RULES[1..4], &late);
    });
}

#[test]
fn threads_may_share_a_file_whose_values_hold_lines_that_look_like_rows() {
    let project = Sandbox::new();
    for line in ["1,x\n", "an address\n"] {
        let lines = line.repeat(2000 / line.len());
        let rows: String = (0..2500).map(|id| format!("{id},\"{lines}\"\n")).collect();
        project.write("a.csv", format!("id,note\n{rows}"));
        let rules = ["-c", "row_count(=, 2500)", "-c", "unique(id)"];
        project.text(&[&["check", "a.csv"], &rules[..]].concat(), 0);
    }
}

#[test]
fn a_profile_has_the_types_of_all_rows() {
    let row = |at| format!("{at},a note that fills the sample\n");
    for (late, sql_type) in [("7,a\n", "BIGINT"), ("2.6,a\n", "DOUBLE")] {
        let report = with_late_rows("csv", "id,note\n", row, late).json(&["profile", "*.csv"], 0);
        let id = &report["models"][0]["profile"]["columns"][0];
        assert_eq!(id["column_type"], sql_type);
        assert_eq!(id["row_count"], ROWS_IN_SAMPLE + FILES);
    }
}

#[test]
fn an_array_needs_one_comma_between_its_records() {
    let project = Sandbox::new();
    for text in ["[{\"a\":1}\n{\"a\":2}]", "[{\"a\":1},\n]"] {
        project.write("a.json", text);
        let said = project.text(&["check", "a.json", "-c", "not_null(a)"], 2);
        assert_mentions(&said, &["line 2 is not valid JSON"]);
    }
}
