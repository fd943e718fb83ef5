//! The rules that each row fails, against a simple model.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{
    Baseline, Check, Operands, Relation, RowVerdicts, Rule, Storage, Subject,
};
use rowgate_extension::describe;

use crate::host::{Host, SETTINGS};
use crate::random::for_random;

/// The values of the `COLUMNS`.
type Row = [Option<u8>; 5];
const COLUMNS: [&str; 5] = ["id", "boss", "g", "version", "n"];
const ID: usize = 0;
const BOSS: usize = 1;
const G: usize = 2;
const VERSION: usize = 3;
const N: usize = 4;

#[derive(Debug, Clone, Copy)]
enum Kind {
    Positive,
    /// To the table `parents`, which has the ids below 6.
    Reference,
    SelfReference {
        child: usize,
    },
    Key {
        column: usize,
        is_primary: bool,
        per_g: bool,
        keep_last: Option<bool>,
    },
}

#[derive(Debug, Clone, Copy)]
struct ModelRule {
    kind: Kind,
    is_filtered: bool,
}

impl ModelRule {
    fn text(self) -> String {
        let call = match self.kind {
            Kind::Positive => "compare(n, >, 0)".to_owned(),
            Kind::Reference => "references(boss, parents, id)".to_owned(),
            Kind::SelfReference { child } => format!("references({}, t, id)", COLUMNS[child]),
            Kind::Key {
                column,
                is_primary,
                per_g,
                keep_last,
            } => {
                let name = if is_primary { "primary_key" } else { "unique" };
                let keep = match keep_last {
                    Some(true) => " keep last by version",
                    Some(false) => " keep first by version",
                    None => "",
                };
                let per = if per_g { " per g" } else { "" };
                format!("{name}({}){keep}{per}", COLUMNS[column])
            }
        };
        call + if self.is_filtered { " where g = 1" } else { "" }
    }

    fn picks(self, row: &Row) -> bool {
        !self.is_filtered || row[G] == Some(1)
    }

    fn fails_alone(self, row: &Row) -> bool {
        self.picks(row)
            && match self.kind {
                Kind::Positive => row[N] == Some(0),
                Kind::Reference => row[BOSS].is_some_and(|boss| boss >= 6),
                _ => false,
            }
    }

    fn is_orphan(self, row: &Row, parents: &[Row]) -> bool {
        let Kind::SelfReference { child } = self.kind else {
            return false;
        };
        self.picks(row)
            && row[child].is_some()
            && !parents.iter().any(|parent| parent[ID] == row[child])
    }

    fn loses_key(self, at: usize, rows: &[Row], standing: &[usize], published: &[Row]) -> bool {
        let Kind::Key {
            column,
            is_primary,
            per_g,
            keep_last,
        } = self.kind
        else {
            return false;
        };
        let row = &rows[at];
        if !self.picks(row) || !standing.contains(&at) {
            return false;
        }
        let is_rival = |other: &Row| {
            self.picks(other) && other[column] == row[column] && (!per_g || other[G] == row[G])
        };
        if is_primary && row[column].is_none() || published.iter().any(is_rival) {
            return true;
        }
        let mut rivals = standing
            .iter()
            .filter(|other| **other != at && is_rival(&rows[**other]));
        let Some(last) = keep_last else {
            return rivals.next().is_some();
        };
        let merit = |row: &Row| row[VERSION].map(|version| if last { version } else { !version });
        rivals.any(|&other| {
            if rows[other] == *row {
                other < at
            } else {
                merit(&rows[other]) >= merit(row)
            }
        })
    }
}

/// Takes orphans out of `standing` until there are none, and returns the parents that are left.
fn settle(
    rules: &[ModelRule],
    rows: &[Row],
    standing: &mut Vec<usize>,
    published: &[Row],
) -> Vec<Row> {
    loop {
        let mut parents = published.to_vec();
        parents.extend(standing.iter().map(|at| rows[*at]));
        let before = standing.len();
        standing.retain(|at| {
            !rules
                .iter()
                .any(|rule| rule.is_orphan(&rows[*at], &parents))
        });
        if standing.len() == before {
            return parents;
        }
    }
}

/// Each row and its failed rules, as [`Host::rows`] shows them, in order.
fn model(rules: &[ModelRule], rows: &[Row], published: &[Row]) -> Vec<String> {
    let mut standing: Vec<usize> = (0..rows.len()).collect();
    standing.retain(|at| !rules.iter().any(|rule| rule.fails_alone(&rows[*at])));
    settle(rules, rows, &mut standing, published);
    let before_keys = standing.clone();
    let loses_key = |rule: &ModelRule, at| rule.loses_key(at, rows, &before_keys, published);
    standing.retain(|at| !rules.iter().any(|rule| loses_key(rule, *at)));
    let parents = settle(rules, rows, &mut standing, published);

    let shown = rows.iter().enumerate().map(|(at, row)| {
        let failed = rules.iter().filter(|rule| {
            rule.fails_alone(row) || loses_key(rule, at) || rule.is_orphan(row, &parents)
        });
        let failed: Vec<String> = failed.map(|rule| rule.text()).collect();
        format!("{}|{}", values(row).join("|"), failed.join(";"))
    });
    sorted(shown.collect())
}

fn sorted(mut rows: Vec<String>) -> Vec<String> {
    rows.sort();
    rows
}

fn values(row: &Row) -> [String; 5] {
    row.map(|value| value.map_or("NULL".to_owned(), |value| value.to_string()))
}

fn rows(most: usize) -> impl Strategy<Value = Vec<Row>> {
    let value = |end: u8| weighted(0.85, 0..end);
    let row = [value(8), value(8), value(2), value(3), value(4)];
    let copies = (row, prop_oneof![4 => Just(1), 1 => Just(2)]);
    vec(copies.prop_map(|(row, copies)| vec![row; copies]), 0..most).prop_map(|rows| rows.concat())
}

fn rules() -> impl Strategy<Value = Vec<ModelRule>> {
    let key = (
        ID..=BOSS,
        any::<(bool, bool)>(),
        weighted(0.7, any::<bool>()),
    )
        .prop_map(|(column, (is_primary, per_g), keep_last)| Kind::Key {
            column,
            is_primary,
            per_g,
            keep_last,
        });
    let kind = prop_oneof![
        2 => Just(Kind::Positive),
        2 => Just(Kind::Reference),
        1 => Just(Kind::SelfReference { child: BOSS }),
        1 => Just(Kind::SelfReference { child: N }),
        5 => key,
    ];
    let rule = (kind, proptest::bool::weighted(0.3));
    vec(
        rule.prop_map(|(kind, is_filtered)| ModelRule { kind, is_filtered }),
        0..5,
    )
}

fn described(host: &Host, table: &str) -> Relation {
    host.execute(&describe::probe(table));
    describe::take(table, table, table).unwrap()
}

fn created(host: &Host, table: &str, rows: &[Row]) -> Relation {
    let columns = COLUMNS.map(|name| format!("{name} INTEGER")).join(", ");
    host.execute(&format!("CREATE OR REPLACE TABLE {table} ({columns})"));
    if !rows.is_empty() {
        let rows: Vec<String> = rows.iter().map(|row| values(row).join(", ")).collect();
        host.execute(&format!(
            "INSERT INTO {table} VALUES ({})",
            rows.join("), (")
        ));
    }
    described(host, table)
}

fn bind<'a>(rule: &'a Rule, relation: &'a Relation, parent: &'a Relation) -> Check<'a> {
    let subject = Subject {
        relation,
        parent: Some(parent),
        operands: Operands::NONE,
        baseline: Baseline::Unknown,
        time_zone_is_chosen: false,
    };
    Check::bind(rule, subject, &DuckDb).unwrap()
}

#[test]
fn each_row_fails_the_rules_that_the_model_says() {
    let host = Host::new();
    host.execute("CREATE TABLE parents AS SELECT i::INTEGER AS id FROM range(6) r(i)");
    let parents = described(&host, "parents");
    let storage =
        proptest::sample::select(&[Storage::Small, Storage::Columnar, Storage::Streamed][..]);
    let inputs = (rules(), rows(16), weighted(0.5, rows(3)), storage);
    for_random(150, inputs, |(rules, rows, published, storage)| {
        let relation = Relation {
            storage,
            ..created(&host, "t", &rows)
        };
        let old = published.as_ref().map(|rows| created(&host, "old", rows));
        let parsed: Vec<Rule> = rules
            .iter()
            .map(|rule| Rule::parse(&rule.text()).unwrap())
            .collect();
        let checks = rules
            .iter()
            .zip(&parsed)
            .map(|(rule, parsed)| match rule.kind {
                Kind::Reference => bind(parsed, &relation, &parents),
                _ => bind(parsed, &relation, &relation),
            });
        let verdicts = RowVerdicts {
            dialect: &DuckDb,
            rows: &relation,
            checks: &checks.collect::<Vec<_>>(),
            published: old.as_ref(),
        };
        let shown = "array_to_string(_failed_rules, ';')";
        let mut expected = model(&rules, &rows, &published.unwrap_or_default());
        let all = verdicts.all_rows_sql();
        let all = host.rows(&format!(
            "SELECT * EXCLUDE (_failed_rules), {shown} FROM ({all})"
        ));
        assert_eq!(sorted(all), expected);

        expected.retain(|row| !row.ends_with('|'));
        let failing = verdicts.failing_rows_sql(Some("rowid"));
        let by_id =
            format!("SELECT t.*, {shown} FROM ({failing}) JOIN t ON t.rowid = _rowgate_row_id");
        assert_eq!(sorted(host.rows(&by_id)), expected);
    });
}

#[test]
fn one_scan_finds_the_failing_rows_that_the_model_says() {
    let host = Host::new();
    host.execute("CREATE TABLE parents AS SELECT i::INTEGER AS id FROM range(6) r(i)");
    let parents = described(&host, "parents");
    for_random(100, (rules(), rows(16)), |(mut rules, rows)| {
        rules.retain(|rule| !matches!(rule.kind, Kind::SelfReference { .. }));
        for rule in &mut rules {
            if let Kind::Key { keep_last, .. } = &mut rule.kind {
                *keep_last = None;
            }
        }
        created(&host, "t", &rows);
        let relation = Relation {
            from: "(SELECT *, rowid AS place FROM t)".to_owned(),
            storage: Storage::Frame,
            ..described(&host, "t")
        };
        let parse = |rule: &ModelRule| Rule::parse(&rule.text()).unwrap();
        let parsed: Vec<Rule> = rules.iter().map(parse).collect();
        let checks = parsed.iter().map(|rule| bind(rule, &relation, &parents));
        let verdicts = RowVerdicts {
            dialect: &DuckDb,
            rows: &relation,
            checks: &checks.collect::<Vec<_>>(),
            published: None,
        };
        let failing = verdicts.failing_ids_sql("place").unwrap();
        let found = host.rows(&format!(
            "SELECT t.*, array_to_string(_failed_rules, ';') FROM ({failing}) JOIN t ON t.rowid = _rowgate_row_id"
        ));
        let mut expected = model(&rules, &rows, &[]);
        expected.retain(|row| !row.ends_with('|'));
        assert_eq!(sorted(found), expected);
    });
}

#[test]
fn one_scan_finds_the_rows_of_every_kind_of_key_under_every_setting() {
    let host = Host::new();
    for key in [
        "i",
        "hash(i)::HUGEINT * 9",
        "nullif('key number ' || i, 'key number 9')",
        "i / 7",
    ] {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE t AS SELECT j, j % 3 = 0 AS is_bad, {key} AS k
             FROM (SELECT j, j - (j % 50 = 1)::INT AS i FROM range(300000) r(j))"
        ));
        let expected = host.rows(
            "SELECT count(*), sum(j * j), sum(if(is_bad, 1, 2))
             FROM (FROM t QUALIFY is_bad OR count(*) OVER (PARTITION BY is_bad, k) > 1)",
        );
        // Only a planned call passes the settings on to the kernels.
        let found = "SELECT count(*), sum(row_id * row_id), sum(rule_bits) FROM (SELECT unnest(rowgate_failing_rows(
            {j: j, rules: 1, is_bad: is_bad, parts: 1, is_picked: true, fails: false, k: k}), recursive := true)
            FROM t, rowgate.validate('t', 'row_count(>, 0)'))";
        for setting in SETTINGS {
            assert_eq!(
                host.rows_under(setting, found),
                expected,
                "{key} under {setting:?}"
            );
        }
    }
}

#[test]
fn the_filters_miss_no_fault_on_any_path_of_the_kernels() {
    let host = Host::new();
    let keys = ["i", "i * 100003", "hash(i)", "'key number ' || i"];
    for key in keys {
        host.execute(&format!(
            "CREATE OR REPLACE TABLE parents AS SELECT {key} AS k FROM range(150000) r(i) WHERE i % 101 <> 7;
             CREATE OR REPLACE TABLE t AS SELECT {key} AS k
             FROM (SELECT j - (j % 50 = 1)::INT AS i FROM range(150000) r(j))"
        ));
        let expected = host.rows(
            "SELECT count_if(NOT has_parent), count_if(has_parent AND copies > 1), count(*)
             FROM (SELECT k IN (FROM parents) AS has_parent, count(*) OVER (PARTITION BY k) AS copies FROM t)",
        );
        let flagged = "SELECT count_if(_failed_rules[1] ^@ 'ref'), count_if(_failed_rules[1] ^@ 'uni'), count(*)
                       FROM rowgate.flag('t', ['references(k, parents, k)', 'unique(k)'])";
        for setting in &SETTINGS[..2] {
            assert_eq!(
                host.rows_under(*setting, flagged),
                expected,
                "{key} under {setting:?}"
            );
        }
    }
}

#[test]
fn too_many_faults_for_a_filter_make_every_row_a_suspect() {
    let host = Host::new();
    host.execute(
        "SET threads = 2; SET memory_limit = '100MB';
         CREATE TABLE t AS SELECT i // 2 AS k FROM range(500000) r(i); CREATE TABLE parents AS SELECT 0::BIGINT AS k",
    );
    for (rule, good) in [("unique(k)", "0"), ("references(k, parents, k)", "2")] {
        let query =
            format!("SELECT count_if(_failed_rules = []) FROM rowgate.flag('t', ['{rule}'])");
        assert_eq!(host.rows(&query), [good], "{rule}");
    }
}

#[test]
fn a_row_whose_verdict_differs_in_utc_is_an_error() {
    let host = Host::new();
    host.execute(
        "SET TimeZone = 'America/Los_Angeles'; CREATE TABLE t AS SELECT TIMESTAMPTZ '2026-01-01 04:00:00+00' AS k",
    );
    let relation = described(&host, "t");
    for (day, differs) in [("2026-01-01", true), ("2026-02-01", false)] {
        let rule = Rule::parse(&format!("compare(k, <, {day})")).unwrap();
        let verdicts = RowVerdicts {
            dialect: &DuckDb,
            rows: &relation,
            checks: &[bind(&rule, &relation, &relation)],
            published: None,
        };
        for sql in [verdicts.all_rows_sql(), verdicts.failing_rows_sql(None)] {
            let refused = host
                .try_rows(&sql)
                .is_err_and(|error| error.contains("not the same in UTC"));
            assert_eq!(refused, differs, "{sql}");
        }
    }
}
