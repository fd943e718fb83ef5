//! The same rows get the same verdict from a text file as from a table that was loaded from it.

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;

use crate::host::Host;

/// Writes the file, and returns its path as an SQL string.
fn csv(host: &Host, name: &str, text: &str) -> String {
    let path = host.folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    DuckDb.string(&path.to_string_lossy())
}

/// `passed|violations` for the rule on the file.
fn verdict(host: &Host, file: &str, rule: &str) -> String {
    let rule = DuckDb.string(rule);
    host.rows(&format!(
        "SELECT passed, violations FROM rowgate.validate({file}, [{rule}])"
    ))
    .remove(0)
}

const TWO_SPELLINGS: &str = "ts;day;version;kind\n\
    2026-01-01T10:00:00Z;13.02.2026;1.10;x\n\
    2026-01-01T12:00:00+02:00;13.2.2026;1.1;x\n";

#[test]
fn two_spellings_of_a_date_or_an_instant_are_one_key() {
    let host = Host::new();
    let file = csv(&host, "events.csv", TWO_SPELLINGS);
    for (rule, expected) in [
        ("unique(ts)", "false|2"),
        ("primary_key(day)", "false|2"),
        ("composite_unique(ts, day, kind)", "false|2"),
        ("unique(kind) per day", "false|2"),
        ("unique(kind) per ts coverage 50%", "false|2"),
        ("distinct_count(day, =, 1)", "true|NULL"),
        ("not_constant(ts)", "false|NULL"),
        ("row_count(=, 2) per day", "true|NULL"),
        ("unique(version)", "true|0"),
    ] {
        assert_eq!(verdict(&host, &file, rule), expected, "{rule}");
    }
    assert_eq!(
        host.rows(&format!("FROM rowgate.duplicates({file}, 'day')")),
        ["13.02.2026|2"]
    );
    assert_eq!(
        host.rows(&format!(
            "SELECT day FROM rowgate.violations({file}, 'unique(day)') ORDER BY day"
        )),
        ["13.02.2026", "13.2.2026"]
    );
}

#[test]
fn rows_that_go_on_in_their_types_have_distinct_keys_there() {
    let host = Host::new();
    let file = csv(&host, "prices.csv", "price,n\n1.10,1\n1.1,2\n2.5,3\n");
    assert_eq!(
        host.rows(&format!(
            "SELECT n FROM rowgate.flag({file}, ['unique(price)']) WHERE _failed_rules = []"
        )),
        ["3"]
    );
    let error = host
        .try_rows(&format!("FROM rowgate.checked({file}, ['unique(price)'])"))
        .unwrap_err();
    assert!(error.contains("unique(price) failed"), "{error}");
}

#[test]
fn a_reference_matches_a_date_however_it_is_spelt() {
    let host = Host::new();
    let file = csv(&host, "events.csv", TWO_SPELLINGS);
    let days = csv(&host, "days.csv", "day\n2026-02-13\n");
    let other_days = csv(&host, "other_days.csv", "day\n2026-02-14\n");
    host.execute("CREATE TABLE known AS SELECT DATE '2026-02-13' AS day, TIMESTAMPTZ '2026-01-01 10:00:00+00' AS ts");
    for (rule, expected) in [
        ("references(day, known, day)".to_owned(), "true|0"),
        ("references(ts, known, ts)".to_owned(), "true|0"),
        (format!("references(day, {days}, day)"), "true|0"),
        (format!("references(day, {other_days}, day)"), "false|2"),
    ] {
        assert_eq!(verdict(&host, &file, &rule), expected, "{rule}");
    }
}

#[test]
fn dates_that_can_be_read_in_two_ways_are_keys_as_they_are_written() {
    let host = Host::new();
    let file = csv(&host, "days.csv", "day\n01/02/2026\n1/2/2026\n");
    assert_eq!(verdict(&host, &file, "unique(day)"), "true|0");
}

#[test]
fn a_value_is_valid_in_the_type_that_the_reader_gives_its_column() {
    let host = Host::new();
    let file = csv(
        &host,
        "sales.csv",
        "d;n;mixed\n13.02.2026;1.234,5;7\n;;seven\n",
    );
    for (rule, expected) in [
        ("valid_type(d, DATE)", "true|0"),
        ("valid_type(d, TIMESTAMP)", "true|0"),
        ("valid_type(d, DOUBLE)", "false|1"),
        ("valid_type(n, DOUBLE)", "true|0"),
        ("valid_type(n, DECIMAL(5, 1))", "true|0"),
        ("valid_type(n, DECIMAL(4, 1))", "false|1"),
        ("valid_type(n, DATE)", "false|1"),
        ("valid_type(mixed, DOUBLE)", "false|1"),
    ] {
        assert_eq!(verdict(&host, &file, rule), expected, "{rule}");
    }
}
