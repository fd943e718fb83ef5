//! `references` against an anti-join.

use crate::host::{Host, SETTINGS};

#[test]
fn every_path_agrees_with_an_anti_join() {
    let keys = [
        "{}",
        "{} * 1000003",
        "'key ' || {}",
        "({})::HUGEINT << (60 * ({} % 2))",
    ];
    // Few parents, many parents, and children that are mostly one key.
    let sizes = [
        (0, "i % 9"),
        (900, "(hash(i) % 1000)::BIGINT"),
        (290_000, "(hash(i) % 300000)::BIGINT"),
        (290_000, "299999 - i"),
        (290_000, "if(i % 4 = 0, i, 290001 - i % 4)"),
    ];
    let host = Host::new();
    for (key, (parents, child)) in keys
        .into_iter()
        .flat_map(|key| sizes.map(|size| (key, size)))
    {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE p AS SELECT if(i = 5, NULL, {}) AS id, i % 2 AS part FROM range({parents}) r(i);
             CREATE OR REPLACE TABLE t AS SELECT if(i % 1000 = 0, NULL, {}) AS k, nullif(i % 3, 2) AS part FROM range(300000) r(i)",
            key.replace("{}", "i"),
            key.replace("{}", &format!("({child})")),
        ));
        for setting in SETTINGS {
            host.assert_violations(
                "references(k, p, id)",
                "SELECT count(k) FROM t ANTI JOIN p ON k = id",
                setting,
            );
        }
        let plain = "SELECT count(k) FROM t ANTI JOIN p ON k = id AND t.part = p.part WHERE t.part IS NOT NULL";
        host.assert_violations("references('k, part', p, 'id, part')", plain, SETTINGS[1]);
    }
}

#[test]
fn different_types_compare_without_rounding() {
    let host = Host::new();
    for (child, parent, verdict) in [
        ("7::TINYINT", "7::BIGINT", "true|0"),
        ("-1", "18446744073709551615::UBIGINT", "false|1"),
        ("9007199254740993", "9007199254740992::DOUBLE", "false|1"),
        ("9007199254740992", "9007199254740992::DOUBLE", "true|0"),
        ("1.2", "1", "false|1"),
        ("1.50", "1.5", "true|0"),
        ("1.5", "0.15", "false|1"),
        (
            "TIMESTAMP '2026-01-01 00:00:01'",
            "DATE '2026-01-01'",
            "false|1",
        ),
        (
            "TIMESTAMP_S '2026-01-01'",
            "TIMESTAMP_NS '2026-01-01'",
            "true|0",
        ),
        ("'b'::ENUM('a', 'b')", "'b'::ENUM('b')", "true|0"),
        ("'OAK'", "'oak' COLLATE NOCASE", "true|0"),
        ("upper(md5('x')::UUID::VARCHAR)", "md5('x')::UUID", "true|0"),
        ("'no uuid'", "md5('x')::UUID", "false|1"),
    ] {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT {child} AS k; CREATE OR REPLACE TABLE p AS SELECT {parent} AS id"
        ));
        assert_eq!(
            host.verdict("references(k, p, id)").unwrap(),
            verdict,
            "{child} in {parent}"
        );
    }
    host.execute("CREATE OR REPLACE TABLE t AS SELECT 7 AS k; CREATE OR REPLACE TABLE p AS SELECT '007' AS id");
    let error = host.verdict("references(k, p, id)").unwrap_err();
    assert!(
        error.contains("INTEGER") && error.contains("VARCHAR"),
        "{error}"
    );
}
