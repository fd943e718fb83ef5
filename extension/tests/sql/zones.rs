//! No verdict rests on a time zone that nobody chose.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Baseline, Check, Operands, Plan, Rule, Subject};
use rowgate_extension::describe;

use crate::host::Host;

const UTC_NOW: &str = "timezone('UTC', now())";
const NAMES_THE_SETTING: &str = "`TimeZone` under `[settings]`";

/// The verdict on the rows of `t(k, g)` in Los Angeles, or the error.
fn verdict(host: &Host, rows: &str, rule: &str, time_zone_is_chosen: bool) -> String {
    host.execute(&format!(
        "SET TimeZone = 'America/Los_Angeles'; CREATE OR REPLACE TABLE t AS FROM (VALUES {rows}) v(k, g)"
    ));
    host.execute(&describe::probe("t"));
    let relation = &describe::take("t", "t", "t").unwrap();
    let rule = Rule::parse(rule).unwrap();
    let subject = Subject {
        relation,
        parent: Some(relation),
        operands: Operands::NONE,
        baseline: Baseline::Unknown,
        time_zone_is_chosen,
    };
    let check = Check::bind(&rule, subject, &DuckDb).unwrap();
    let mut plan = Plan::new(&DuckDb);
    let passed = plan.add(&check).passed;
    host.try_rows(&plan.select(&format!("({passed}) IS TRUE")))
        .map_or_else(|error| error, |rows| rows.concat())
}

#[test]
fn a_verdict_that_differs_in_utc_is_an_error() {
    let host = Host::new();
    let stale = format!("{UTC_NOW} - INTERVAL 5 HOUR");
    for (rows, rule) in [
        (format!("({stale}, 0)"), "freshness(k, 2h)"),
        (format!("(({stale})::VARCHAR, 0)"), "freshness(k, 2h)"),
        (
            format!("({stale}, 0), ({UTC_NOW}, 1)"),
            "freshness(k, 2h) per g",
        ),
        (
            "(TIMESTAMPTZ '2026-01-01 04:00:00+00', 0)".to_owned(),
            "compare(k, <, 2026-01-01)",
        ),
        (
            "(TIMESTAMPTZ '2026-01-01 04:00:00+00', 0)".to_owned(),
            "like(k, 2025-%)",
        ),
        (
            "(TIMESTAMP '2026-01-01 00:00:00', 0)".to_owned(),
            "min(k, >, '2026-01-01 04:00:00+00')",
        ),
        (
            "('2026-01-01 04:00:00+00', 0)".to_owned(),
            "between(k, 2025-01-01, 2026-01-01)",
        ),
        (
            "(TIMESTAMP '2026-01-01', TIMESTAMPTZ '2026-01-01 08:00:00+00')".to_owned(),
            "references(k, t, g)",
        ),
        (
            "(TIMESTAMPTZ '2026-01-01 04:00:00+00', TIMESTAMP '2026-01-01')".to_owned(),
            "no_overlap(k, g)",
        ),
        (
            "(TIMESTAMPTZ '2026-03-08', 0), (TIMESTAMPTZ '2026-03-09', 0)".to_owned(),
            "sequential_step(k, '1 day')",
        ),
    ] {
        assert_eq!(verdict(&host, &rows, rule, true), "true", "{rule}");
        let unchosen = verdict(&host, &rows, rule, false);
        assert!(unchosen.contains(NAMES_THE_SETTING), "{rule}: {unchosen}");
    }
}

#[test]
fn a_verdict_that_is_the_same_in_utc_stands() {
    let host = Host::new();
    let stale = format!("{UTC_NOW} - INTERVAL 5 HOUR");
    for (rows, rule, expected) in [
        (format!("({stale}, 0)"), "freshness(k, 1d)", "true"),
        (
            format!("({stale}, 0), (TIMESTAMP '2020-01-01', 1)"),
            "freshness(k, 2h) per g",
            "false",
        ),
        ("(now()::VARCHAR, 0)".to_owned(), "freshness(k, 2h)", "true"),
        (
            "(now() - INTERVAL 5 HOUR, 0)".to_owned(),
            "freshness(k, 2h)",
            "false",
        ),
        ("(current_date, 0)".to_owned(), "freshness(k, 3d)", "true"),
    ] {
        assert_eq!(
            verdict(&host, &rows, rule, false),
            expected,
            "{rule} on {rows}"
        );
    }
}
