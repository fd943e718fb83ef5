//! Large projects work, and those past a limit are refused.

use crate::support::{Sandbox, assert_mentions, checks, model_statuses};

#[test]
fn a_chain_two_thousand_deep_is_ordered_and_skipped_to_its_end() {
    let project = Sandbox::with_models(&[(
        "m2000",
        "-- @constraint: not_null(id)\nSELECT NULL::INT AS id",
    )]);
    for n in 1..2000 {
        project.model(&format!("m{n}"), &format!("FROM m{}", n + 1));
    }
    let report = project.json(&["run"], 1);
    assert_eq!(
        model_statuses(&report)
            .values()
            .filter(|status| **status == "skipped")
            .count(),
        1999
    );
    assert_eq!(report["models"][1999]["name"], "m1");
}

#[test]
fn a_thousand_constraints_of_every_shape_each_get_their_verdict() {
    let shapes = [
        "compare(id, !=, N)",
        "unique(word) where id < N",
        "references(id, a, next) where id = N",
        "sequential(id) per word where id > N",
        "row_count(<, N) per word",
    ];
    let rule = |n: usize| {
        format!(
            "-- @warning: {}\n",
            shapes[n % shapes.len()].replace('N', &(n / shapes.len()).to_string())
        )
    };
    let model = (0..1000).map(rule).collect::<String>()
        + "SELECT i AS id, i + 1 AS next, (i % 50)::VARCHAR AS word FROM range(100) r(i)";
    let report = Sandbox::with_models(&[("a", &model)]).json(&["run"], 0);
    let warned = |shape: usize| {
        checks(&report)
            .iter()
            .skip(shape)
            .step_by(shapes.len())
            .filter(|check| check["status"] == "warned")
            .count()
    };
    assert_eq!([0, 1, 2, 3, 4].map(warned), [100, 149, 1, 49, 3]);
}

#[test]
fn what_is_past_a_limit_is_refused_by_name() {
    for (model, limit) in [
        (format!("SELECT 1 {}", " ".repeat(17 << 20)), "16 MiB"),
        (
            format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000)),
            "nests deeper",
        ),
        (
            format!(
                "-- @constraint: check(a, {}a{})\nSELECT true AS a",
                "(".repeat(5000),
                ")".repeat(5000)
            ),
            "nests deeper",
        ),
        (format!("SELECT 1{}", " + 1".repeat(20_000)), "depth"),
        (
            format!(
                "{}SELECT 1 AS a",
                "-- @constraint: not_null(a)\n".repeat(5001)
            ),
            "at most 5000 checks",
        ),
        (
            format!(
                "-- @constraint: in_list(a, {})\nSELECT 1 AS a",
                "1,".repeat(600_000)
            ),
            "1 MiB",
        ),
    ] {
        let text = Sandbox::with_models(&[("a", &model)]).text(&["run"], 2);
        assert_mentions(&text, &[limit, "models/a.sql"]);
        assert!(text.len() < 10_000, "the message repeats the input");
    }
}

#[test]
fn a_relation_with_too_many_columns_is_refused() {
    let project = Sandbox::new();
    let names: Vec<String> = (0..20_001).map(|at| format!("c{at}")).collect();
    project.write("a.csv", names.join(",") + "\n");
    project.execute(&format!("CREATE TABLE t({} INT)", names.join(" INT, ")));
    for relation in ["a.csv", "t"] {
        let text = project.text(&["check", relation, "-c", "not_null(c0)"], 2);
        assert_mentions(&text, &["has 20001 columns, and the limit is 20000"]);
    }
}
