//! One set of cases, on both engines.

use rowgate_constraints::catalogue;
use serde_json::{Value, json};

use super::{Client, address, edges};
use crate::support::{Sandbox, assert_mentions, check_statuses, checks};

fn report(sandbox: &Sandbox, engine: &str, relation: &str, rules: &[&str]) -> Value {
    let mut command = sandbox.command(&["check", relation, "--engine", engine, "--format", "json"]);
    let output = command
        .args(rules.iter().flat_map(|rule| ["-c", rule]))
        .output()
        .unwrap();
    let report = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(checks(&report).len(), rules.len(), "{engine}: {report:#}");
    report
}

/// Each check on which the engines differ, or which either could not evaluate.
fn differences(sandbox: &Sandbox, relation: &str, rules: &[&str]) -> Vec<String> {
    let (duckdb, spark) = (
        report(sandbox, "duckdb", relation, rules),
        report(sandbox, &address(), relation, rules),
    );
    let counts = |check: &Value| {
        let samples = check["samples"].as_array().map(Vec::len);
        json!([
            check["status"],
            check["row_count"],
            check["violations"],
            check["sample_counts"],
            samples
        ])
    };
    let described = |check: &Value| {
        format!(
            "{} {} {}",
            counts(check),
            check["message"],
            check["samples"]
        )
    };
    let pairs = checks(&duckdb).into_iter().zip(checks(&spark));
    pairs
        .filter(|(duckdb, spark)| counts(duckdb) != counts(spark) || duckdb["status"] == "error")
        .map(|(duckdb, spark)| {
            format!(
                "{}\n{}\n{}\n\n",
                duckdb["rule"],
                described(duckdb),
                described(spark)
            )
        })
        .collect()
}

fn with_rows(query: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.execute(&format!(
        "CREATE TABLE t AS {query}; COPY t TO '{}'",
        sandbox.path("t.parquet").display()
    ));
    sandbox
}

#[track_caller]
fn assert_none(differences: impl Iterator<Item = String>) {
    let differences: String = differences.collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn the_catalogue_s_examples_agree_on_tables() {
    let client = Client::new();
    // Those need a published model, and are tested with such.
    let definitions = catalogue::ALL
        .iter()
        .filter(|definition| !definition.traits.needs_history);
    assert_none(definitions.flat_map(|definition| {
        let catalogue::Example {
            call,
            columns,
            rows,
            ..
        } = definition.example;
        let sandbox = with_rows(&format!("FROM (VALUES {rows}) AS v({columns})"));
        client.sql("DROP TABLE IF EXISTS t");
        client.sql(&format!(
            "CREATE TABLE t USING parquet LOCATION '{}'",
            sandbox.path("t.parquet").display()
        ));
        differences(&sandbox, "t", &[call])
    }));
}

#[test]
fn operands_columns_and_totals_agree() {
    let sandbox = with_rows(
        "SELECT i AS id, i / 4 AS x, {'mail': ['A', 'a', NULL][1 + i % 3] || i // 4, 'n': i % 3} AS who,
         if(i = 3, NULL, [{'qty': i + n, 'tags': if(n = 1, NULL, ['x', nullif('y', chr(115 + i::INT))])} FOR n IN range(i % 4)]) AS lines
         FROM range(12) r(i)",
    );
    let rules = [
        "not_null(who.mail)",
        "unique(lower(who.mail))",
        "unique(who.mail) per who.n",
        "compare(lines[].qty, <, 9)",
        "not_null(lines[].tags[])",
        "references(lines[].qty, t.parquet, id)",
        "references(id, t.parquet, who.n)",
        "columns(id INT8, x FLOAT8, who, name TEXT)",
        "has_columns(id INTEGER)",
        "median(id, =, 5.5)",
        "percentile(x, 90, <, 2.4)",
        "median(id, >, 5) per who.n",
        "stddev(x, <, 0.9)",
        "reconcile_sum(x, t.parquet, x)",
        "reconcile_sum(id, t.parquet, who.n, 10%) per id",
        "reconcile_count(t.parquet) per id where id > 1",
        "sequential_step(id * id, 1)",
    ];
    assert_none(differences(&sandbox, "t.parquet", &rules).into_iter());
}

#[test]
fn edge_cases_agree_on_parquet_files() {
    assert_none(
        edges::TABLES
            .iter()
            .flat_map(|(query, rules)| differences(&with_rows(query), "t.parquet", rules)),
    );
}

#[test]
fn edge_cases_agree_on_csv_files() {
    assert_none(edges::TEXT_FILES.iter().flat_map(|(text, rules)| {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", text);
        differences(&sandbox, "t.csv", rules)
    }));
}

#[test]
fn a_glob_is_one_relation() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.csv", "id,n\n1,5\n2,6\n");
    sandbox.write("in/b.csv", "id,n\n2,70\n");
    assert_none(differences(&sandbox, "in/*.csv", &["unique(id)", "max(n, <, 10)"]).into_iter());
    sandbox.write("in/c.csv", "n,id\n1,9\n");
    sandbox.text(
        &[
            "check",
            "in/*.csv",
            "-c",
            "unique(id)",
            "--engine",
            &address(),
        ],
        2,
    );
}

#[test]
fn a_late_value_widens_a_column_s_type() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", format!("id,n\n{}2,1.5\n", "1,1\n".repeat(4000)));
    assert_none(
        differences(&sandbox, "t.csv", &["check(n, n <= 1)", "between(n, 0, 1)"]).into_iter(),
    );
}

#[test]
fn profiles_and_diagnoses_agree() {
    let sandbox = with_rows(
        "SELECT i % 7 AS id, i // 7 AS source, nullif(i % 3, 0)::VARCHAR AS s FROM range(14) AS r(i)",
    );
    let [duckdb, spark] = ["duckdb", &address()].map(|engine| {
        let profile = sandbox.json(
            &[
                "profile",
                "t.parquet",
                "--key",
                "id",
                "--suggest",
                "--engine",
                engine,
            ],
            1,
        );
        let mut model = profile["models"][0].clone();
        model["seconds"].take();
        // It declares the columns, whose types each engine has its own names for.
        model["profile"]["suggestions"][0].take();
        model["profile"]["columns"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|column| drop(column["column_type"].take()));
        model
    });
    assert_eq!(spark["checks"][0]["diagnosis"]["cause"], "id_collision");
    assert_eq!(duckdb, spark);
}

#[test]
fn keys_follow_a_collation() {
    let (client, sandbox) = (Client::new(), Sandbox::new());
    client.clear("collated");
    client.sql("CREATE TABLE collated.t AS SELECT s COLLATE UTF8_LCASE AS s FROM VALUES ('a'), ('A'), ('b') AS v(s)");
    sandbox.execute("CREATE SCHEMA collated; CREATE TABLE collated.t (s VARCHAR COLLATE NOCASE)");
    sandbox.execute("INSERT INTO collated.t VALUES ('a'), ('A'), ('b')");
    let rules = [
        "unique(s)",
        "distinct_count(s, =, 2)",
        "in_list(s, 'a')",
        "like(s, a)",
        "matches(s, [a-z])",
    ];
    assert_none(differences(&sandbox, "collated.t", &rules).into_iter());
}

#[test]
fn what_spark_cannot_mean_is_refused_by_name_and_the_rest_is_judged() {
    let sandbox = with_rows("SELECT NULL::VARCHAR AS email, '0x1F' AS s, 1e20::DOUBLE AS d");
    sandbox.write(
        "macros/m.sql",
        "CREATE MACRO constraint_even(n) AS n % 2 = 0;",
    );
    let refused = [
        (r#"check(email, "email" IS NOT NULL)"#, "`email`"),
        (r#"not_null(email) where "s" = '0x1F'"#, "`s`"),
        ("even(d)", "constraint_even"),
        (r"matches(s, \p{Greek})", "Greek"),
        ("valid_type(s, UUID)", "UUID"),
        ("valid_type(s, INT)", "0x1F"),
        ("like(d, 1e%)", "DOUBLE"),
    ];
    let rules: Vec<&str> = refused
        .iter()
        .map(|(rule, _)| *rule)
        .chain(["check(email, `email` IS NOT NULL)"])
        .collect();
    let report = report(&sandbox, &address(), "t.parquet", &rules);
    assert_eq!(
        check_statuses(&report),
        [vec!["error"; refused.len()], vec!["failed"]].concat()
    );
    for (check, (_, name)) in checks(&report).into_iter().zip(refused) {
        assert_mentions(check["message"].as_str().unwrap(), &["Spark", name]);
    }
}

#[test]
fn a_file_that_spark_would_misread_is_refused() {
    for text in [
        "id\n1\n\n2\n",
        "Orders of May\nid,n\n1,2\n3,4\n",
        "1,2\n3,4\n",
        "id\r\n1\n1\r\n",
        "id,s\r\n1,\"a\r\nb\"\r\n",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", text);
        assert_mentions(
            &sandbox.text(
                &[
                    "check",
                    "t.csv",
                    "-c",
                    "row_count(>, 0)",
                    "--engine",
                    &address(),
                ],
                2,
            ),
            &["t.csv"],
        );
    }
}

#[test]
fn a_late_line_that_spark_would_misread_is_refused_with_its_cause() {
    let good: String = (0..4000).map(|row| format!("{row},x\n")).collect();
    for (last, cause) in [
        (&b"4000,\"y\n1,z\n"[..], "never closes"),
        (b"4000,\"y\n1,z\n2,\"w\n", "stray quote"),
        (b"4000,\"y\n1,\"z\"\n2,w\"\n", "stray quote"),
        (b"4000, \"x\"\n", "space"),
        (b"4000,x\r\n", "line ending"),
        (b"4000,\xe5\n", "UTF-8"),
        (b"4000,x,y\n", "too many"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", [b"a,b\n", good.as_bytes(), last].concat());
        let text = sandbox.text(
            &[
                "check",
                "t.csv",
                "-c",
                "not_null(b)",
                "--engine",
                &address(),
            ],
            2,
        );
        assert_mentions(&text, &["t.csv", cause]);
    }
}

#[test]
fn an_error_inside_a_shuffle_keeps_its_cause() {
    let arguments = [
        "check",
        "t.parquet",
        "-c",
        "sequential(s)",
        "--engine",
        &address(),
    ];
    assert_mentions(
        &with_rows("SELECT 'oak' AS s").text(&arguments, 2),
        &["oak"],
    );
}

#[test]
fn the_cluster_writes_the_offending_rows() {
    let sandbox = with_rows("SELECT unnest([1, 2, 2]) AS id");
    sandbox.text(
        &[
            "check",
            "t.parquet",
            "-c",
            "unique(id)",
            "--failures",
            "bad",
            "--engine",
            &address(),
        ],
        1,
    );
    assert_eq!(
        sandbox.rows(&format!(
            "FROM '{}'",
            sandbox.path("bad/*/*.parquet").display()
        )),
        ["2", "2"]
    );
}
