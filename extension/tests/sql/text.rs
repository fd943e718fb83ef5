//! The native tests of text against RE2 and `trim`.

use proptest::collection::vec;
use proptest::sample::select;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Dialect, pattern};

use crate::host::{Host, Setting};
use crate::random::for_random;

/// Fills `t` with short random joins of the pieces.
fn fill(host: &Host, pieces: &[&str], longest: u64, rows: u64) {
    let list = pieces
        .iter()
        .map(|piece| DuckDb.string(piece))
        .collect::<Vec<_>>()
        .join(", ");
    let piece = format!("[{list}][(hash(i, j) % {})::INTEGER + 1]", pieces.len());
    host.execute(&format!(
        "CREATE OR REPLACE TABLE t AS SELECT if(i = 1, NULL, coalesce(array_to_string([{piece} FOR j IN range(i % {longest})], ''), '')) AS k
         FROM range({rows}) r(i)"
    ));
}

fn assert_fails_where(host: &Host, rule: &str, condition: &str) {
    host.assert_violations(
        rule,
        &format!("SELECT count(*) FROM t WHERE {condition}"),
        Setting::Threads(1),
    );
}

#[test]
fn blank_text_is_what_trim_empties() {
    let host = Host::new();
    host.execute("CREATE TABLE t AS SELECT ' ' || chr(i::INTEGER) AS k FROM range(13000) r(i)");
    assert_fails_where(&host, "not_empty(k)", "trim(k) = ''");
    fill(
        &host,
        &[" ", " ", "\u{a0}", "\u{3000}", "\t", "a", "é"],
        16,
        3000,
    );
    assert_fails_where(&host, "not_empty(k)", "k IS NULL OR trim(k) = ''");
}

#[test]
fn addresses_and_uuids_are_what_their_patterns_say() {
    let host = Host::new();
    let pieces = [
        "a",
        "bc",
        "A?/-",
        "a-long-label-of-some-length",
        "@",
        "@x",
        ".",
        ".y",
        ".z",
        "é",
        " ",
        "\n",
        "\u{a0}",
        "\u{1}",
        "\u{7f}",
    ];
    fill(&host, &pieces, 9, 60_000);
    assert_fails_where(
        &host,
        "email(k)",
        r"NOT regexp_full_match(k, '[^@\s\pZ]+@[^@.\s\pZ]+(\.[^@.\s\pZ]+)+')",
    );
    assert_ne!(
        host.rows("SELECT count(*) FILTER (rowgate_is_email(k)) // 100 FROM t"),
        ["0"],
        "some are addresses"
    );
    host.execute(
        "CREATE OR REPLACE TABLE t AS SELECT id[:place] || chr(code::INTEGER) || id[place + 2:] AS k
         FROM (SELECT md5('x')::UUID::VARCHAR AS id), range(37) p(place), range(200) c(code)",
    );
    assert_fails_where(
        &host,
        "uuid(k)",
        "NOT regexp_full_match(k, '[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}')",
    );
}

#[test]
fn random_patterns_mean_what_re2_says() {
    const PIECES: [&str; 52] = [
        "a",
        "k",
        "é",
        "1",
        " ",
        "-",
        ".",
        ".",
        r"\d",
        r"\D",
        r"\w",
        r"\W",
        r"\s",
        r"\S",
        r"\b",
        r"\B",
        "^",
        "$",
        r"\n",
        r"\pL",
        r"\x61",
        "[a-k]",
        "[^a]",
        r"[\w-]",
        r"[^\W]",
        r"[\D\s]",
        "[[:alpha:]]",
        "[[:^space:]]",
        "[a&&k]",
        "[--1]",
        "[]-a]",
        "[a-k-1]",
        "[[a]",
        r"[\d-k]",
        "*",
        "*",
        "+",
        "?",
        "{2}",
        "{1,2}",
        "{,2}",
        "{01}",
        "|",
        "(a|1)",
        "(?:k*)",
        "(?i)",
        "(?s)",
        "(?m)",
        "(?i:É)",
        r"\Q.\E",
        r"\<",
        "(a(?i)k|A)",
    ];
    let host = Host::new();
    fill(
        &host,
        &[
            "a", "A", "k", "\u{212a}", "é", "É", "1", "٣", " ", "\u{a0}", "\n", "\r", "\u{b}", "-",
            ".", "&", "_", "]", "<",
        ],
        4,
        2500,
    );
    let native = std::cell::Cell::new(0);
    for_random(1200, vec(select(&PIECES[..]), 1..5), |pieces| {
        let text = pieces.concat();
        let quoted = DuckDb.string(&pieces.concat());
        let theirs = host.try_rows(&format!(
            "SELECT bit_xor(hash(rowid)) FROM t WHERE regexp_full_match(k, {quoted})"
        ));
        assert!(
            pattern::validate(&text).is_ok() || theirs.is_err(),
            "{text} is a valid pattern"
        );
        let ours = DuckDb.matches("k", &text).unwrap();
        if ours.starts_with("rowgate") {
            native.set(native.get() + 1);
            assert_eq!(
                host.try_rows(&format!("SELECT bit_xor(hash(rowid)) FROM t WHERE {ours}")),
                theirs,
                "{text}"
            );
        }
    });
    assert!(
        native.get() > 400,
        "only {} patterns ran natively",
        native.get()
    );
}
