//! Plans the SQL behind each call of a `rowgate.` table function.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::profile::{self, Accuracy, Counts};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Check, Dialect, Outputs, Plan, Relation, Rule, Subject};

use super::arguments::Call;
use super::describe;
use crate::Result;
use crate::ffi::{Column, Output, Scalar, Type};

pub static ALL: [Scalar; 3] = [
    text_function("rowgate_probe", &[Type::Text; 6], |columns| {
        for_each_row(columns, |texts| Ok(Some(probe(&Call::read(texts)?))))
    }),
    text_function("rowgate_plan", &[Type::Text; 6], |columns| {
        for_each_row(columns, |texts| plan(&Call::read(texts)?).map(Some))
    }),
    text_function("rowgate_message", &[Type::Text; 7], |columns| for_each_row(columns, message)),
];

const fn text_function(
    name: &'static str,
    parameters: &'static [Type],
    call: fn(&[Column]) -> Result<Output>,
) -> Scalar {
    Scalar { name, parameters, returns: Type::Text, call }
}

fn for_each_row(columns: &[Column], answer: impl Fn(&[Option<String>]) -> Result<Option<String>>) -> Result<Output> {
    let texts = |row| columns.iter().map(|column| column.text(row).map(|text| text.to_owned())).collect::<Vec<_>>();
    (0..columns[0].len).map(|row| answer(&texts(row))).collect::<Result<_>>().map(Output::Texts)
}

/// The relation, and then each other table that the rules name.
fn sources(call: &Call) -> Vec<&Source> {
    let mut sources = vec![&call.relation];
    for parent in call.rules.iter().filter_map(|rule| rule.args.table.as_ref()) {
        if !sources.contains(&parent) {
            sources.push(parent);
        }
    }
    sources
}

fn probe(call: &Call) -> String {
    let probes = sources(call).into_iter().flat_map(describe::probes_of_call);
    let probes = probes.map(|probe| format!("({probe})"));
    format!("SELECT NULL AS __probe FROM {} WHERE false", probes.collect::<Vec<_>>().join(", "))
}

fn plan(call: &Call) -> Result<String> {
    let sources = sources(call);
    let described = sources.iter().map(|source| describe::take_for_call(source, &call.rules));
    let relations: Vec<Relation> = described.collect::<Result<_>>()?;
    let bind = |rule| {
        let parent = |rule: &Rule| sources.iter().position(|source| Some(*source) == rule.args.table.as_ref());
        let subject = Subject {
            relation: &relations[0],
            parent: parent(rule).map(|at| &relations[at]),
            baseline: Baseline::Unknown,
            time_zone_is_chosen: true,
        };
        Check::bind(rule, subject, &DuckDb).map_err(|error| format!("{}: {error}", rule.text))
    };
    let checks: Vec<Check> = call.rules.iter().map(bind).collect::<Result<_>>()?;
    Ok(match (call.function.as_str(), checks.as_slice()) {
        ("profile", _) => column_profiles(&relations[0], call.accuracy),
        ("validate", _) => verdicts(&checks, false),
        ("enforce", _) => verdicts(&checks, true),
        ("violations", [check]) => check.offenders_sql(),
        ("duplicates", [check]) => check.repeated_keys_sql(call.top),
        (_, [check]) => key_summary(check),
        _ => return Err(format!("rowgate.{} takes one constraint", call.function)),
    })
}

fn message_sql(check: &Check, outputs: &Outputs) -> String {
    let fields = outputs.fields().map(|field| field.map_or("NULL".to_owned(), |sql| format!("({sql})::VARCHAR")));
    format!("rowgate_message({}, {})", DuckDb.string(&check.rule.text), fields.join(", "))
}

fn message(texts: &[Option<String>]) -> Result<Option<String>> {
    let reading = Outputs::read(std::array::from_fn(|field| texts[field + 1].as_deref()));
    if reading.passed {
        return Ok(None);
    }
    Ok(reading.message(&Rule::parse(texts[0].as_deref().unwrap_or_default()).map_err(|error| error.to_string())?))
}

fn verdicts(checks: &[Check], enforce: bool) -> String {
    let mut plan = Plan::new(&DuckDb);
    let rows = checks.iter().map(|check| {
        let outputs = plan.add(check);
        format!(
            "{{rule: {}, passed: ({}) IS TRUE, row_count: {}::BIGINT, violations: {}::BIGINT, message: {}}}",
            DuckDb.string(&check.rule.text),
            outputs.passed,
            outputs.rows,
            outputs.violations.as_deref().unwrap_or("NULL"),
            message_sql(check, &outputs)
        )
    });
    let list = format!("[{}] AS verdicts", rows.collect::<Vec<_>>().join(", "));
    // In a WHERE, the error is raised whichever columns the caller selects.
    let gate =
        "WHERE CASE WHEN list_bool_and([verdict.passed FOR verdict IN verdicts]) THEN true ELSE error(array_to_string(
        [verdict.rule || ' failed: ' || verdict.message FOR verdict IN verdicts IF NOT verdict.passed], chr(10))) END";
    format!(
        "SELECT unnest(verdicts, recursive := true) FROM ({}) {}",
        plan.select(&list),
        if enforce { gate } else { "" }
    )
}

fn column_profiles(relation: &Relation, accuracy: Accuracy) -> String {
    let mut plan = Plan::new(&DuckDb);
    let rows = relation.columns.iter().map(|column| {
        let Counts { rows, nulls, distinct, keys, is_estimate } =
            profile::counts(&mut plan, relation, &[relation.value(column, &DuckDb)], accuracy, &DuckDb);
        format!(
            "{{column_name: {}, row_count: {rows}::BIGINT, null_count: {nulls}::BIGINT, distinct_count: {distinct}::BIGINT,
              uniqueness: greatest({keys}, 1)::DOUBLE / greatest({rows}, 1), is_estimate: {is_estimate}}}",
            DuckDb.string(&column.name)
        )
    });
    let list = format!("[{}] AS profiles", rows.collect::<Vec<_>>().join(", "));
    format!("SELECT unnest(profiles, recursive := true) FROM ({})", plan.select(&list))
}

fn key_summary(check: &Check) -> String {
    let (relation, mut plan) = (check.subject.relation, Plan::new(&DuckDb));
    let outputs = plan.add(check);
    let counts = plan.key_counts(relation, check.key(), check.filter().as_deref());
    let (rows, distinct) = (&counts.rows, &counts.distinct_keys);
    plan.select(&format!(
        "{} AS passed, {rows}::BIGINT AS row_count, {distinct}::BIGINT AS distinct_count, {}::BIGINT AS duplicate_rows,
         {}::BIGINT AS duplicate_groups, 100 * ({rows} - {distinct})::DOUBLE / greatest({rows}, 1) AS duplicate_percent,
         greatest({distinct}, 1)::DOUBLE / greatest({rows}, 1) AS uniqueness, {} AS message",
        outputs.passed,
        counts.repeated_rows,
        counts.repeated_keys,
        message_sql(check, &outputs)
    ))
}
