//! Data files in a model: by name, and through the model's own call of a reader.

use super::extension_files::failure;
use crate::support::{Sandbox, assert_mentions};

const TYPES: &str = "SELECT column_name, column_type FROM (DESCRIBE t)";

fn project_with(file: &str, text: impl AsRef<[u8]>, query: &str) -> Sandbox {
    let project = Sandbox::with_models(&[("t", query)]);
    project.write(file, text);
    project
}

/// A header, more rows than any sample holds, and a last row.
fn with_late_row(header: &str, usual: &str, last: &str) -> String {
    format!(
        "{header}\n{}{last}\n",
        format!("{usual}\n").repeat(1_200_000 / usual.len())
    )
}

#[test]
fn a_clean_file_gets_the_types_that_duckdb_gives_it() {
    let csv = "n,big,x,flag,answer,zip,phone,day,clock,at,zoned,nothing,n\n\
               1,12345678901234567890,1.5,true,yes,007,+4612,2026-01-31,10:00,2026-01-31 10:00:00,2026-01-31T10:00:00Z,,a\n\
               -2,1,1e3,False,no,1,+4613,2026-02-01,10:00:01,2026-02-01T10:00:00.5,2026-01-31 10:00:00+02,,b\n";
    let json = r#"{"n": 1, "big": 18446744073709551615, "x": 1, "ok": true, "s": "7", "day": "2026-01-31", "clock": "10:00:00",
                   "at": "2026-01-31T10:00:00", "zoned": "2026-01-31T10:00:00.5Z", "id": "0f8fad5b-d9cb-469f-a165-70867728950e",
                   "list": [1, 2.5], "none": [], "deep": {"day": "2026-01-31", "more": [{"a b": 1}]}, "mixed": {"a": 1}}
                  {"x": NaN, "deep": null, "list": [3,], "mixed": 2,}"#;
    for (file, text) in [
        ("a.csv", csv),
        ("a.json", json),
        ("b.csv", "31/01/2026,2,3,4,5,6,7,8,9,10,11\n"),
    ] {
        let project = project_with(file, text, &format!("FROM '{file}'"));
        project.text(&["run"], 0);
        let by_duckdb = format!("FROM '{}'", project.path(file).display());
        assert_eq!(
            project.rows(TYPES),
            project.rows(&TYPES.replace(" t)", &format!(" {by_duckdb})")))
        );
        assert_eq!(project.rows("FROM t"), project.rows(&by_duckdb));
    }
}

#[test]
fn a_late_value_is_neither_rounded_nor_lost() {
    for (usual, last, stored) in [
        ("10000000", "2.6", "2.6"),
        ("10000000", "007", "007"),
        ("10000000", "NA", "NULL"),
        ("1000000.5", "9007199254740993", "9007199254740993.0"),
        ("2026-01-01", "2026-01-01 10:30:00", "2026-01-01 10:30:00"),
        (
            "2026-01-01 00:00:00",
            "2026-01-01 00:00:00.123456789",
            "2026-01-01 00:00:00.123456789",
        ),
        ("10000000", "7\r", "7"),
    ] {
        let text = with_late_row("tag,v", &format!("usual,{usual}"), &format!("last,{last}"));
        let project = project_with("a.csv", text, "FROM 'a.csv'");
        project.text(&["run"], 0);
        assert_eq!(project.rows("SELECT v FROM t WHERE tag = 'last'"), [stored]);
    }
}

#[test]
fn rows_that_the_model_leaves_out_decide_the_types_too() {
    let text = with_late_row("tag,v", "usual,10000000", "last,2.6");
    for query in [
        "SELECT v FROM 'a.csv' WHERE tag = 'usual'",
        "SELECT v FROM 'a.csv' LIMIT 1",
    ] {
        let project = project_with("a.csv", &text, query);
        project.text(&["run"], 0);
        assert_eq!(project.rows(TYPES), ["v|DOUBLE"], "{query}");
    }
}

#[test]
fn a_file_is_found_however_the_query_names_it() {
    let project = project_with("in/orders.csv", "Orders\n\nid;total\n1;2,5\n", "");
    project.write("plain.csv", "Orders\n\nid;total\n1;2,5\n");
    for query in [
        "SELECT orders.total FROM 'in/orders.csv'",
        "SELECT 'é' AS e, o.total FROM \"in/orders.csv\" o JOIN plain.csv AS p USING (id)",
        "SELECT o.total FROM o: 'in/*.csv'",
        "SELECT total FROM'plain.csv'AS p(n, total)",
        "WITH \"plain.csv\" AS (SELECT 2.5 AS total) FROM 'plain.csv'",
        "SELECT \"1\" AS total FROM (PIVOT 'plain.csv' ON id USING sum(total))",
    ] {
        project.model("t", query);
        project.text(&["run"], 0);
        assert_eq!(project.rows("SELECT total FROM t"), ["2.5"], "{query}");
    }
    project.model("t", "FROM 'plain.csv'\nWHERE totl > 0");
    assert_eq!(project.json(&["run"], 2)["errors"][0]["line"], 2);
}

#[test]
fn an_ambiguous_column_gives_calls_that_read_it() {
    for (text, readings) in [
        ("id;v\n1;12.500\n", ["12500.0", "12.5"]),
        ("id,v\n1,01/02/2026\n", ["2026-02-01", "2026-01-02"]),
    ] {
        let project = project_with("a.csv", text, "SELECT id FROM 'a.csv'");
        project.text(&["run"], 0);
        project.model("t", "-- @kind: view\nFROM 'a.csv'");
        project.text(&["run"], 2);
        project.model("t", "FROM 'a.csv'");
        let report = project.json(&["run"], 2);
        let calls = report["errors"][0]["message"]
            .as_str()
            .unwrap()
            .split("read_csv(")
            .skip(1);
        assert_eq!(calls.clone().count(), 2);
        for (call, reading) in calls.zip(readings) {
            project.model(
                "t",
                &format!("FROM read_csv({})", call.split(')').next().unwrap()),
            );
            project.text(&["run"], 0);
            assert_eq!(project.rows("SELECT v FROM t"), [reading]);
        }
    }
}

#[test]
fn a_models_own_call_keeps_its_options_and_every_value() {
    let project = project_with("a.csv", with_late_row("tag,v", "usual,1", "last,2.6"), "");
    project.write(
        "a.json",
        with_late_row(
            "",
            r#"{"tag": "usual", "v": 1}"#,
            r#"{"tag": "last", "v": 2.6}"#,
        ),
    );
    project.write("b.csv", "tag,v\n#1,'a\nlast,b'\n");
    for (call, stored) in [
        ("read_csv_auto('a' || '.csv')", "2.6"),
        (
            "read_csv(['a.csv'], sample_size => 10, nullstr := '1')",
            "2.6",
        ),
        ("read_csv('a.csv', types = {'v': 'INTEGER'})", "3"),
        ("read_json('a.json')", "2.6"),
        ("read_csv('b.csv')", "b'"),
    ] {
        project.model("t", &format!("FROM {call}"));
        project.text(&["run"], 0);
        assert_eq!(
            project.rows("SELECT v FROM t WHERE tag = 'last'"),
            [stored],
            "{call}"
        );
    }
    for (file, text, cause) in [
        (
            "c.csv",
            "id,n\n1,5\n3,3,x\n4,4,y\n5,5,z\n",
            "more or fewer values",
        ),
        ("c.csv", "n\n0.5\n9007199254740993\n", "would round"),
        ("c.json", r#"{"n": 12345678901234567890123}"#, "would round"),
    ] {
        project.write(file, text);
        project.model("t", &format!("FROM read_{}('{file}')", &file[2..]));
        assert_mentions(&project.text(&["run"], 2), &[file, cause]);
    }
}

#[test]
fn later_parquet_files_are_not_cast_to_the_first_ones_types() {
    let project = Sandbox::new();
    let path = |name: &str| project.path(name).display().to_string();
    project.execute(&format!(
        "COPY (SELECT 1 AS v) TO '{}'; COPY (SELECT 2.6::DOUBLE AS v) TO '{}'",
        path("a.parquet"),
        path("b.parquet")
    ));
    for query in ["FROM '*.parquet'", "FROM read_parquet('*.parquet')"] {
        project.model("t", query);
        project.text(&["run"], 0);
        assert_eq!(project.rows("SELECT max(v) FROM t"), ["2.6"], "{query}");
    }
}

#[test]
fn a_view_follows_its_files_and_never_rounds() {
    let project = project_with("in/a.csv", "id;n\n1;NA\n2;5\n", "");
    project.model(
        "t",
        &format!(
            "-- @kind: view\nFROM '{}'",
            project.path("in/*.csv").display()
        ),
    );
    project.text(&["run"], 0);
    project.write("in/b.csv", "n;id\n7;3\n");
    assert_eq!(project.rows("FROM t ORDER BY id"), ["1|NULL", "2|5", "3|7"]);
    project.write("in/b.csv", "n;id\n7.5;3\n");
    let error = project
        .connect()
        .execute_batch("SELECT sum(n) FROM t")
        .unwrap_err()
        .to_string();
    assert_mentions(&error, &["column n holds '7.5'"]);
}

#[test]
fn a_skipped_title_is_reported_and_a_doubtful_one_needs_a_named_column() {
    let project = project_with(
        "a.csv",
        "Customers,,\nname,city,colour\ndi,Rome,blue\n",
        "FROM 'a.csv'",
    );
    assert_mentions(&project.text(&["run"], 2), &["could be rows"]);
    for query in [
        "SELECT name FROM 'a.csv'",
        "-- @constraint: unique(name)\nFROM 'a.csv'",
    ] {
        project.model("t", query);
        assert_mentions(&project.text(&["run"], 0), &["skipped line 1 of a.csv"]);
    }
}

#[test]
fn a_batch_keeps_its_text_where_the_table_holds_text() {
    for query in [
        "FROM 'a.csv'",
        "SELECT id, code AS key, 2 * n AS n FROM 'a.csv' WHERE n > 0",
    ] {
        let column = if query.contains("key") { "key" } else { "code" };
        let project = project_with(
            "a.csv",
            "id,n,code\n1,0.5,A1\n",
            &format!("-- @kind: append\n{query}"),
        );
        project.text(&["run"], 0);
        let codes = ["1.10", "yes", "12E3", "13.02.2026", "01/02/2026", "10:30"];
        for code in codes {
            project.write("a.csv", format!("id,n,code\n2,1.50,{code}\n"));
            project.text(&["run"], 0);
        }
        assert_eq!(
            project.rows(&format!("SELECT {column} FROM t WHERE id = 2")),
            codes
        );
    }
}

#[test]
fn a_batch_of_only_markers_is_null_where_the_table_holds_numbers() {
    let project = project_with("a.csv", "code,v\na,1.5\n", "-- @kind: append\nFROM 'a.csv'");
    project.text(&["run"], 0);
    project.write("a.csv", "code,v\nb,NA\n");
    project.text(&["run"], 0);
    assert_eq!(project.rows("FROM t"), ["a|1.5", "b|NULL"]);
}

#[test]
fn the_call_that_is_offered_changes_no_other_column() {
    let json = r#"{"d": "01/02/2026", "n": 12345678901234567890123, "iso": "2026-03-04"}"#;
    for (file, text, others, stored) in [
        (
            "a.csv",
            "id;amt;b;ip;x\n1;1.234;1,5;10.0.0.1;1.5\n",
            "id + 1, b, ip, x",
            "2|1,5|10.0.0.1|1.5",
        ),
        (
            "a.csv",
            "d,c,x,iso\n01/02/2026,NO,1.5,2026-03-04\n",
            "c, x * 2, iso",
            "NO|3.0|2026-03-04",
        ),
        (
            "a.jsonl",
            json,
            "n, iso",
            "12345678901234567890123|2026-03-04",
        ),
    ] {
        let project = project_with(file, text, &format!("FROM '{file}'"));
        let report = project.json(&["run"], 2);
        let message = report["errors"][0]["message"].as_str().unwrap();
        let calls: Vec<&str> = message.split(" read_").skip(1).collect();
        assert_eq!(calls.len(), 2, "{message}");
        for call in calls {
            project.model(
                "t",
                &format!("FROM read_{})", call.split(')').next().unwrap()),
            );
            project.text(&["run"], 0);
            assert_eq!(project.rows(&format!("SELECT {others} FROM t")), [stored]);
        }
    }
}

#[test]
fn no_file_of_a_glob_decides_the_decimal_mark_of_another() {
    let project = project_with(
        "d/a.csv",
        "id;v\n1;1,5\n",
        "SELECT v FROM 'd/*.csv' ORDER BY id",
    );
    project.write("d/b.csv", "id,v\n2,1.234\n");
    assert_mentions(
        &project.text(&["check", "d/*.csv", "-c", "compare(v, >, 1.4)"], 2),
        &["two spellings"],
    );
    project.text(&["run"], 0);
    assert_eq!(project.rows("FROM t"), ["1,5", "1.234"]);
}

#[test]
fn a_view_does_not_take_a_later_short_year_for_the_year_26() {
    for (first, later) in [
        ("13.02.2026", "20.02.26"),
        ("2026-02-13 10:00:00", "26-02-20 10:00:00"),
    ] {
        let model = "-- @kind: view\n-- @constraint: compare(d, <, 2026-02-14)\nFROM 'a.csv'";
        let project = project_with("a.csv", format!("id,d\n1,{first}\n"), model);
        project.text(&["run"], 0);
        project.write("a.csv", format!("id,d\n1,{later}\n"));
        assert_mentions(&project.text(&["check"], 2), &[later]);
    }
}

#[test]
fn parquet_numbers_are_not_rounded_to_fit_the_floats_of_another_file() {
    let project = Sandbox::new();
    for folder in ["short", "long"] {
        project.write(&format!("{folder}/.keep"), "");
    }
    let write = |file: &str, value: &str| {
        project.execute(&format!(
            "COPY (SELECT 1 AS id, {value} AS v) TO '{}'",
            project.path(file).display()
        ));
    };
    for (whole, float) in [
        ("9007199254740993", "DOUBLE"),
        ("16777217", "FLOAT"),
        ("12345678901234567.89", "DOUBLE"),
    ] {
        write("short/0.parquet", "7");
        write("long/0.parquet", whole);
        write("short/1.parquet", &format!("0.5::{float}"));
        write("long/1.parquet", &format!("0.5::{float}"));
        for (query, code) in [
            ("FROM 'short/*.parquet'", 0),
            ("SELECT id FROM 'long/*.parquet'", 0),
            ("FROM 'long/*.parquet'", 2),
            ("FROM read_parquet('long/*.parquet')", 2),
        ] {
            project.model("t", query);
            assert_eq!(
                project.text(&["run"], code).contains("would round"),
                code == 2,
                "{query}"
            );
        }
        assert_mentions(
            &project.text(&["check", "long/*.parquet", "-c", "compare(v, >, 0)"], 2),
            &["would round"],
        );
        assert_mentions(
            &failure(&project, "long/*.parquet", "not_null(v)").unwrap(),
            &["would round"],
        );
        assert_eq!(failure(&project, "short/*.parquet", "not_null(v)"), None);
    }
}
