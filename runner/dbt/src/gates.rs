//! Makes each dbt test a check of the model that it should stop.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use petgraph::Direction::Outgoing;
use rowgate_constraints::catalogue::Family;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_constraints::{Dialect, Parser, Rule, TableName};
use rowgate_project::file::Derived;
use rowgate_project::loader::Loaded;
use rowgate_project::template::Relation;
use rowgate_project::write::{ModelKind, Settings};
use rowgate_project::{Body, Declared, Graph, Node, NodeKind, OWN_SCHEMA, Stage, view_for_checks};

use crate::data_tests::Test;
use crate::properties::Source;

const ANY_ROW: &str = "!=0";

fn is_model(relation: &Relation) -> bool {
    relation
        .node
        .as_ref()
        .is_some_and(|node| node.parts[1] != OWN_SCHEMA)
}

fn own_name(test: &Test) -> String {
    format!("test:{}", test.name)
}

/// A test of a source or an ephemeral model, or of nothing at all, has no table to gate. It gets a view instead,
/// which everything that reads the source waits for.
pub fn add_nodes_for_tests(
    tests: &[Test],
    sources: &[Source],
    loaded: &mut Loaded,
    parser: &dyn Parser,
    problems: &mut Problems,
) {
    let mut tested = BTreeSet::<&TableName>::new();
    for test in tests {
        match &test.subject {
            Some(subject) => tested.extend(&subject.node),
            None if test.used.iter().any(is_model) => {}
            None if test.used.is_empty() => {
                loaded.nodes.extend(problems.note(view(
                    NodeKind::Test,
                    &own_name(test),
                    "SELECT 1 AS ok",
                    test,
                    &test.path,
                    parser,
                )));
            }
            None => tested.extend(test.used.iter().flat_map(|relation| &relation.node)),
        }
    }
    for (source, relation) in sources
        .iter()
        .filter_map(|source| Some((&source.described, source.relation.as_ref()?)))
    {
        let Some(node) = relation.node.as_ref().filter(|node| tested.contains(node)) else {
            continue;
        };
        let test = tests.iter().find(|test| test.query.named.contains(node));
        let query = format!("SELECT * FROM {}", relation.sql);
        loaded.nodes.extend(test.and_then(|test| {
            problems.note(view(
                NodeKind::Source,
                node.table(),
                &query,
                test,
                &source.path,
                parser,
            ))
        }));
    }
    loaded.drop_unchecked_ephemerals(|node| {
        tested.contains(&parser.search_path().full_name(&node.table))
    });
}

/// A view whose errors point to the test that it is there for.
fn view(
    kind: NodeKind,
    name: &str,
    query: &str,
    test: &Test,
    path: &Path,
    parser: &dyn Parser,
) -> Result<Node> {
    let mut file = Derived::default();
    file.write(
        query,
        &Arc::new(test.query.file.clone()),
        test.query.query.clone(),
    );
    Ok(Node {
        kind,
        compiler: None,
        name: name.to_owned(),
        table: view_for_checks(name),
        path: path.to_owned(),
        write: Settings {
            kind: Some(ModelKind::View),
            ..Settings::default()
        }
        .write()?,
        tags: Vec::new(),
        private_columns: Vec::new(),
        body: Body::new(
            file.into_file(&test.place.file),
            Vec::new(),
            parser.lexicon(),
        )?,
        incremental_body: None,
        refusal: None,
    })
}

pub fn attach(
    tests: &[Test],
    models: &mut [Node],
    graph: &mut Graph,
    parser: &dyn Parser,
    problems: &mut Problems,
) {
    let rules: Vec<Option<Rule>> = tests.iter().map(constraint).collect();
    // The plainest constraints hold none of the user's SQL, and reading their queries would be most of the work.
    let is_plain = |test: &Test, rule: &Option<Rule>| {
        rule.as_ref()
            .is_some_and(|rule| rule.args.expression.is_none())
            && test.configs.get("where").is_none()
    };
    let queries = tests
        .iter()
        .zip(&rules)
        .filter(|(test, rule)| !is_plain(test, rule));
    let mut parsed = parser
        .tables_read(
            &queries
                .map(|(test, _)| test.query.query())
                .collect::<Vec<_>>(),
        )
        .into_iter();
    for (test, rule) in tests.iter().zip(rules) {
        let is_plain = is_plain(test, &rule);
        let read = if is_plain { None } else { parsed.next() }.unwrap_or(Ok(Vec::new()));
        let read = read.map_err(|error| {
            let place = test.query.place(error.offset);
            Problem::new(error.message)
                .prefixed(&format!("in the test {}: ", test.name))
                .at(place)
        });
        let Some(mut read) = problems.note(read) else {
            continue;
        };
        read.extend(test.query.named.iter().cloned());
        read.extend(test.used.is_empty().then(|| {
            parser
                .search_path()
                .full_name(&view_for_checks(&own_name(test)))
        }));
        read.extend(rule.iter().filter_map(|rule| match &rule.args.table {
            Some(rowgate_constraints::source::Source::Table(parent)) => Some(parent.clone()),
            _ => None,
        }));
        let involved: BTreeSet<usize> = read
            .iter()
            .filter_map(|table| graph.find(table, parser))
            .collect();
        let subject = test
            .subject
            .as_ref()
            .and_then(|subject| graph.find(subject.node.as_ref()?, parser));
        let Some(host) = last_built(&involved, subject, models, graph) else {
            // With other problems, a model that could not be read is the cause.
            if problems.0.is_empty() {
                problems.push(
                    Problem::new("there is no model that this test could gate")
                        .at(test.place.clone()),
                );
            }
            continue;
        };
        involved
            .iter()
            .filter(|other| **other != host)
            .for_each(|other| graph.add_parent(host, *other));
        let checks = match rule.filter(|_| subject == Some(host)) {
            Some(rule) => vec![(rule, test.configs.is("severity", "warn"))],
            None => as_queries(test),
        };
        let model = &mut models[host];
        for (rule, only_warns) in checks {
            // dbt tests the whole table. Before the write, only a set constraint with none of the user's SQL sees that.
            let sees_whole_table = !model.write.kind.is_incremental()
                || is_plain && !matches!(rule.definition.family, Family::Row | Family::Whole);
            let stage = match (only_warns, sees_whole_table) {
                (true, _) => Stage::Warning,
                (false, true) => Stage::Constraint,
                (false, false) => Stage::Audit,
            };
            let check = Declared {
                notes: test.notes.clone(),
                ..Declared::new(rule, stage, Some(test.place.clone()))
            };
            // A test's query always reads its model, but as a constraint it does so only in a subquery.
            let names = if check.may_query_tables() {
                read.clone()
            } else {
                Vec::from_iter(check.table_argument().cloned())
            };
            graph.add_check_inputs(host, &check, names, parser);
            model.add_check(check);
        }
    }
    graph.sort();
}

/// Of the models that a test reads, one that none of the others is built from: if possible, the one it is listed under.
fn last_built(
    involved: &BTreeSet<usize>,
    subject: Option<usize>,
    models: &[Node],
    graph: &Graph,
) -> Option<usize> {
    let (stand_ins, tables): (Vec<usize>, Vec<usize>) = involved
        .iter()
        .rev()
        .partition(|index| !models[**index].is_published());
    let is_last = |model: &usize| {
        involved.len() == 1
            || graph
                .reach(&BTreeSet::from([*model]), Outgoing)
                .intersection(involved)
                .count()
                == 1
    };
    subject
        .into_iter()
        .chain(tables)
        .chain(stand_ins)
        .find(is_last)
}

fn condition(test: &Test, name: &str) -> String {
    test.configs
        .text(name)
        .filter(|condition| ![ANY_ROW, ">0"].contains(&condition.replace(' ', "").as_str()))
        .unwrap_or(ANY_ROW.to_owned())
}

/// The test as a constraint of the catalogue, unless it counts its failures in a way of its own.
fn constraint(test: &Test) -> Option<Rule> {
    let fails_on_any_row = ["error_if", "warn_if"]
        .iter()
        .all(|name| condition(test, name) == ANY_ROW)
        && test.configs.get("fail_calc").is_none()
        && !test.configs.is("limit", "0");
    Rule::parse(test.constraint.as_ref().filter(|_| fails_on_any_row)?).ok()
}

/// The checks that run the test's query, each with whether it only warns.
fn as_queries(test: &Test) -> Vec<(Rule, bool)> {
    let written = |name: &str| test.configs.text(name).unwrap_or(ANY_ROW.to_owned());
    let (error_if, warn_if) = (written("error_if"), written("warn_if"));
    let mut checks = Vec::new();
    if !test.configs.is("severity", "warn") {
        checks.push((as_query(test, &error_if), false));
    }
    if checks.is_empty() || warn_if != error_if {
        checks.push((as_query(test, &warn_if), true));
    }
    checks
}

/// Gives a message beside each of the test's rows if they meet the condition, and otherwise no row.
/// A measure that is NULL fails, unless there are no rows to measure.
fn as_query(test: &Test, condition: &str) -> Rule {
    let measure = test
        .configs
        .text("fail_calc")
        .unwrap_or("count(*)".to_owned());
    let limit = test
        .configs
        .text("limit")
        .map(|limit| format!(" LIMIT {limit}"))
        .unwrap_or_default();
    let (text, message) = match condition {
        ANY_ROW => (
            test.name.clone(),
            format!("The test {} found a failing row", test.name),
        ),
        _ => (
            format!("{} {condition}", test.name),
            format!(
                "The test {} is past its limit ({condition}) with a row",
                test.name
            ),
        ),
    };
    let sql = format!(
        "WITH __found AS (SELECT * FROM ({}\n){limit}) SELECT {} AS __failure, __found.* \
         FROM (SELECT {measure} {condition} AS __fails FROM __found) LEFT JOIN __found ON true \
         WHERE coalesce(__fails, EXISTS (FROM __found))",
        test.query.query(),
        DuckDb.string(&message),
    );
    Rule::of_query(text, sql)
}
