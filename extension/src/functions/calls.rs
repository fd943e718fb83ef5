//! Plans the SQL behind each call of a `rowgate.` table function.
//!
//! A call is bound in steps. Each is a native function that returns the SQL to bind next:
//!
//! | Function | Its SQL |
//! |---|---|
//! | `rowgate_probe` | probes the relations, or first the macros of custom constraints |
//! | `rowgate_probe_relations` | probes the relations, once those macros are known |
//! | `rowgate_plan` | is the planned query, or first probes the types of operands |
//! | `rowgate_plan_operands` | is the planned query, once those types are known |

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Check, Dialect, Relation, Rule, Subject, seal};

use super::arguments::{ARGUMENTS, Call, Request, is_same};
use super::{customs, files, frames, operands, rows, summaries};
use crate::Result;
use crate::ffi::{Column, Output, Scalar, Type, with_permits};

pub static ALL: [Scalar; 5] = [
    text_function("rowgate_probe", &[Type::Text; ARGUMENTS], |columns| {
        for_each_row(columns, |texts| first_probe(texts).map(Some))
    }),
    text_function(
        "rowgate_probe_relations",
        &[Type::Text; ARGUMENTS],
        |columns| for_each_row(columns, |texts| Ok(Some(probe(&Call::read(texts)?)))),
    ),
    text_function("rowgate_plan", &[Type::Text; ARGUMENTS], |columns| {
        for_each_row(columns, |texts| first_step(texts).map(Some))
    }),
    text_function(
        "rowgate_plan_operands",
        &[Type::Text; ARGUMENTS],
        |columns| {
            for_each_row(columns, |texts| {
                plan(&Call::read(texts)?, operands::take_relations()?).map(Some)
            })
        },
    ),
    text_function("rowgate_message", &[Type::Text; 8], |columns| {
        for_each_row(columns, summaries::message)
    }),
];

const fn text_function(
    name: &'static str,
    parameters: &'static [Type],
    call: fn(&[Column]) -> Result<Output>,
) -> Scalar {
    Scalar {
        name,
        parameters,
        returns: Type::Text,
        call,
    }
}

fn for_each_row(
    columns: &[Column],
    answer: impl Fn(&[Option<String>]) -> Result<Option<String>>,
) -> Result<Output> {
    let texts = |row| {
        columns
            .iter()
            .map(|column| column.text(row).map(|text| text.to_owned()))
            .collect::<Vec<_>>()
    };
    (0..columns[0].len)
        .map(|row| answer(&texts(row)))
        .collect::<Result<_>>()
        .map(Output::Texts)
}

/// A call of the native function `name` with the same arguments.
fn next_step(name: &str, texts: &[Option<String>]) -> String {
    let as_sql = |text: &Option<String>| {
        text.as_ref()
            .map_or("NULL".to_owned(), |text| DuckDb.string(text))
    };
    let arguments: Vec<String> = texts.iter().map(as_sql).collect();
    format!("{name}({})", arguments.join(", "))
}

/// A custom rule cannot be parsed until its macro has been found, so the relations of such a call
/// are probed in a second step.
fn first_probe(texts: &[Option<String>]) -> Result<String> {
    let names = Call::custom_names(texts)?;
    if names.is_empty() {
        return Ok(probe(&Call::read(texts)?));
    }
    let sql = format!(
        "SELECT NULL FROM ({}), query({}) WHERE false",
        customs::probe(&names),
        next_step("rowgate_probe_relations", texts)
    );
    Ok(seal(&sql, &[], &DuckDb))
}

fn probe(call: &Call) -> String {
    let probes = call.sources().into_iter().flat_map(files::probes);
    let probes = probes.map(|probe| format!("({probe})"));
    seal(
        &format!(
            "SELECT NULL FROM {} WHERE false",
            probes.collect::<Vec<_>>().join(", ")
        ),
        &[],
        &DuckDb,
    )
}

/// Where the rule's other table is among [`Call::sources`].
fn parent_index(call: &Call, rule: &Rule) -> Option<usize> {
    let table = rule.args.table.as_ref()?;
    let mut sources = call.sources().into_iter();
    sources.position(|source| is_same(source, table))
}

/// The plan or, if the call has operands, a query that leads to it.
fn first_step(texts: &[Option<String>]) -> Result<String> {
    let call = Call::read(texts)?;
    let described = call
        .sources()
        .into_iter()
        .map(|source| files::take(source, &call.rules));
    let mut relations: Vec<Relation> = described.collect::<Result<_>>()?;
    frames::correct(&call, &mut relations);
    let mut probes = Vec::new();
    for rule in rules_to_judge(&call, &relations[0]) {
        let parent = parent_index(&call, rule).map(|at| &relations[at]);
        probes.extend(operands::probes(rule, &relations[0], parent));
    }
    if probes.is_empty() {
        return plan(&call, relations);
    }
    let second_step = next_step("rowgate_plan_operands", texts);
    Ok(operands::after_probes(&probes, &second_step, relations))
}

fn rules_to_judge<'c>(call: &'c Call, relation: &Relation) -> impl Iterator<Item = &'c Rule> {
    let rules = call.rules.iter();
    rules.filter(move |rule| !lacks_declared_column(call, rule, relation))
}

/// Whether the rule reads a column that a column constraint of the call finds missing. The call has
/// then failed, and the rule is skipped.
fn lacks_declared_column(call: &Call, rule: &Rule, relation: &Relation) -> bool {
    let mut missing = call
        .rules
        .iter()
        .flat_map(|rule| rule.missing_columns(relation));
    rule.args.expected_columns.is_empty()
        && missing.any(|column| {
            let names = rule.column_names(DuckDb.lexicon()).unwrap_or_default();
            names.iter().any(|name| name.eq_ignore_ascii_case(column))
        })
}

fn plan(call: &Call, mut relations: Vec<Relation>) -> Result<String> {
    let gives_typed_rows = matches!(
        call.request,
        Request::FlaggedRows | Request::NumberedRows | Request::CheckedRows
    );
    if gives_typed_rows {
        relations[0].key_by_value();
    }
    let in_rule = |rule: &Rule, error| format!("{}: {error}", rule.text);
    let mut judged = Vec::new();
    for rule in rules_to_judge(call, &relations[0]) {
        let parent = parent_index(call, rule);
        let operands = operands::take(rule, &relations[0], parent.map(|at| &relations[at]));
        judged.push((
            rule,
            parent,
            operands.map_err(|error| in_rule(rule, error))?,
        ));
    }
    let pinned = match call.request {
        Request::CheckedRows => rows::pin(&mut relations[0]),
        _ => None,
    };
    let mut checks = Vec::new();
    for (rule, parent, operands) in &judged {
        let subject = Subject {
            parent: parent.map(|at| &relations[at]),
            operands,
            ..Subject::of(&relations[0])
        };
        checks.push(Check::bind(rule, subject, &DuckDb).map_err(|error| in_rule(rule, error))?);
    }
    let verdicts = |enforce| summaries::verdicts(&call.rules, &checks, enforce);
    let sql = with_permits(match (call.request, checks.as_slice()) {
        (Request::Profile(accuracy), _) => {
            summaries::column_profiles(&relations[0].with_fields(&DuckDb), accuracy)
        }
        (Request::Verdicts, _) => verdicts(false),
        (Request::EnforcedVerdicts, _) => verdicts(true),
        (Request::FlaggedRows, _) => rows::flagged(&relations[0], &checks)?,
        (Request::NumberedRows, _) => rows::numbered(&relations[0], &checks)?,
        (Request::FailingIds, _) => rows::failing_ids(&relations[0], &checks)?,
        (Request::Rows, _) => rows::unchecked(&relations[0]),
        (Request::CheckedRows, _) => rows::checked(&relations[0], pinned, &verdicts(true)),
        (Request::Violations, [check]) => check.offenders_sql(),
        (Request::RepeatedKeys { top }, [check]) => check.repeated_keys_sql(top),
        (Request::KeySummary, [check]) => summaries::key_summary(check),
        _ => return Err(format!("rowgate.{} takes one constraint", call.function)),
    })?;
    Ok(frames::answer(call, sql))
}
