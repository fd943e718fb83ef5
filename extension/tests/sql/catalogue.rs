//! The meaning of each constraint at its edges, and of many in one batch.

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;

use crate::host::Host;

/// The rows of `t(k, g)`, a rule, and `passed|violations` or words of the error.
const EDGES: &[(&str, &str, &str)] = &[
    ("(1, 0), (2, 0)", "compare(k, >=, 1.4)", "false|1"),
    ("(1, 0)", "in_list(k, '1.2')", "false|1"),
    (
        "(1, 0)",
        "in_list(k, 'one')",
        "cannot be compared with 'one'",
    ),
    (
        "(9007199254740993, 0)",
        "compare(k, <=, 9007199254740992)",
        "false|1",
    ),
    ("(0.1::FLOAT, 0)", "compare(k, <=, 0.1)", "true|0"),
    ("('nan'::DOUBLE, 0)", "compare(k, !=, 1)", "false|1"),
    (
        "('nan'::DOUBLE, 0), ('inf', 0)",
        "between(k, 0, inf)",
        "false|1",
    ),
    (
        "('10', 0), ('3', 0), ('n/a', 0), (NULL, 0)",
        "between(k, 1, 5)",
        "false|2",
    ),
    ("('007', 0), ('7', 0)", "compare(k, =, 007)", "false|1"),
    ("('b', 0), ('B', 0)", "compare(k, >, a)", "false|1"),
    (
        "(DATE '2026-01-01', 0)",
        "compare(k, >=, '2026-01-01 12:00')",
        "false|1",
    ),
    (
        "(DATE '2026-01-01', 0)",
        "between(k, 2026-01-01, 2026-01-01)",
        "true|0",
    ),
    (
        "(9007199254740993, 0)",
        "compare(k, <=, 9.007199254740992e15)",
        "false|1",
    ),
    (
        "(TIMESTAMP_S '2026-01-01 10:00:00', 0)",
        "compare(k, >=, '2026-01-01 10:00:00.4')",
        "false|1",
    ),
    (
        "(TIMESTAMP '2026-01-01 10:00:00', 0)",
        "compare(k, <=, '2026-01-01 12:00:00+05')",
        "false|1",
    ),
    (
        "('2026-01-01 10:00:00-05', 0)",
        "compare(k, <=, '2026-01-01 12:00:00+00')",
        "false|1",
    ),
    (
        "('2026-01-01T10:00:00Z', 0), ('2026-01-01 11:00', 0)",
        "max(k, <=, '2026-01-01 11:00')",
        "true|NULL",
    ),
    ("('0.0000000000004', 0)", "sum(k, >, 0)", "true|NULL"),
    (
        "(1, NULL)",
        "check(k, COLUMNS(*) IS NOT NULL)",
        "name each column",
    ),
    ("(1.0, 2.0), (2.0, 3.0)", "no_overlap(k, g)", "true|0"),
    ("(true, 0), (false, 0)", "in_list(k, true)", "false|1"),
    (
        "('a'::ENUM('a', 'b'), 0)",
        "not_in(k, 'a, retired')",
        "false|1",
    ),
    ("('lo'::ENUM('lo', 'hi'), 0)", "compare(k, <, hi)", "true|0"),
    ("('OAK' COLLATE NOCASE, 0)", "in_list(k, 'oak')", "true|0"),
    ("(123, 0), (12, 0)", "length_eq(k, 3)", "false|1"),
    ("(12, 0)", r"matches(k, \d\d)", "true|0"),
    (
        "('ab', 0), ('a' || chr(10), 0)",
        "matches(k, a|b)",
        "false|2",
    ),
    (
        "('x''); DROP TABLE t; --', 0)",
        "not_like(k, '%''); DROP TABLE t; --')",
        "false|1",
    ),
    (
        "('x', 0), ('1', 1)",
        "check(k, k::INTEGER > 0) where g = 1",
        "true|0",
    ),
    (
        "(1, NULL), (NULL, NULL)",
        "not_null(k) where g = 1",
        "true|0",
    ),
    (
        "(1, 0), (2, 0)",
        "check(k, EXISTS (FROM range(2) WHERE range = t.k))",
        "false|1",
    ),
    ("(1, 0)", "finite(k)", "true|0"),
    ("('infinity'::DATE, 0)", "finite(k)", "false|1"),
    (
        "(1, 0), (1, 1), (NULL, 0), (NULL, 1)",
        "unique(k) per g",
        "true|0",
    ),
    ("(1, NULL), (2, NULL)", "primary_key(k) per g", "true|0"),
    (
        "(1, 0), (1, 0), (1, 1), (2, 1), (3, 1), (4, 1)",
        "unique(k) per g coverage 50%",
        "false|2",
    ),
    (
        "(1, 0), (1, 0), (1, 1), (2, 1)",
        "duplicate_percent(k, 25) per g",
        "false|1",
    ),
    (
        "(1, 0), (1, 0), (1, 1), (2, 1)",
        "uniqueness(k, 0.5) per g",
        "true|1",
    ),
    (
        "(NULL, 0), (1, 1), (1, 1), (1, 1)",
        "null_percent(k, 50) per g",
        "false|1",
    ),
    ("(NULL, 0), (1, 1)", "at_least_one(k) per g", "false|NULL"),
    (
        "(NULL, 0), (1, 1)",
        "at_least_one(k) per g where g = 1",
        "true|NULL",
    ),
    ("(1, 0)", "at_least_one(k) per g where false", "false|NULL"),
    (
        "(1, 0)",
        "distinct_count(k, <, 3) per g where false",
        "true|NULL",
    ),
    (
        "(1, 0), (2, 0), (1, 1), (NULL, 1)",
        "not_constant(k) per g",
        "false|NULL",
    ),
    (
        "(0.0::DOUBLE, 0), ('-0.0', 0)",
        "not_constant(k)",
        "false|NULL",
    ),
    (
        "('a' COLLATE NOCASE, 0), ('A', 0)",
        "not_constant(k)",
        "false|NULL",
    ),
    (
        "('a' COLLATE NOCASE, 0), ('A', 0), ('b', 1)",
        "distinct_count(k, =, 1) per g",
        "true|NULL",
    ),
    (
        "(1, 'a' COLLATE NOCASE), (1, 'A')",
        "unique(k) per g",
        "false|2",
    ),
    (
        "(DATE '2026-01-31', 0), ('2026-02-01', 0), ('2026-02-03', 0)",
        "sequential(k)",
        "false|1",
    ),
    (
        "(TIMESTAMP '2026-01-01 01:00', 0), ('2026-01-01 02:00', 0)",
        "sequential_step(k, '1 hour')",
        "true|0",
    ),
    (
        "(TIMESTAMP '2026-01-01', 0)",
        "sequential(k)",
        "timestamps take an interval",
    ),
    (
        "(0.1, 0), (0.2, 0), (0.3, 0)",
        "sequential_step(k, 0.1)",
        "true|0",
    ),
    ("('9', 0), ('10', 0)", "sequential(k)", "true|0"),
    (
        "(18446744073709551614::UBIGINT, 0), (18446744073709551615, 0)",
        "sequential(k)",
        "true|0",
    ),
    (
        "(DATE '2026-01-01', TIMESTAMP '2026-01-02 00:00:01'), ('2026-01-02', NULL)",
        "no_overlap(k, g)",
        "false|1",
    ),
    ("(0.1, 0), (0.2, 0)", "mean(k, <=, 0.15)", "true|NULL"),
    ("(1, 0), (2, 0), (9, 1)", "sum(k, <, 5) per g", "false|NULL"),
    ("(1::DOUBLE, 0), ('nan', 0)", "max(k, >=, 0)", "false|NULL"),
    ("(NULL::INTEGER, 0)", "min(k, >=, 0)", "false|NULL"),
    ("('9', 0), ('10', 0)", "max(k, <=, 9)", "false|NULL"),
    (
        "(now() - INTERVAL 23 HOUR, 0)",
        "freshness(k, 24h)",
        "true|NULL",
    ),
    (
        "(now() - INTERVAL 25 HOUR, 0)",
        "freshness(k, 1d)",
        "false|NULL",
    ),
    ("(1, 0), (2, 0)", "row_count(=, 1) where k > 1", "true|NULL"),
    ("(1, 0)", "reconcile_count(t)", "true|NULL"),
    (
        "([]::INT[], 0), ([NULL], 0), (NULL, 0)",
        "not_empty(k)",
        "false|2",
    ),
    (
        "(MAP {}::MAP(INT, INT), 0), (MAP {1: 2}, 0)",
        "not_empty(k)",
        "false|1",
    ),
    (
        "([123456], 0), ([1, 2], 0), (NULL, 0)",
        "length_eq(k, 1)",
        "false|1",
    ),
    ("(MAP {100: 200}, 0)", "length_between(k, 1, 2)", "true|0"),
    (
        "(1.0000000000000002::DOUBLE, 0), (2, 0)",
        "sequential(k)",
        "false|1",
    ),
    (
        "(0.1::DOUBLE, 0), (0.2, 0), (0.3, 0)",
        "sequential_step(k, 0.1)",
        "true|0",
    ),
    (
        "('0.5000000000001', 0), ('1', 0)",
        "sequential_step(k, 0.5)",
        "false|1",
    ),
    (
        "('0.50000000000000000001', 0), ('1', 0)",
        "sequential_step(k, 0.5)",
        "too many digits",
    ),
    ("('0.1', 0), ('2e-1', 0)", "sum(k, =, 0.3)", "true|NULL"),
    ("('1e-30', 0), ('0', 0)", "sum(k, <=, 0)", "false|NULL"),
    ("('1e300', 0), ('1', 0)", "mean(k, >, 5)", "true|NULL"),
    ("('1e300', 0), ('1', 1)", "sum(k, <, 5) per g", "false|NULL"),
    (
        "(9007199254740993::BIGNUM, 0)",
        "compare(k, <=, 9007199254740992)",
        "false|1",
    ),
    (
        "('10:00:00.000000001'::TIME_NS, 0), ('10:00', 0)",
        "unique(k)",
        "true|0",
    ),
    (
        "('2026-01-01 00:00:00.000000001+00'::TIMESTAMPTZ_NS, 0)",
        "compare(k, <=, '2026-01-01 00:00:00+00')",
        "false|1",
    ),
    (
        "(now()::TIMESTAMPTZ_NS, 0), (now()::TIMESTAMPTZ_NS, 0)",
        "unique(k)",
        "false|2",
    ),
    (
        "(now()::TIMESTAMPTZ_NS, 0)",
        "freshness(k, 1h)",
        "true|NULL",
    ),
    (
        "('2026-01-01 00:00:00.000000001'::TIMESTAMP_NS, 0), ('2026-01-01 01:00', 0)",
        "sequential_step(k, '1 hour')",
        "false|1",
    ),
    (
        "('2026-01-01 00:00'::TIMESTAMPTZ_NS, 0), ('2026-01-01 01:00', 0)",
        "sequential_step(k, '1 hour')",
        "true|0",
    ),
    (
        "(now() + INTERVAL 23 HOUR, 0)",
        "freshness(k, 1h)",
        "true|NULL",
    ),
    (
        "(now() + INTERVAL 25 HOUR, 0), (now() - INTERVAL 2 HOUR, 0)",
        "freshness(k, 1h)",
        "false|NULL",
    ),
    (
        "(current_date, 0), (DATE '9999-12-31', 1)",
        "freshness(k, 2d) per g",
        "false|NULL",
    ),
    (
        "(NULL, 0)",
        "not_null(k) where session_user = 'ann'",
        "no column `session_user`",
    ),
    (
        "(NULL, 0)",
        "not_null(k) where EXISTS (FROM range(1) r WHERE user = 'ann')",
        "user",
    ),
    (
        "(1, 0)",
        "check(k, EXISTS (FROM (SELECT 1 AS user) a, range(1) b WHERE user = 2))",
        "false|1",
    ),
    ("(1.0, '2.04'), (2.0, '3')", "no_overlap(k, g)", "false|1"),
    ("(1, 0)", "row_count_delta(5)", "needs a model"),
];

#[test]
fn each_edge_has_its_verdict_on_a_table_and_on_a_view() {
    let host = Host::new();
    for (kind, order) in [("TABLE", "ASC"), ("VIEW", "DESC")] {
        host.execute(&format!(
            "SET default_order = '{order}'; SET TimeZone = 'UTC'"
        ));
        for (rows, rule, expected) in EDGES {
            host.execute(&format!("CREATE {kind} t AS FROM (VALUES {rows}) v(k, g)"));
            let verdict = host.verdict(rule);
            assert!(
                verdict
                    .as_ref()
                    .map_or_else(|error| error.contains(expected), |found| found == expected),
                "{rule} on {rows}: {verdict:?}"
            );
            if let Ok(verdict) = verdict {
                let listed = host
                    .rows(&format!(
                        "FROM rowgate.violations('t', {})",
                        DuckDb.string(rule)
                    ))
                    .len();
                match verdict.split_once('|') {
                    Some((passed, "NULL")) => {
                        assert_eq!(
                            listed == 0,
                            passed == "true" || rule.ends_with("where false"),
                            "{rule}"
                        )
                    }
                    counted => assert_eq!(
                        Some(listed.to_string().as_str()),
                        counted.map(|(_, count)| count),
                        "{rule}"
                    ),
                }
            }
            host.execute(&format!("DROP {kind} t"));
        }
    }
}

const BATCH: [&str; 22] = [
    "primary_key(id)",
    "unique(id)",
    "unique(id) where n > 2",
    "duplicate_percent(id, 1)",
    "composite_unique(n, word)",
    "uniqueness(word, 0.1) per n",
    "distinct_count(word, >=, 3)",
    "distinct_count(id, >, 100000)",
    "not_null(id)",
    "null_percent(id, 1)",
    "null_percent(id, 1) per n",
    "between(n, 0, 5) coverage 80%",
    "in_list(word, 'w1, w2')",
    "length_eq(word, 2) where n = 1",
    "matches(word, w[0-4])",
    "references(n, t, id)",
    "sequential(id)",
    "sequential(id) per n",
    "no_overlap(n, id)",
    "not_constant(word)",
    "max(n, <, 6)",
    "check(n, n < id)",
];

fn validate(host: &Host, relation: &str, rules: &[&str]) -> Vec<String> {
    let rules = rules
        .iter()
        .map(|rule| DuckDb.string(rule))
        .collect::<Vec<_>>()
        .join(", ");
    host.rows(&format!(
        "FROM rowgate.validate({}, [{rules}])",
        DuckDb.string(relation)
    ))
}

#[test]
fn a_batch_gives_what_its_checks_give_apart_wherever_the_rows_are() {
    let host = Host::new();
    host.execute("CREATE TABLE t AS SELECT nullif(i % 4990, 6) AS id, i % 7 AS n, 'w' || i % 11 AS word FROM range(5000) r(i); CREATE VIEW v AS FROM t");
    let apart: Vec<String> = BATCH
        .iter()
        .flat_map(|rule| validate(&host, "t", &[rule]))
        .collect();
    assert_eq!(validate(&host, "t", &BATCH), apart);
    assert_eq!(validate(&host, "v", &BATCH), apart);
    for name in ["t.csv", "t.parquet", "t.json"] {
        let path = host.folder.path().join(name).display().to_string();
        host.execute(&format!("COPY t TO '{path}'"));
        assert_eq!(validate(&host, &path, &BATCH), apart, "{name}");
    }
}

#[test]
fn a_view_is_read_once_for_all_its_checks() {
    let host = Host::new();
    host.execute("CREATE SEQUENCE reads; CREATE VIEW t AS SELECT id, id % 7 AS n, 'w' || id AS word FROM (SELECT nextval('reads') AS id FROM range(100))");
    assert_eq!(validate(&host, "t", &BATCH).len(), BATCH.len());
    assert_eq!(host.rows("SELECT currval('reads')"), ["100"]);
}

#[test]
fn a_file_of_yes_and_no_may_be_compared_with_other_words() {
    let host = Host::new();
    let path = host.folder.path().join("answers.csv");
    std::fs::write(&path, "answer\nyes\nno\n").unwrap();
    let rules = "['in_list(answer, yes, no, maybe)', 'in_list(answer, yes, maybe)', 'compare(answer, !=, maybe)']";
    assert_eq!(
        host.rows(&format!(
            "SELECT violations FROM rowgate.validate('{}', {rules})",
            path.display()
        )),
        ["0", "1", "0"]
    );
}

#[test]
fn the_offenders_of_a_large_view_are_listed() {
    let host = Host::new();
    host.execute("CREATE VIEW t AS SELECT i::VARCHAR AS id, if(i = 99999, -1, i // 10)::VARCHAR AS boss, i AS n FROM range(100000) r(i)");
    assert_eq!(
        host.rows("SELECT id FROM rowgate.violations('t', 'references(boss, t, id)') LIMIT 5"),
        ["99999"]
    );
    assert_eq!(
        host.rows("SELECT count(*) FROM rowgate.violations('t', 'sum(n, <, 10) per id')"),
        ["99990"]
    );
}
