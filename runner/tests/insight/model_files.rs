//! Data files in a model: by name, and through the model's own call of a reader.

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
