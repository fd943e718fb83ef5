//! Reading a user's expression as a syntax tree or as tokens. The `rule` target gets this far only
//! when the text around the expression is a valid rule.

#![no_main]

use rowgate_constraints::analysis::{mentions, names, reads_unnamed_columns};
use rowgate_constraints::dialect::{DuckDb, Spark};
use rowgate_constraints::{
    Baseline, Check, Column, Dialect, Operands, Relation, Rule, Storage, Subject,
};
use rowgate_fuzz::assert_one_statement;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for lexicon in [DuckDb.lexicon(), Spark.lexicon()] {
        names(text, lexicon);
        reads_unnamed_columns(text, lexicon);
        for (_, span) in mentions(&lexicon.code(text).unwrap_or_default()) {
            assert!(text.get(span).is_some());
        }
    }
    let Ok(rule) = Rule::parse(&format!("check(label, {text})")) else {
        return;
    };
    let columns = [("a", "VARCHAR"), ("n", "INTEGER"), ("user", "DATE")];
    let relation = Relation {
        name: "t".into(),
        alias: "t".into(),
        from: "t".into(),
        columns: columns
            .map(|(name, sql_type)| Column::new(name.into(), sql_type.into(), false))
            .into(),
        storage: Storage::Streamed,
    };
    let subject = Subject {
        relation: &relation,
        parent: None,
        operands: Operands::NONE,
        baseline: Baseline::Unknown,
        time_zone_is_chosen: false,
    };
    if let Ok(check) = Check::bind(&rule, subject, &DuckDb) {
        assert_one_statement(&check.offenders_sql());
    }
});
