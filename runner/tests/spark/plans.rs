//! What Spark plans to do with the planner's queries.

use rowgate_constraints::dialect::Spark;
use rowgate_constraints::{
    Baseline, Check, Column, Operands, Plan, Relation, Rule, Storage, Subject,
};

use super::Client;

/// The steps whose rows all go to one executor, but for those that give a row or a few from each
/// partition.
fn funnels(client: &Client, sql: &str) -> Vec<String> {
    let plan = client.sql(&format!("EXPLAIN {sql}")).concat();
    assert!(
        plan.contains("== Physical Plan ==") && !plan.contains("Exception"),
        "{sql}\n{plan}"
    );
    let steps: Vec<&str> = plan
        .lines()
        .map(|line| line.trim_start_matches([' ', ':', '+', '-']))
        .collect();
    let is_few = |step: &str| {
        step.starts_with("LocalLimit")
            || step.contains("Aggregate(keys=[]")
            || step.contains("Aggregate(key=[]")
    };
    let is_funnel =
        |pair: &&[&str]| pair[0].starts_with("Exchange SinglePartition") && !is_few(pair[1]);
    steps
        .windows(2)
        .filter(is_funnel)
        .map(|pair| pair[1].to_owned())
        .collect()
}

#[test]
fn no_plan_moves_all_rows_to_one_executor() {
    let client = Client::new();
    client.clear("plans");
    client.sql("CREATE TABLE plans.t AS SELECT id AS a, id + 1 AS b, string(id) AS s, date '2024-01-01' AS d FROM range(0, 99, 1, 3)");
    assert_eq!(
        funnels(&client, "SELECT lag(a) OVER (ORDER BY a) FROM plans.t").len(),
        1,
        "the test must see a funnel"
    );

    let columns = [
        ("a", "BIGINT"),
        ("b", "BIGINT"),
        ("s", "STRING"),
        ("d", "DATE"),
    ];
    let relation = Relation {
        name: "t".to_owned(),
        alias: "t".to_owned(),
        from: "plans.t".to_owned(),
        columns: columns
            .map(|(name, sql_type)| Column::new(name.to_owned(), sql_type.to_owned(), false))
            .into(),
        storage: Storage::Columnar,
    };
    let rules = [
        "sequential(a)",
        "sequential(d) where b > 1",
        "sequential_step(a, 5) per s",
        "no_overlap(a, b)",
        "no_overlap(a, b) per s",
        "unique(a)",
        "primary_key(s, d)",
        "duplicate_percent(s, 5)",
        "distinct_count(s, >, 1)",
        "not_constant(s)",
        "references(a, t, b)",
        "references(s, t, s)",
        "mean(a, >, 1) per s",
        "not_null(a)",
    ];
    for text in rules {
        let rule = Rule::parse(text).unwrap();
        let subject = Subject {
            relation: &relation,
            parent: Some(&relation),
            operands: Operands::NONE,
            baseline: Baseline::Unknown,
            time_zone_is_chosen: true,
        };
        let (check, mut plan) = (
            Check::bind(&rule, subject, &Spark).unwrap(),
            Plan::new(&Spark),
        );
        let outputs = plan.add(&check);
        if !check.key().is_empty() {
            let before = plan.select("1");
            plan.key_counts(&relation, check.key(), None);
            assert_eq!(
                plan.select("1"),
                before,
                "a report's uniqueness must cost no further shuffle"
            );
        }
        let verdict = plan.select(
            &outputs
                .fields()
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", "),
        );
        let queries = [
            Some(verdict),
            check.samples(5).map(|samples| samples.sql),
            Some(check.offenders_sql()),
        ];
        for sql in queries.into_iter().flatten() {
            assert_eq!(funnels(&client, &sql), [""; 0], "{text}: {sql}");
        }
    }
}
