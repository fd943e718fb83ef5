//! Constraints that judge each group's keys, against two levels of `GROUP BY`.

use crate::host::{Host, SETTINGS};

/// Each rule, its violations in a group, and when a group fails.
const RULES: [(&str, &str, &str); 3] = [
    (
        "duplicate_percent(k, 10) per g",
        "sum(n - 1)",
        "10 * sum(n - 1) > sum(n)",
    ),
    (
        "primary_key(k) per g coverage 80%",
        "sum(if(n > 1 OR k IS NULL, n, 0))",
        "5 * sum(if(n > 1 OR k IS NULL, n, 0)) > sum(n)",
    ),
    (
        "distinct_count(k, >=, 4) per g",
        "NULL::INTEGER",
        "count(k) < 4",
    ),
];

/// No rows, few, many small groups, few large ones, both at once, few keys, a key that is its own
/// group, and few keys in few groups with some far from the rest.
#[test]
fn every_path_finds_the_failing_groups() {
    let shapes = [
        (0, "i", "i"),
        (900, "nullif(i % 70, 3)", "nullif(hash(i) % 40, 0)"),
        (300_000, "hash(i) % 60000", "nullif(hash(i, 1) % 30, 0)"),
        (
            300_000,
            "'group ' || i % 3",
            "hash(i) % (200000 * (1 + i % 3))",
        ),
        (
            300_000,
            "if(i % 2 = 0, NULL, i // 9)",
            "'a longer key ' || hash(i) % 900000",
        ),
        (300_000, "i // 30000", "nullif(i % (1 + i // 30000), 2)"),
        (300_000, "i * 9 // 10", "i * 9 // 10"),
        (
            300_000,
            "i % 10 - 5",
            "if(i % 50000 = 49999, i, (hash(i) % (i % 10 + 1))::BIGINT)",
        ),
    ];
    let host = Host::new();
    for (rows, group, key) in shapes {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT {group} AS g, {key} AS k FROM range({rows}) r(i)"
        ));
        for (rule, violations, fails) in RULES {
            let plain = format!(
                "SELECT coalesce(sum(n), 0), coalesce(sum(violations), 0), count(*) FILTER (fails) FROM (
                   SELECT sum(n) AS n, {violations} AS violations, {fails} AS fails
                   FROM (SELECT g, k, count(*) AS n FROM t GROUP BY g, k) GROUP BY g)"
            );
            let ours = format!(
                "SELECT row_count, coalesce(violations, 0), coalesce(regexp_extract(message, '(\\d+) groups? fail', 1).nullif(''), '0')
                 FROM rowgate.validate('t', ['{rule}'])"
            );
            for setting in SETTINGS {
                assert_eq!(
                    host.rows_under(setting, &ours),
                    host.rows(&plain),
                    "{rule} on {group} under {setting:?}"
                );
            }
        }
    }
}
