//! Plans the SQL behind each call of a `rowgate.` table function.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::profile::{self, Accuracy, Counts};
use rowgate_constraints::{Check, Dialect, Outputs, Plan, Relation, Rule, Select, Subject, seal};

use super::arguments::{ARGUMENTS, Call, Request, is_same};
use super::{customs, files, frames, operands, rows};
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
        for_each_row(columns, message)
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
    for rule in call
        .rules
        .iter()
        .filter(|rule| !lacks_declared_column(&call, rule, &relations[0]))
    {
        let parent = parent_index(&call, rule).map(|at| &relations[at]);
        probes.extend(operands::probes(rule, &relations[0], parent));
    }
    if probes.is_empty() {
        return plan(&call, relations);
    }
    let second_step = next_step("rowgate_plan_operands", texts);
    Ok(operands::after_probes(&probes, &second_step, relations))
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
    for rule in call
        .rules
        .iter()
        .filter(|rule| !lacks_declared_column(call, rule, &relations[0]))
    {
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
    let verdicts = |enforce| verdicts(&call.rules, &checks, enforce);
    let sql = with_permits(match (call.request, checks.as_slice()) {
        (Request::Profile(accuracy), _) => {
            column_profiles(&relations[0].with_fields(&DuckDb), accuracy)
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
        (Request::KeySummary, [check]) => key_summary(check),
        _ => return Err(format!("rowgate.{} takes one constraint", call.function)),
    })?;
    Ok(frames::answer(call, sql))
}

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

fn message(texts: &[Option<String>]) -> Result<Option<String>> {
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
fn structure<const N: usize>(fields: [(&str, String); N]) -> String {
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
    structure([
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

/// `checks` are those of the `rules` that can be judged.
fn verdicts(rules: &[Rule], checks: &[Check], enforce: bool) -> String {
    let mut plan = Plan::new(&DuckDb);
    let mut checks = checks.iter().peekable();
    let verdicts = rules.iter().map(|rule| {
        let Some(check) = checks.next_if(|check| std::ptr::eq(check.rule, rule)) else {
            return skipped(rule);
        };
        let outputs = plan.add(check);
        structure([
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

fn column_profiles(relation: &Relation, accuracy: Accuracy) -> String {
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
        structure([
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

fn key_summary(check: &Check) -> String {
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
