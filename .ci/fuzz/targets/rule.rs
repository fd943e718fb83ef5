//! The constraint grammar, the pattern rewriter and the planner. No input may panic, or break out
//! of its place in SQL.

#![no_main]

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::source::Source;
use rowgate_constraints::{
    Baseline, Check, Column, Operands, Plan, Reading, Relation, Rule, Storage, Subject,
};
use rowgate_fuzz::assert_one_statement;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = (Source::parse(text), rowgate_constraints::column_list(text));
    let Ok(rule) = Rule::parse(text) else { return };
    assert!(
        Reading {
            noted: 1,
            ..Reading::default()
        }
        .message(&rule)
        .is_some()
    );
    let types = [
        "VARCHAR",
        "INTEGER",
        "DOUBLE",
        "DATE",
        "TIMESTAMP",
        "INTEGER[]",
    ];
    // Whatever the rule names is a column, so that every rule gets as far as the planner.
    let names = [&rule.args.columns[..], &rule.args.parent_columns, &rule.per].concat();
    let column = |name: &String| {
        Column::new(
            name.clone(),
            types[name.len() % types.len()].to_owned(),
            false,
        )
    };
    let columns = names.iter().map(column).collect();
    let relation = Relation {
        name: "t".into(),
        alias: "t".into(),
        from: "t".into(),
        columns,
        storage: Storage::Streamed,
    };
    let subject = Subject {
        relation: &relation,
        parent: Some(&relation),
        operands: Operands::NONE,
        baseline: Baseline::Rows(9),
        time_zone_is_chosen: false,
    };
    let Ok(check) = Check::bind(&rule, subject, &DuckDb) else {
        return;
    };
    let mut plan = Plan::new(&DuckDb);
    let outputs = plan.add(&check);
    assert_one_statement(
        &plan.select(
            &outputs
                .fields()
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", "),
        ),
    );
    assert_one_statement(&check.offenders_sql());
    if let Some(samples) = check.samples(5) {
        assert_one_statement(&samples.sql);
    }
});
