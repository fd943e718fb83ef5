//! Plans the functions that return verdicts and counts, such as `validate` and `profile`.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::profile::{self, Accuracy, Counts};
use rowgate_constraints::{Check, Dialect, Outputs, Plan, Relation, Rule, Select};

use super::customs;
use crate::Result;

/// A call of `rowgate_message`, which [`message`] answers when the query runs.
fn message_sql(check: &Check, outputs: &Outputs) -> String {
    let fields = outputs
        .fields()
        .map(|field| field.map_or("NULL".to_owned(), |sql| format!("({sql})::VARCHAR")));
    format!(
        "rowgate_message({}, {}, {})",
        DuckDb.string(&check.rule.text),
        DuckDb.string(&customs::encode(check.rule)),
        fields.join(", ")
    )
}

/// The texts are the rule, its encoded custom macro, and then each of [`Outputs::fields`].
pub fn message(texts: &[Option<String>]) -> Result<Option<String>> {
    let reading = Outputs::read(std::array::from_fn(|field| texts[field + 2].as_deref()));
    if reading.passed {
        return Ok(None);
    }
    let [rule, custom] = [0, 1].map(|at| texts[at].as_deref().unwrap_or_default());
    let rule = customs::parse_encoded(rule, custom).map_err(|error| error.to_string())?;
    Ok(reading.message(&rule))
}

/// A struct, as a call that sealing can qualify. The syntax `{…}` would call a user's macro named
/// `struct_pack`.
fn struct_pack<const N: usize>(fields: [(&str, String); N]) -> String {
    let fields = fields.map(|(name, sql)| format!("{} := {sql}", DuckDb.identifier(name)));
    format!("struct_pack({})", fields.join(", "))
}

fn count(sql: &str) -> String {
    format!("CAST({sql} AS BIGINT)")
}

/// `part / whole`, where no rows count as one.
fn share(part: &str, whole: &str) -> String {
    DuckDb.operator(
        &format!("CAST({part} AS DOUBLE)"),
        "/",
        &format!("greatest({whole}, 1)"),
    )
}

/// A row for each struct, if `condition` on their list `__rows` is true.
fn unnested(plan: &Plan, structs: &[String], condition: Option<&str>) -> String {
    plan.select_within(
        &format!("list_value({}) AS __rows", structs.join(", ")),
        |measured| {
            let rows =
                Select::from(format!("({measured})")).list(["unnest(__rows, recursive := true)"]);
            rows.filter_if_some(condition).to_string()
        },
    )
}

/// The verdict on a rule that could not be judged.
fn skipped(rule: &Rule) -> String {
    struct_pack([
        ("rule", DuckDb.string(&rule.text)),
        ("passed", "false".to_owned()),
        ("row_count", count("NULL")),
        ("violations", count("NULL")),
        (
            "message",
            DuckDb.string("skipped, because a column that it reads is missing"),
        ),
    ])
}

/// A row for each rule. `checks` are those of the `rules` that can be judged. With `enforce`, a
/// failure is an error.
pub fn verdicts(rules: &[Rule], checks: &[Check], enforce: bool) -> String {
    let mut plan = Plan::new(&DuckDb);
    let mut checks = checks.iter().peekable();
    let verdicts = rules.iter().map(|rule| {
        let Some(check) = checks.next_if(|check| std::ptr::eq(check.rule, rule)) else {
            return skipped(rule);
        };
        let outputs = plan.add(check);
        struct_pack([
            ("rule", DuckDb.string(&check.rule.text)),
            ("passed", format!("({}) IS TRUE", outputs.passed)),
            ("row_count", count(&outputs.rows)),
            (
                "violations",
                count(outputs.violations.as_deref().unwrap_or("NULL")),
            ),
            ("message", message_sql(check, &outputs)),
        ])
    });
    let verdicts: Vec<String> = verdicts.collect();
    let failures = "list_filter(__rows, lambda __verdict: NOT __verdict.passed)";
    let lines = format!(
        "list_transform({failures}, lambda __failure: concat(__failure.rule, ' failed: ', __failure.message))"
    );
    // In a WHERE, the error is raised whichever columns the caller selects.
    let gate = format!(
        "CASE WHEN len({failures}) = 0 THEN true ELSE error(list_aggregate({lines}, 'string_agg', chr(10))) END"
    );
    unnested(&plan, &verdicts, enforce.then_some(&gate))
}

pub fn column_profiles(relation: &Relation, accuracy: Accuracy) -> String {
    let mut plan = Plan::new(&DuckDb);
    let profiles = relation.columns.iter().map(|column| {
        let Counts {
            rows,
            nulls,
            distinct,
            keys,
            is_estimate,
        } = profile::counts(
            &mut plan,
            relation,
            &[relation.key(column, &DuckDb)],
            accuracy,
            &DuckDb,
        );
        struct_pack([
            ("column_name", DuckDb.string(&column.name)),
            ("row_count", count(&rows)),
            ("null_count", count(&nulls)),
            ("distinct_count", count(&distinct)),
            ("uniqueness", share(&format!("greatest({keys}, 1)"), &rows)),
            ("is_estimate", is_estimate),
        ])
    });
    let profiles: Vec<String> = profiles.collect();
    unnested(&plan, &profiles, None)
}

/// One row with the verdict on a key, and its counts.
pub fn key_summary(check: &Check) -> String {
    let relation = check.subject.relation;
    let mut plan = Plan::new(&DuckDb);
    let outputs = plan.add(check);
    let counts = plan.key_counts(relation, check.key(), check.filter().as_deref());
    let rows = &counts.rows;
    let distinct = &counts.distinct_keys;
    let surplus = DuckDb.operator(rows, "-", distinct);
    let columns = [
        ("passed", outputs.passed.clone()),
        ("row_count", count(rows)),
        ("distinct_count", count(distinct)),
        ("duplicate_rows", count(&counts.repeated_rows)),
        ("duplicate_groups", count(&counts.repeated_keys)),
        (
            "duplicate_percent",
            share(&DuckDb.operator("100", "*", &surplus), rows),
        ),
        (
            "uniqueness",
            share(&format!("greatest({distinct}, 1)"), rows),
        ),
        ("message", message_sql(check, &outputs)),
    ];
    plan.select(
        &columns
            .map(|(name, sql)| format!("{sql} AS {name}"))
            .join(", "),
    )
}
