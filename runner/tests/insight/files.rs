//! Data files as people and spreadsheets save them.

use super::extension_files::failure;
use crate::support::{Sandbox, assert_mentions, check_statuses, checks};

pub fn check(project: &Sandbox, file: &str, rules: &[&str], code: i32) -> serde_json::Value {
    project.json(
        &[
            vec!["check", file],
            rules.iter().flat_map(|rule| ["-c", rule]).collect(),
        ]
        .concat(),
        code,
    )
}

#[test]
fn every_way_of_saving_gives_the_same_verdicts() {
    let rules = [
        "row_count(=, 3)",
        "unique(id)",
        "sum(total, =, 1237.5)",
        "max(day, =, 2026-02-13)",
        "check(n, total > 1)",
    ];
    let directives: String = rules
        .iter()
        .map(|rule| format!("-- @constraint: {rule}\n"))
        .collect();
    let project = Sandbox::with_models(&[("t", &format!("{directives}FROM 'a.csv'"))]);
    for text in [
        "id,total,day\n007,1.5,2026-02-01\n7,1234,2026-02-13\n8,2,2026-01-02\n",
        "\u{feff}ID , Total,Day\r\n007,1.5,2026-02-01\r\n\r\n7,1234,2026-02-13\r\n8,2,2026-01-02",
        "id, total, day\n007, 1.5, 2026-02-01\n7, 1234, 2026-02-13\n8, 2, 2026-01-02\n",
        "id;total;day\n007;1,5;01.02.2026\n7;1.234;13.02.2026\n8;2;02.01.2026\n",
        "sep=;\nid;total;day\n007;1,50;1/2/26\n7;1 234,00;13/2/26\n8;2;2/1/26\n",
        "Orders, March\n\nid,total,day\n007,1.50,2/1/2026\n7,\"1,234.00\",2/13/2026\n8,2,1/2/2026\n",
        "Orders,,\n,,\nid,total,day\n007,1.5,1 Feb 2026\n7,1234,13 February 2026\n8,2,2 Jan 2026\n",
        "# export\nid\ttotal\tday\n007\t1.5\t2026/02/01\n7\t1234\t2026/02/13\n#8\t2\t2026/01/02\n",
        "id,total,day\r\n007,1.5,2026-02-01\n  \n7,1234,2026-02-13\r8,2,2026-01-02,\r\n",
        "id, total, day\n007, 1.5, 2026-02-01\n7,\"1234\", 2026-02-13\n8, 2, 2026-01-02\n",
        "id|total|day|note\n007|1.5|2026-02-01|'a\n7|1234|2026-02-13|b'\n8|2|2026-01-02|\"c|\nd\"\n",
    ] {
        project.write("a.csv", text);
        assert_eq!(
            check_statuses(&check(&project, "a.csv", &rules, 0)),
            ["passed"; 5],
            "{text}"
        );
        assert_eq!(
            check_statuses(&project.json(&["run"], 0)),
            ["passed"; 5],
            "{text}"
        );
        for rule in rules {
            assert_eq!(failure(&project, "a.csv", rule), None, "{text}");
        }
    }
}

#[test]
fn what_cannot_be_read_for_certain_is_refused_with_its_cause() {
    let project = Sandbox::new();
    let late = format!("id,a\n{}1,2,3\n", "1,2\n".repeat(50_000));
    for (bytes, rule, cause) in [
        (
            &b"id,a\n1,2\n1,3\n2,5,6\n4,5,6\n5,5,6\n6,6,6\n"[..],
            "row_count(>, 0)",
            "line 4 ",
        ),
        (b"id,a,b\n1,2,3\n1,3\n2,5,6\n", "row_count(>, 0)", "line 3 "),
        (late.as_bytes(), "row_count(>, 0)", "line 50002 "),
        (b"id,a\n1,\"x\n1,y\n", "unique(id)", "never closes"),
        (b"id,a\n1,caf\xe9\n", "unique(id)", "not UTF-8"),
        (b"i\0d\0\n\x001\0\n\0", "unique(id)", "--encoding"),
        (b"id,a\n1,\"x\"y\n", "unique(id)", "stray quote"),
        (
            b"id,a\n1,1.5\n2,\"1,5\"\n",
            "between(a, 0, 9)",
            "two spellings",
        ),
        (b"id,region\n1,NA\n", "not_null(region)", "--null NA"),
        (b"\"id\n1\n1\n", "row_count(<, 1)", "quote"),
        (b"", "unique(id)", "empty"),
        (b"1,ann\n1,bob\n", "unique(id)", "no header"),
        (b"id,ID\n1,1\n2,1\n", "unique(id)", "more than once"),
        (
            b"id,day\n1,01/02/2026\n",
            "compare(day, >, 2026-01-15)",
            "day first or month first",
        ),
        (
            b"id,day\n1,01/02/2026\n",
            "unique(id) where day > '2026-01-15'",
            "day first or month first",
        ),
        (
            b"id;total\n1;1.234\n",
            "between(total, 0, 10)",
            "thousands or a decimal",
        ),
    ] {
        project.write("a.csv", bytes);
        let errors = check(&project, "a.csv", &[rule], 2)["errors"].to_string();
        assert_mentions(&errors, &[cause]);
        assert!(!errors.contains("ignore_errors"), "{errors}");
    }
}

#[test]
fn values_far_past_the_sample_get_the_right_verdict() {
    let project = Sandbox::new();
    project.write(
        "a.csv",
        format!(
            "a,b,day\n{}0.4,unknown,13/02/2026\n",
            "0,1,01/02/2026\n".repeat(100_000)
        ),
    );
    let rules = [
        "check(a, a = 0)",
        "between(b, 0, 9)",
        "compare(day, >=, 2026-02-01)",
        "valid_type(b, INTEGER)",
    ];
    let report = check(&project, "a.csv", &rules, 1);
    assert_eq!(
        checks(&report)
            .iter()
            .map(|check| &check["violations"])
            .collect::<Vec<_>>(),
        [1, 1, 0, 1]
    );
}

#[test]
fn a_json_array_after_a_byte_order_mark_is_still_its_rows() {
    let project = Sandbox::new();
    project.write("a.json", "\u{feff}[\r\n{\"id\": 1},\r\n{\"id\": 1}]");
    assert_eq!(
        check_statuses(&check(
            &project,
            "a.json",
            &["row_count(=, 2)", "unique(id)"],
            1
        )),
        ["passed", "failed"]
    );
}

#[test]
fn empty_rows_are_judged_and_named() {
    let project = Sandbox::new();
    project.write("a.csv", "id;a\n1;x\n;\n;\n");
    let report = check(&project, "a.csv", &["primary_key(id)"], 1);
    assert_mentions(
        checks(&report)[0]["message"].as_str().unwrap(),
        &["2 rows with no value at all"],
    );
}

#[test]
fn rows_are_never_skipped_as_a_title() {
    let project = Sandbox::new();
    for text in [
        "id,v\n1,a\n1,b\nid,v,w\n2,c,d\n3,c,d\n",
        "id,v\n1,a\n\nid,v,w\n2,c,d\n3,c,d\n",
        "id\n1\n1\nid,v\n2,c\n3,c\n4,c\n",
        "name\nSmith, John\nDoe, Jane\nRoe, Ann\n",
        "id,name\nx,Doe,Jane\n2,Roe,Ann\n",
    ] {
        project.write("a.csv", text);
        assert_mentions(
            &check(&project, "a.csv", &["row_count(>, 0)"], 2)["errors"].to_string(),
            &["values: "],
        );
    }
}

#[test]
fn lines_that_are_a_title_or_rows_are_an_error_until_a_check_names_a_column() {
    let project = Sandbox::new();
    project.write("parent.csv", "id\n1\n");
    for text in [
        "ann,,\nbob,,\ncy,Oslo,red\ndi,Rome,blue\n",
        "ann,,\ncy,,red\ndi,Rome,blue\n",
        "ann,,\nbob,,\n\ncy,Oslo,red\ndi,Rome,blue\n",
        "A1,,\nA2,Oslo,none\nA3,Rome,5\n",
        "#1,,\n#2,,\nx,Oslo,red\n",
    ] {
        project.write("a.csv", text);
        let reports = [
            ("a.csv", "row_count(<, 9)"),
            ("parent.csv", "reconcile_count(a.csv)"),
        ];
        for report in reports.map(|(file, rule)| check(&project, file, &[rule], 2)) {
            assert_mentions(
                &report["errors"].to_string(),
                &["skipped line", "could be rows"],
            );
        }
        check(&project, "a.csv", &["not_null(column1)"], 2);
    }
    project.write("a.csv", "Customers,,\nname,city,colour\ndi,Rome,blue\n");
    check(&project, "a.csv", &["row_count(=, 1)", "unique(Name)"], 0);
    project.text(&["profile", "a.csv", "--suggest"], 0);
    for text in [
        "Customers,,\n,,\nname,city,colour\ndi,Rome,blue\n",
        "Customers,,\nMay,,\nid,city,colour\n1,Rome,blue\n",
    ] {
        project.write("a.csv", text);
        check(&project, "a.csv", &["row_count(=, 1)"], 0);
    }
}

#[test]
fn a_skipped_title_is_reported() {
    let project = Sandbox::new();
    project.write("a.csv", "Orders, March\nid,v,w\nA1,a,b\nA2,a,b\n");
    let note = ["skipped line 1 of a.csv"];
    assert_mentions(
        &check(&project, "a.csv", &["row_count(=, 2)"], 0)["warnings"].to_string(),
        &note,
    );
    assert_mentions(&project.text(&["profile", "a.csv"], 0), &note);
}

#[test]
fn json_values_are_judged_as_they_are_written() {
    let project = Sandbox::new();
    project.write(
        "a.json",
        r#"[{"id": "A1", "n": 12345678901234567890123, "x": 1, "d": "01-02-2026", "iso": "2026-02-01", "no": null},
            {"id": "7", "n": 12345678901234567890124, "x": 1.0, "list": [], "deep": {"a b": 1, "c": null}},
            {"id": 7, "n": 1, "x": 2.5}, {"id": "", "n": 2, "x": 3}]"#,
    );
    let rules = [
        "unique(id)",
        "not_empty(id)",
        "unique(x)",
        "unique(n)",
        "sum(x, =, 7.5)",
        "check(y, year(iso) = 2026) where x = 1 and iso is not null",
    ];
    let report = check(&project, "a.json", &rules, 1);
    assert_eq!(
        check_statuses(&report),
        ["failed", "failed", "failed", "passed", "passed", "passed"]
    );
    for rule in [
        "compare(d, >, 2026-01-15)",
        "unique(id) where d > '2026-01-15'",
    ] {
        assert_mentions(
            &check(&project, "a.json", &[rule], 2)["errors"].to_string(),
            &["01-02-2026"],
        );
    }
    project.text(&["profile", "a.json"], 0);
    project.write("a.json", r#"["7", 7, "a"]"#);
    assert_eq!(
        checks(&check(&project, "a.json", &["unique(json)"], 1))[0]["violations"],
        2
    );
    project.write("a.json", r#"[{"id": 1.5}, {"ID": 1.5}]"#);
    assert_mentions(&project.text(&["profile", "a.json"], 2), &["only in case"]);
}

#[test]
fn a_standard_date_starts_with_its_whole_year() {
    let project = Sandbox::new();
    project.write(
        "a.csv",
        format!("d\n{}13/01/26\n", "2019-01-01\n".repeat(2000)),
    );
    assert_mentions(
        &check(&project, "a.csv", &["compare(d, <, 2020-01-01)"], 2)["errors"].to_string(),
        &["13/01/26"],
    );
}

#[test]
fn a_marker_is_null_among_numbers_and_text_among_text() {
    let project = Sandbox::new();
    project.write(
        "a.csv",
        "land,n,day,none\nSE,1,2026-01-01,NULL\nNA,n/a,\\N,NA\nNO, ,#N/A,\n",
    );
    project.write(
        "a.json",
        r#"[{"land": "NA", "n": 1}, {"land": "SE", "n": "NA"}]"#,
    );
    let nulls = |arguments: &[&str]| {
        let report = project.json(&[&["profile"], arguments].concat(), 0);
        let columns = report["models"][0]["profile"]["columns"]
            .as_array()
            .unwrap()
            .iter();
        columns
            .map(|column| column["null_count"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(nulls(&["a.csv"]), [0, 2, 2, 3]);
    assert_eq!(
        nulls(&["a.csv", "--null", "NA", "--null", "SE"]),
        [2, 2, 2, 3]
    );
    assert_eq!(nulls(&["a.json"]), [0, 1]);
    project.write("rowgate.toml", "[files]\nnull = 'NA'");
    assert_eq!(nulls(&["a.json"]), [1, 1]);
}

#[test]
fn an_encoding_is_named_and_a_byte_order_mark_wins() {
    let project = Sandbox::new();
    let utf16 = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    };
    project.write("in/day=1/a.csv", b"name;n\r\nK\xf6ln;1\r\n");
    project.write("in/day=2/a.csv", utf16("name;n\r\n\"Köln\";2\r\n"));
    project.write("in/day=1/a.json", b"{\"name\": \"K\xf6ln\", \"n\": 1}");
    project.write("in/day=2/a.json", utf16(r#"[{"name": "Köln", "n": 2}]"#));
    for glob in ["in/*/*.csv", "in/*/*.json"] {
        let rules = [
            "-c",
            "in_list(name, 'Köln')",
            "-c",
            "check(n, n = day)",
            "-c",
            "row_count(=, 2)",
        ];
        assert_mentions(
            &project.text(&[&["check", glob], &rules[..]].concat(), 2),
            &["day=1", "not UTF-8", "--encoding"],
        );
        project.text(
            &[&["check", glob, "--encoding", "latin-1"], &rules[..]].concat(),
            0,
        );
    }
    assert_mentions(
        &project.text(&["profile", "in/*/*.csv", "--encoding", "klingon"], 2),
        &["no encoding called"],
    );
}

#[test]
fn a_workbook_is_refused_by_name() {
    assert_mentions(
        &Sandbox::new().text(&["check", "May.xlsx", "-c", "unique(id)"], 2),
        &["May.xlsx", "as CSV"],
    );
}

#[test]
fn a_large_file_is_surveyed_in_parts_even_if_values_hold_line_breaks() {
    let project = Sandbox::new();
    let note = "a,1\n".repeat(500);
    project.write(
        "a.csv",
        format!("note,n\n{}x,2.5\n", format!("\"{note}\",1\n").repeat(4500)),
    );
    assert_eq!(
        failure(&project, "a.csv", "check(n, typeof(n) = ''DOUBLE'')"),
        None
    );
    assert_eq!(failure(&project, "a.csv", "sum(n, =, 4502.5)"), None);
}
