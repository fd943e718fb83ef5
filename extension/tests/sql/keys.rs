//! Key counts against `GROUP BY`.

use proptest::collection::vec;
use proptest::sample::select;

use crate::host::{Host, SETTINGS, Setting};
use crate::random::for_random;

/// For each type, a value made from the integer `n`.
const TYPES: [&str; 33] = [
    "n % 2 = 0",
    "(n % 256 - 128)::TINYINT",
    "(n % 256)::UTINYINT",
    "(n % 30000 - 9)::SMALLINT",
    "(n % 65536)::USMALLINT",
    "(n - 5)::INTEGER",
    "(4294967295 - n)::UINTEGER",
    "n * 3 - 100",
    "hash(n)",
    "if(n % 2 = 0, 9223372036854775807 - n, -9223372036854775807 - 1 + n)",
    "(n - 3)::HUGEINT * if(n % 3 = 0, 18446744073709551616, 1)",
    "340282366920938463463374607431768211455::UHUGEINT - n::UHUGEINT",
    "(n % 900 / 10)::DECIMAL(4, 1)",
    "(n / 100)::DECIMAL(18, 2)",
    "(n / 100)::DECIMAL(38, 20)",
    "coalesce(['0', '-0.0', 'nan', '-nan', 'inf'][n]::FLOAT, n::FLOAT)",
    "coalesce(['0', '-0.0', 'nan', '-nan', 'inf'][n]::DOUBLE, n / 7)",
    "DATE '1969-12-01' + n::INTEGER",
    "TIME '00:00' + to_microseconds(n)",
    "make_timestamp(n * 1000000)::TIMESTAMP_S",
    "make_timestamp_ns(n)",
    "make_timestamp(n)::TIMESTAMPTZ",
    "md5(n::VARCHAR)::UUID",
    "repeat('k', n % 17) || if(n % 5 = 0, '', n::VARCHAR)",
    "repeat('\\x00'::BLOB, n % 20)",
    "['x', 'y', 'z'][n % 3 + 1]::ENUM('x', 'y', 'z')",
    "(['a', 'A', 'b'][n % 3 + 1] || n // 3) COLLATE NOCASE",
    "(['é', 'e', 'E'][n % 3 + 1] || n // 3) COLLATE NOACCENT",
    "(['é', 'e' || chr(769), 'e'][n % 3 + 1] || n // 3) COLLATE NFC",
    "(['é', 'e' || chr(769), 'e'][n % 3 + 1] || n // 3) COLLATE sv",
    "if(n % 2 = 0, to_hours(24 * (n // 2)), to_days((n // 2)::INTEGER))",
    "[n % 3, nullif(n // 3, 0)]",
    "{'x': n % 2, 'y': (n // 2)::VARCHAR}",
];

fn assert_counts(host: &Host, key: &str, setting: Setting) {
    let plain = format!(
        "SELECT coalesce(sum(n), 0), count(*), coalesce(sum(n) FILTER (n > 1), 0), count(*) FILTER (n > 1)
         FROM (SELECT count(*) AS n FROM t GROUP BY {key})"
    );
    let ours = format!(
        "SELECT row_count, distinct_count, duplicate_rows, duplicate_groups FROM rowgate.composite_unique('t', '{key}')"
    );
    assert_eq!(
        host.rows_under(setting, &ours),
        host.rows(&plain),
        "{key} under {setting:?}"
    );
}

/// The filter that samples are found through keeps whole groups: all repeated ones, or some
/// hundreds.
fn assert_examples(host: &Host, key: &str) {
    let native = if key.contains(',') {
        format!("struct_pack({key})")
    } else {
        key.to_owned()
    };
    let groups = |condition: &str| {
        format!(
            "SELECT {key}, count(*) FROM t WHERE {condition} GROUP BY {key} HAVING count(*) > 1"
        )
    };
    let all = groups("true");
    let kept = groups(&format!(
        "rowgate_is_among((SELECT rowgate_key_counts({native}).hashes FROM t), {native})"
    ));
    let query = format!(
        "WITH every AS MATERIALIZED ({all}), kept AS MATERIALIZED ({kept})
         SELECT NOT EXISTS (FROM kept EXCEPT FROM every), (SELECT count(*) FROM kept) >= least(256, (SELECT count(*) FROM every))"
    );
    assert_eq!(host.rows(&query), ["true|true"], "{key}");
}

fn fill(host: &Host, types: &[&str], rows: u64, spread: u64, null_every: u64) -> String {
    let columns = types.iter().enumerate().map(|(at, value)| {
        let n = format!("SELECT (hash(i, {at}) % {spread})::BIGINT AS n");
        format!("(SELECT CASE WHEN hash(i, {at}, 1) % {null_every} > 0 THEN {value} END FROM ({n})) AS k{at}")
    });
    host.execute(&format!(
        "CREATE OR REPLACE TABLE t AS SELECT {} FROM range({rows}) r(i)",
        columns.collect::<Vec<_>>().join(", ")
    ));
    (0..types.len())
        .map(|at| format!("k{at}"))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn every_type_counts_as_group_by_does() {
    let host = Host::new();
    for value in TYPES {
        fill(&host, &[value], 3000, 2000, 50);
        assert_counts(&host, "k0", Setting::Threads(2));
        let distinct = host
            .rows("SELECT count(*) FROM (SELECT 1 FROM t WHERE k0 IS NOT NULL GROUP BY k0)")
            .remove(0);
        assert_eq!(
            host.verdict(&format!("distinct_count(k0, =, {distinct})"))
                .unwrap(),
            "true|NULL",
            "{value}"
        );
        assert_eq!(
            host.verdict("not_constant(k0)").unwrap(),
            "true|NULL",
            "{value}"
        );
    }
}

#[test]
fn random_keys_count_as_group_by_does() {
    let host = Host::new();
    let inputs = (
        vec(select(&TYPES[..]), 1..4),
        select(vec![0, 1, 70, 9000]),
        select(vec![1, 6, 40, 100_000]),
        select(vec![2, 30, 1 << 40]),
    );
    for_random(70, inputs, |(types, rows, spread, null_every)| {
        let key = fill(&host, &types, rows, spread, null_every);
        assert_counts(&host, &key, Setting::Threads(3));
        let has_null = key.replace(',', " IS NULL OR") + " IS NULL";
        let plain = format!(
            "SELECT coalesce(sum(n), 0) FROM (SELECT count(*) AS n FROM t GROUP BY {key} HAVING n > 1 OR {has_null})"
        );
        host.assert_violations(&format!("primary_key({key})"), &plain, Setting::Threads(1));
        let plain = format!(
            "SELECT coalesce(sum(n), 0) FROM (SELECT count(*) AS n FROM t GROUP BY {key} HAVING n > 1 OR k0 IS NULL)"
        );
        host.assert_violations(
            &format!("primary_key(k0) per {key}"),
            &plain,
            Setting::Threads(1),
        );
    });
}

/// The keys differ in density, order and repeats, and some change part of the way through. Which
/// path the counter takes for each kind is asserted in `kernels/integer_counter.rs`.
#[test]
fn keys_of_every_distribution_count_as_group_by_does() {
    const ROWS: u64 = 700_000;
    let shapes = [
        "i",
        "-i",
        "i // 3",
        "i % 300000",
        "i * 7919 % 699999",
        "hash(i) % 200000",
        "i % 5",
        "i // 5000",
        "if(i = 650000, 9223372036854775807, i % 699990)",
        "if(i < 200000, i // 3, hash(i % 400000) >> 1)",
        "if(i < 130000, i, i + 1000000000000)",
        "i * 1000",
        "i * 1000 % 614400000",
        "if(i = 2048, 2047, i) * 100000",
        "i // 3 * 100000",
        "i // 5000 * 10000000000",
        "(i - i // 50000) * 100000",
        "(i - 350000) * 13000000000000",
        "if(i = 699999, 100000, i * 100000)",
        "i % 368640 * 100000",
        "i * 3",
        "hash(hash(i) % 9000)",
        "hash(hash(i) % 70000)",
        "if(i % 3 = 0, hash(i), 42)",
        "if(i < 400000, hash(i), i % 7)",
        "nullif(hash(i % 600000), hash(3))",
        "'key ' || i % 690000",
        "'a long key, number ' || hash(i) % 30000",
        "nullif('k' || hash(i) % 7, 'k3')",
        "if(i % 300000 < 9000, 'k' || i % 1000, ['a listed long text', 'another listed text'][i % 2 + 1])",
        "i // 4 AS a, i % 4 - 2",
        "i // 4 AS a, if(i % 100000 = 7, 5000000000, i % 3)",
        "i % 1000 * 10000000 AS a, nullif(i // 1001, 5)",
    ];
    let host = Host::new();
    for shape in shapes {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT {shape} AS k FROM range({ROWS}) r(i)"
        ));
        let key = if shape.contains(" AS a") { "a, k" } else { "k" };
        for setting in SETTINGS {
            assert_counts(&host, key, setting);
        }
        assert_examples(&host, key);
    }
}

#[test]
fn keys_that_do_not_fit_spill_and_leave_nothing_behind() {
    let host = Host::new();
    host.execute("CREATE VIEW t AS SELECT 'key ' || i % 7999999 AS k FROM range(8000000) r(i); SET memory_limit = '10MB'; SET threads = 2");
    assert_eq!(host.verdict("unique(k)").unwrap(), "false|2");
    assert_eq!(std::fs::read_dir(host.folder.path()).unwrap().count(), 0);
    host.execute("SET temp_directory = ''");
    assert!(
        host.verdict("unique(k)")
            .unwrap_err()
            .contains("temp_directory is not set")
    );
}

#[test]
fn a_column_is_constant_until_its_last_row_differs() {
    let host = Host::new();
    for (value, verdict) in [
        ("NULL::VARCHAR", "false|NULL"),
        ("if(i > 5000, 'same', NULL)", "false|NULL"),
        ("if(i < 299999, 'same', 'other')", "true|NULL"),
        ("if(i % 2 = 0, 'nan', '-nan')::DOUBLE", "false|NULL"),
        ("if(i % 2 = 0, '0', '-0.0')::DOUBLE", "false|NULL"),
    ] {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT i, {value} AS k FROM range(300000) r(i)"
        ));
        assert_eq!(host.verdict("not_constant(k)").unwrap(), verdict, "{value}");
        assert_eq!(
            host.verdict("not_constant(k) where i < 299999").unwrap(),
            "false|NULL",
            "{value}"
        );
    }
}

#[test]
fn a_default_collation_holds() {
    let host = Host::new();
    host.execute(
        "CREATE TABLE t AS FROM (VALUES ('Oak'), ('oak')) v(k); SET default_collation = 'nocase'",
    );
    assert_eq!(host.verdict("unique(k)").unwrap(), "false|2");
}
