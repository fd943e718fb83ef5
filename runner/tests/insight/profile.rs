//! `rowgate profile`

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_mentions, checks};

fn profile(project: &Sandbox, arguments: &[&str], code: i32) -> Value {
    project.json(&[&["profile"], arguments].concat(), code)["models"][0]["profile"].clone()
}

fn each(profile: &Value, field: &str) -> Value {
    profile["columns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|column| column[field].clone())
        .collect()
}

fn table(query: &str) -> Sandbox {
    let project = Sandbox::new();
    project.execute(&format!("CREATE TABLE t AS {query}"));
    project
}

#[test]
fn counts_agree_with_sql_for_every_kind_of_column() {
    let project = table(
        "SELECT i AS id, nullif(i % 4, 0) AS n, [i % 3] AS list, if(i < 5, 'a', 'A') COLLATE NOCASE AS word,
           NULL::DATE AS nothing FROM range(10) r(i)",
    );
    let found = profile(&project, &["t"], 0);
    assert_eq!(each(&found, "distinct_count"), json!([10, 3, 3, 1, 0]));
    assert_eq!(each(&found, "null_count"), json!([0, 3, 0, 0, 10]));
    assert_eq!(each(&found, "uniqueness"), json!([1.0, 0.4, 0.3, 0.1, 0.1]));
    assert_eq!(
        found["columns"][1]["duplicates"][0],
        json!({"values": {"n": 1}, "occurrences": 3})
    );
    assert_eq!(found["keys"], json!([["id"]]));
    let together = profile(
        &project,
        &["t", "--columns", "N, word", "--columns", "id, n"],
        0,
    );
    assert_eq!(each(&together, "uniqueness"), json!([0.4, 1.0]));
    assert_mentions(
        &project.text(&["profile", "t", "--columns", "wrd"], 2),
        &["did you mean `word`"],
    );
}

#[test]
fn a_large_table_is_estimated_except_for_what_could_be_a_key() {
    let project = table(
        "SELECT least(i, 1199998) AS id, least(i, 1199998) % 300000 AS n, i % 600000 AS half, i // 600000 AS part FROM range(1200000) r(i)",
    );
    let found = profile(&project, &["t"], 0);
    assert_eq!(
        each(&found, "is_estimate"),
        json!([false, true, true, true])
    );
    assert_eq!(found["columns"][0]["distinct_count"], 1_199_999);
    assert_eq!(
        found["columns"][0]["duplicates"],
        json!([{"values": {"id": 1_199_998}, "occurrences": 2}])
    );
    // Four standard errors.
    assert!(
        (found["columns"][1]["distinct_count"].as_f64().unwrap() / 300_000.0 - 1.0).abs() < 0.033
    );
    // (id, part) and (id, n) repeat only in the last row, which no sample holds.
    assert_eq!(found["keys"], json!([["id", "half"]]));
    assert_eq!(
        each(&profile(&project, &["t", "--exact"], 0), "distinct_count"),
        json!([1_199_999, 300_000, 600_000, 2])
    );
    let declared = profile(&project, &["t", "--approx", "--key", "half"], 1);
    assert_eq!(
        each(&declared, "is_estimate"),
        json!([true, true, false, true])
    );
}

#[test]
fn the_smallest_keys_are_found() {
    let project =
        table("SELECT a, b, c, 0 AS same FROM range(20) x(a), range(20) y(b), range(20) z(c)");
    assert_eq!(
        profile(&project, &["t"], 0)["keys"],
        json!([["a", "b", "c"]])
    );
    project.execute("INSERT INTO t VALUES (19, 19, 19, 0)");
    assert_mentions(
        &project.text(&["profile", "t"], 0),
        &["No key of up to three columns"],
    );
    project.execute("DELETE FROM t");
    assert_eq!(
        each(&profile(&project, &["t", "--suggest"], 0), "row_count"),
        json!([0, 0, 0, 0])
    );
}

#[test]
fn a_models_key_is_an_alert_and_its_private_values_are_masked() {
    let model = "-- @constraint: primary_key(id)\n-- @constraint: not_null(name)\n--   tags: pii\nSELECT 1 AS id, 'ann' AS name";
    let project = Sandbox::with_models(&[("m", model)]);
    project.text(&["run"], 0);
    project.text(&["profile", "m"], 0);
    project.execute("INSERT INTO m FROM m");
    let report = project.json(&["profile", "m", "--suggest"], 1);
    assert_eq!(checks(&report)[0]["diagnosis"]["cause"], "reload");
    assert!(!report.to_string().contains("ann"), "{report}");
}

#[test]
fn suggestions_can_be_pasted_into_a_model() {
    let project = Sandbox::new();
    let row = |n: i32| {
        format!(
            "{n},u{n}@example.com,{},{}\n",
            ["it's", "\"a, b\""][n as usize % 2],
            2 - n
        )
    };
    project.write(
        "a.csv",
        format!(
            "order id,mail,select,balance\n{}",
            (0..6).map(row).collect::<String>()
        ),
    );
    let text = project.text(&["profile", "a.csv", "--suggest"], 0);
    assert_mentions(
        &text,
        &[
            "primary_key(\"order id\")",
            "email(mail)",
            "in_list(select, ['a, b', 'it''s'])",
        ],
    );
    assert!(
        !text.contains("compare(balance") && !text.contains("uuid("),
        "{text}"
    );
    project.model(
        "m",
        &format!("{}FROM 'a.csv'", &text[text.find("-- @").unwrap()..]),
    );
    assert_eq!(
        checks(&project.json(&["run"], 0)).len(),
        text.matches("-- @").count()
    );
}

#[test]
fn files_and_globs_are_profiled() {
    let project = Sandbox::new();
    project.write("a.csv", "v\n1.1\n1.10\n");
    project.write("b.csv", "v\n1.1\n");
    project.write("a.jsonl", "{\"v\": {\"a\": 1}}\n{\"v\": {\"a\": 2}}\n{}\n");
    project.execute(&format!(
        "COPY (SELECT i % 2 AS v FROM range(3) r(i)) TO '{}'",
        project.path("a.parquet").display()
    ));
    for file in ["*.csv", "a.jsonl", "a.parquet"] {
        let found = profile(&project, &[file], 0);
        assert_eq!(
            (
                &each(&found, "row_count")[0],
                &each(&found, "distinct_count")[0]
            ),
            (&json!(3), &json!(2)),
            "{file}"
        );
    }
}

#[test]
fn a_type_fits_every_row_of_a_text_file() {
    let project = Sandbox::new();
    project.write(
        "a.csv",
        format!("a,b,c,d\n{}1.5,x,\"1,5\",2\n", "1,1,1,1\n".repeat(5000)),
    );
    let report = project.json(&["profile", "a.csv", "--suggest"], 0);
    let columns = report["models"][0]["profile"]["columns"]
        .as_array()
        .unwrap();
    let types: Vec<_> = columns
        .iter()
        .map(|column| &column["column_type"])
        .collect();
    assert_eq!(types, ["DOUBLE", "VARCHAR", "DOUBLE", "BIGINT"]);
}

#[test]
fn the_most_frequent_duplicates_are_those_that_sql_finds() {
    let project = table(
        "SELECT nullif((hash(i) % 900)::INT - 400, 7) AS n, (i // 2)::UINTEGER AS pairs,
           nullif(['\"å\"', 'Z', 'a', 'more than twelve bytes', ''][1 + i % 5], 'a') AS word
         FROM range(130000) r(i)",
    );
    let found = profile(&project, &["t", "--top", "3"], 0);
    for (at, name) in ["n", "pairs", "word"].into_iter().enumerate() {
        let shown = |duplicate: &Value| {
            let value = &duplicate["values"][name];
            let text = value.as_str().map_or(value.to_string(), str::to_owned);
            format!("{text}|{}", duplicate["occurrences"])
        };
        let duplicates = found["columns"][at]["duplicates"].as_array().unwrap();
        let plain = format!(
            "SELECT {name}, count(*) FROM t WHERE {name} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3"
        );
        assert_eq!(
            duplicates.iter().map(shown).collect::<Vec<_>>(),
            project.rows(&plain)
        );
    }
}
