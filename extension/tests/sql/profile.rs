//! `rowgate.profile`

use crate::host::Host;

#[test]
fn a_small_table_is_counted_exactly() {
    let host = Host::new();
    host.execute(
        "CREATE TEMP TABLE t AS SELECT i AS id, nullif(i % 4, 0) AS \"it's\", [i % 2] AS list FROM range(10) r(i)",
    );
    let columns = "column_name, row_count, null_count, distinct_count, uniqueness, is_estimate";
    assert_eq!(
        host.rows(&format!("SELECT {columns} FROM rowgate.profile('t')")),
        [
            "id|10|0|10|1.0|false",
            "it's|10|3|3|0.4|false",
            "list|10|0|2|0.2|false"
        ]
    );
    host.execute("DELETE FROM t");
    assert_eq!(
        host.rows("FROM rowgate.profile('t') LIMIT 1"),
        ["id|0|0|0|1.0|false"]
    );
}

#[test]
fn past_a_million_rows_only_what_could_be_a_key_is_exact() {
    let host = Host::new();
    host.execute(
        "CREATE TABLE t AS SELECT 'k' || greatest(i, 1) AS id, 'v' || i // 2 AS half FROM range(1000000) r(i)",
    );
    let counts = |arguments: &str| {
        let exact_count = "if(is_estimate, NULL, distinct_count)";
        // Five standard errors, since the hash of a text is seeded anew in each process.
        let is_near = "abs(distinct_count / if(column_name = 'id', 1e6, 5e5) - 1) < 0.041";
        host.rows(&format!(
            "SELECT {exact_count}, {is_near} FROM rowgate.profile({arguments})"
        ))
    };
    assert_eq!(counts("'t'"), ["999999|true", "500000|true"]);
    host.execute("INSERT INTO t VALUES (NULL, NULL)");
    assert_eq!(counts("'t'"), ["999999|true", "NULL|true"]);
    assert_eq!(counts("'t', exact := true"), ["999999|true", "500000|true"]);
    assert_eq!(counts("'t', exact := false"), ["NULL|true", "NULL|true"]);
}

#[test]
fn no_row_of_a_file_is_dropped_to_make_it_fit() {
    let host = Host::new();
    let path = host.folder.path().join("a.csv");
    let rows = |text: &str| {
        std::fs::write(&path, text).unwrap();
        host.rows(&format!(
            "SELECT max(row_count) FROM rowgate.profile('{}')",
            path.display()
        ))
    };
    assert_eq!(rows("id,a\n1,'x\n2,y'\n3,z\n"), ["3"]);
    std::fs::write(&path, "id,a\n1,2\n1,3\n2,5,6\n4,5,6\n5,5,6\n6,6,6\n").unwrap();
    let error = host
        .try_rows(&format!("FROM rowgate.profile('{}')", path.display()))
        .unwrap_err();
    assert!(error.contains("line 4"), "{error}");
}
