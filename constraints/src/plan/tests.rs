//! The planned SQL. `UPDATE_PLANS=1 cargo test -p rowgate-constraints` rewrites the snapshots.

use std::path::Path;

use crate::dialect::{DuckDb, Spark};
use crate::{Check, Column, Dialect, Plan, Relation, Rule, Storage, Subject};

const RULES: [&str; 14] = [
    "not_null(a) where b > 1",
    "primary_key(a)",
    "unique(a) per b coverage 90%",
    "references(a, t, b)",
    "unique(at)",
    "sequential(a)",
    "sequential_step(x, 0.1)",
    "compare(at, <, '2026-01-01 10:00:00+02')",
    "no_overlap(a, b) per at",
    "sum(a, <, 0) per b",
    "not_empty(items)",
    "freshness(at, 1h)",
    "distinct_count(a, >, 2) per b",
    "not_constant(a)",
];

fn relation(storage: Storage, list_type: &str) -> Relation {
    let columns = [
        ("a", "BIGINT"),
        ("b", "BIGINT"),
        ("x", "DOUBLE"),
        ("at", "DATE"),
        ("items", list_type),
    ];
    let columns = columns
        .map(|(name, sql_type)| Column::new(name.to_owned(), sql_type.to_owned(), false))
        .into();
    Relation {
        name: "t".to_owned(),
        alias: "t".to_owned(),
        from: "t".to_owned(),
        columns,
        storage,
    }
}

fn bind<'a>(rule: &'a Rule, relation: &'a Relation, dialect: &'a dyn Dialect) -> Check<'a> {
    let subject = Subject {
        parent: Some(relation),
        ..Subject::of(relation)
    };
    Check::bind(rule, subject, dialect).unwrap()
}

fn assert_snapshot(file: &str, relation: &Relation, dialect: &dyn Dialect) {
    let mut planned = String::new();
    for text in RULES {
        let rule = Rule::parse(text).unwrap();
        let check = bind(&rule, relation, dialect);
        let mut plan = Plan::new(dialect);
        let passed = plan.add(&check).passed;
        planned += &format!(
            "-- {text}\n{};\n{};\n\n",
            plan.select(&passed),
            check.offenders_sql()
        );
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("src/plan/snapshots")
        .join(file);
    if std::env::var_os("UPDATE_PLANS").is_some() {
        std::fs::write(&path, &planned).unwrap();
    }
    assert_eq!(
        planned,
        std::fs::read_to_string(path).unwrap(),
        "if this is meant, run again with UPDATE_PLANS=1"
    );
}

#[test]
fn duckdb_plans_are_as_recorded() {
    assert_snapshot(
        "duckdb.sql",
        &relation(Storage::Columnar, "INTEGER[]"),
        &DuckDb,
    );
}

#[test]
fn spark_plans_are_as_recorded() {
    assert_snapshot(
        "spark.sql",
        &relation(Storage::Columnar, "array<int>"),
        &Spark,
    );
}

#[test]
fn spark_can_plan_sums_and_sequences_of_text() {
    let relation = relation(Storage::Columnar, "STRING");
    for text in ["mean(items, >, 1)", "sequential_step(items, 0.5)"] {
        let rule = Rule::parse(text).unwrap();
        assert!(
            bind(&rule, &relation, &Spark)
                .offenders_sql()
                .contains("RLIKE"),
            "{text}"
        );
    }
}

#[test]
fn only_verdicts_materialize_a_view() {
    let relation = relation(Storage::Streamed, "INTEGER[]");
    let rules = RULES.map(|text| Rule::parse(text).unwrap());
    let mut plan = Plan::new(&DuckDb);
    for rule in &rules {
        let check = bind(rule, &relation, &DuckDb);
        plan.add(&check);
        let listings = [
            Some(check.offenders_sql()),
            check.samples(5).map(|samples| samples.sql),
        ];
        assert!(
            listings
                .iter()
                .flatten()
                .all(|sql| !sql.contains("MATERIALIZED")),
            "{}",
            rule.text
        );
    }
    assert_eq!(plan.select("1").matches("MATERIALIZED").count(), 1);
}

#[test]
fn a_view_is_materialized_only_if_it_is_read_twice() {
    let child = relation(Storage::Streamed, "INTEGER[]");
    let parent = Relation {
        from: "parent".to_owned(),
        ..child.clone()
    };
    for (texts, materialized) in [
        (&["not_null(a)", "unique(a) where b > 1"][..], 0),
        (&["sum(a, <, 0) per b"], 0),
        (&["sum(a, <, 0) per b", "not_null(a)"], 1),
        // The child is also read for its row count.
        (&["references(a, parent, b)"], 1),
        (&["references(a, parent, b)", "references(b, parent, a)"], 2),
    ] {
        let rules: Vec<Rule> = texts
            .iter()
            .map(|text| Rule::parse(text).unwrap())
            .collect();
        let mut plan = Plan::new(&DuckDb);
        for rule in &rules {
            let subject = Subject {
                parent: Some(&parent),
                ..bind(rule, &child, &DuckDb).subject
            };
            plan.add(&Check::bind(rule, subject, &DuckDb).unwrap());
        }
        assert_eq!(
            plan.select("1").matches("MATERIALIZED").count(),
            materialized,
            "{texts:?}"
        );
    }
}
