//! Fields, elements and expressions in place of columns, and the column constraints.

use crate::host::{Host, Setting};

const NESTED: &str = "CREATE TABLE t AS SELECT i AS id,
    if(i % 97 = 0, NULL, {'mail': ['A', 'a', 'b'][1 + i % 3] || i // 6, 'geo': {'zip code': nullif(i % 5000, 7)}}) AS who,
    if(i % 11 = 0, NULL, [{'qty': (i + n) % 50, 'tags': [n::VARCHAR, if(i = 5, NULL, 'x')]} FOR n IN range(i % 4)]) AS lines
    FROM range(30000) r(i);
    CREATE TABLE p AS SELECT i AS qty, 'A' || i AS mail, {'mail': 'zzz'} AS who FROM range(45) r(i)";

fn repeats(key: &str) -> String {
    format!(
        "SELECT coalesce(sum(n), 0) FROM (SELECT count(*) AS n FROM t GROUP BY {key} HAVING n > 1)"
    )
}

fn rows_where(condition: &str) -> String {
    format!("SELECT count(*) FROM t WHERE {condition}")
}

fn rows_with_a_line(condition: &str) -> String {
    format!(
        "SELECT count(DISTINCT id) FROM (SELECT id, unnest(lines) AS line FROM t) WHERE {condition}"
    )
}

#[test]
fn an_operand_is_judged_as_plain_sql_judges_it() {
    let host = Host::new();
    host.execute(NESTED);
    let zip = r#"who.geo."zip code""#;
    for (rule, plain) in [
        (
            format!("not_null({zip})"),
            rows_where(&format!("{zip} IS NULL")),
        ),
        (format!("unique({zip})"), repeats(zip)),
        ("unique(WHO.Mail)".into(), repeats("who.mail")),
        ("unique(lower(who.mail))".into(), repeats("lower(who.mail)")),
        (
            "composite_unique('id // 7, who.mail')".into(),
            repeats("id // 7, who.mail"),
        ),
        (
            "unique(who.mail) per (id % 2)".into(),
            repeats("id % 2, who.mail"),
        ),
        (
            "between((id + 1) * (id - 1), 0, 99)".into(),
            rows_where("id NOT BETWEEN 1 AND 10"),
        ),
        ("length_eq(lines, 2)".into(), rows_where("len(lines) <> 2")),
        (
            "compare(lines[].qty, >, 1)".into(),
            rows_with_a_line("line.qty <= 1"),
        ),
        ("not_null(lines[].tags[])".into(), rows_where("id = 5")),
        (
            "matches(lines[].tags[], [x01])".into(),
            rows_with_a_line("line.tags[1] = '2'"),
        ),
        (
            "references(lines[].qty, p, qty)".into(),
            rows_with_a_line("line.qty >= 45"),
        ),
        (
            "references('lines[].qty, lines[].qty', p, 'qty, qty % 40')".into(),
            rows_with_a_line("line.qty >= 40"),
        ),
        // The parent has a column `who` too, which the expression must not find.
        (
            "references(upper(who.mail), p, mail)".into(),
            rows_where("upper(who.mail) NOT IN (SELECT mail FROM p)"),
        ),
        (
            "references(who.mail, p, lower(mail))".into(),
            rows_where("who.mail NOT IN (SELECT lower(mail) FROM p)"),
        ),
    ] {
        host.assert_violations(&rule, &plain, Setting::Threads(1));
        let flagged =
            format!("SELECT count(*) FROM rowgate.flag('t', $${rule}$$) WHERE _failed_rules <> []");
        assert_eq!(host.rows(&flagged), host.rows(&plain), "{rule}");
    }
}

#[test]
fn rows_fall_with_their_parents_through_an_expression() {
    let host = Host::new();
    host.execute("CREATE TABLE t AS FROM (VALUES ('a', NULL), ('b', 'A'), ('c', 'X'), ('d', 'C')) v(id, boss)");
    let flagged = |rule: &str| {
        host.try_rows(&format!(
            "SELECT id FROM rowgate.flag('t', '{rule}') WHERE _failed_rules <> [] ORDER BY id"
        ))
    };
    assert_eq!(
        flagged("references(lower(boss), t, id)").unwrap(),
        ["c", "d"]
    );
    assert!(
        flagged("references(boss, t, upper(id))")
            .unwrap_err()
            .contains("one by one")
    );
}

#[test]
fn a_field_keeps_its_collation() {
    let host = Host::new();
    host.execute("CREATE TABLE t AS SELECT unnest(['a', 'A']) AS k");
    assert_eq!(host.verdict("unique(k COLLATE NOCASE)").unwrap(), "false|2");
    assert_eq!(host.verdict("unique(trim(k))").unwrap(), "true|0");
}

#[test]
fn a_mistaken_operand_is_an_error_that_names_the_cause() {
    let host = Host::new();
    host.execute(NESTED);
    for (rule, words) in [
        ("not_null(who.mial)", "did you mean `mail`"),
        ("not_null(whom.mail)", "did you mean `who`"),
        ("not_null(lower(idd))", "no column `idd`"),
        ("not_null(lines.qty)", "write `lines[].qty`"),
        ("not_null(id[])", "not a list"),
        ("not_null(2024)", "no column `2024`"),
        ("not_null(id card)", "no column `id card`"),
        (r#"not_null("id + 1")"#, "no column `id + 1`"),
        ("unique(lines[].qty)", "cannot take a list's elements"),
        (
            "not_null(id + (SELECT 1))",
            "only the columns that it names",
        ),
    ] {
        let error = host.verdict(rule).unwrap_err();
        assert!(error.contains(words), "{rule}: {error}");
    }
}

#[test]
fn a_profile_goes_into_structs() {
    let host = Host::new();
    host.execute(NESTED);
    assert_eq!(
        host.rows("SELECT column_name, distinct_count FROM rowgate.profile('t') WHERE column_name LIKE 'who.geo.%'"),
        [r#"who.geo."zip code"|4999"#]
    );
}

#[test]
fn wrong_columns_are_listed_and_what_reads_a_missing_one_is_skipped() {
    let host = Host::new();
    host.execute("CREATE TABLE t AS SELECT 1 AS id, {'A': [1.5]} AS s, 'x' AS nick");
    assert_eq!(
        host.verdict("columns(NICK text, s STRUCT(a DECIMAL(2, 1)[]), id INT4)")
            .unwrap(),
        "true|0"
    );
    let rules = "['columns(id BIGINT, s, name)', 'not_null(lower(name))', 'not_null(id)']";
    assert_eq!(
        host.rows(&format!(
            "SELECT passed, violations, message FROM rowgate.validate('t', {rules})"
        )),
        [
            "false|3|The columns are not as declared: `id` is INTEGER, not BIGINT; `name` is missing; `nick` is extra",
            "false|NULL|skipped, because a column that it reads is missing",
            "true|0|NULL"
        ]
    );
}
