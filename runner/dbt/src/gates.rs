//! Makes each dbt test a check of the node that it should stop.

use std::collections::BTreeSet;

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Dialect, Parser, Rule, TableName};
use rowgate_project::graph::reachable;
use rowgate_project::{Declared, Graph, Node, Stage, view_for_checks};

use crate::data_tests::Test;
use crate::stand_ins::test_node_name;

/// dbt's default for `error_if` and `warn_if`.
const ANY_ROW: &str = "!=0";

pub fn attach(
    tests: &[Test],
    nodes: &mut [Node],
    graph: &mut Graph,
    parser: &dyn Parser,
    problems: &mut Problems,
) {
    // Parsing the queries of plain tests would be most of the work, and would find nothing new.
    let to_parse = tests.iter().filter(|test| !is_plain(test));
    let queries: Vec<&str> = to_parse.map(|test| test.query.query()).collect();
    let mut parsed = parser.tables_read(&queries).into_iter();
    for test in tests {
        let mut read = Vec::new();
        if !is_plain(test)
            && let Some(result) = parsed.next()
        {
            match result {
                Ok(tables) => read = tables,
                Err(error) => {
                    let problem =
                        Problem::new(format!("in the test {}: {}", test.name, error.message));
                    problems.push(problem.at(test.query.place(error.offset)));
                    continue;
                }
            }
        }
        read.extend(tables_named(test, parser));
        attach_test(test, &read, nodes, graph, parser, problems);
    }
    graph.sort();
}

/// The tables that a test depends on, whether or not its SQL shows them.
fn tables_named(test: &Test, parser: &dyn Parser) -> Vec<TableName> {
    let mut tables = test.query.named.clone();
    if test.used.is_empty() {
        let own_view = view_for_checks(&test_node_name(test));
        tables.push(parser.search_path().full_name(&own_view));
    }
    if let Some(rule) = constraint(test)
        && let Some(Source::Table(parent)) = &rule.args.table
    {
        tables.push(parent.clone());
    }
    tables
}

/// Adds the test's checks to one of the nodes that it reads, which then waits for the others.
fn attach_test(
    test: &Test,
    read: &[TableName],
    nodes: &mut [Node],
    graph: &mut Graph,
    parser: &dyn Parser,
    problems: &mut Problems,
) {
    let involved: BTreeSet<usize> = read
        .iter()
        .filter_map(|table| graph.find(table, parser))
        .collect();
    let subject_table = test
        .subject
        .as_ref()
        .and_then(|subject| subject.node.as_ref());
    let subject = subject_table.and_then(|table| graph.find(table, parser));
    let Some(host) = last_built(&involved, subject, nodes, graph) else {
        // If there are other problems, the cause is a node that could not be read.
        if problems.0.is_empty() {
            problems.push(
                Problem::new("there is no model that this test could gate").at(test.place.clone()),
            );
        }
        return;
    };
    for &other in involved.iter().filter(|other| **other != host) {
        graph.add_parent(host, other);
    }
    let checks = match constraint(test) {
        Some(rule) if subject == Some(host) => {
            vec![(rule.clone(), test.node_config.is("severity", "warn"))]
        }
        _ => as_queries(test),
    };
    for (rule, only_warns) in checks {
        let stage = if only_warns {
            Stage::Warning
        } else {
            blocking_stage(test, &rule, &nodes[host])
        };
        let check = Declared {
            notes: test.notes.clone(),
            ..Declared::new(rule, stage, Some(test.place.clone()))
        };
        // A test's query always reads its subject, but a constraint does so only in a subquery.
        let names = if check.may_query_tables() {
            read.to_vec()
        } else {
            Vec::from_iter(check.table_argument().cloned())
        };
        graph.add_check_inputs(host, &check, names, parser);
        nodes[host].add_check(check);
    }
}

/// dbt tests the whole table. Before an incremental write, only a plain constraint on a set of rows
/// sees all of it, so any other test must be an audit.
fn blocking_stage(test: &Test, rule: &Rule, host: &Node) -> Stage {
    let is_on_a_set = !matches!(
        rule.definition.family,
        Family::Row | Family::Whole | Family::Schema
    );
    if !host.write.kind.is_incremental() || (is_plain(test) && is_on_a_set) {
        Stage::Constraint
    } else {
        Stage::Audit
    }
}

/// Of the nodes that a test reads, one that none of the others is built from. The test's subject is
/// preferred, and then a published table.
fn last_built(
    involved: &BTreeSet<usize>,
    subject: Option<usize>,
    nodes: &[Node],
    graph: &Graph,
) -> Option<usize> {
    let (tables, stand_ins): (Vec<usize>, Vec<usize>) = involved
        .iter()
        .rev()
        .partition(|index| nodes[**index].is_published());
    let is_last = |candidate: &usize| {
        if involved.len() == 1 {
            return true;
        }
        let downstream = reachable([*candidate], |node| graph.children(*node));
        downstream.intersection(involved).count() == 1
    };
    subject
        .into_iter()
        .chain(tables)
        .chain(stand_ins)
        .find(is_last)
}

/// Whether the test is a constraint that holds none of the user's SQL.
fn is_plain(test: &Test) -> bool {
    constraint(test).is_some_and(|rule| rule.args.expression.is_none())
        && test.node_config.get("where").is_none()
}

/// The test as a constraint of the catalogue, unless it counts its failures in a way of its own.
fn constraint(test: &Test) -> Option<&Rule> {
    let is_any_row = |setting: &str| match test.node_config.text(setting) {
        Some(condition) => [ANY_ROW, ">0"].contains(&condition.replace(' ', "").as_str()),
        None => true,
    };
    let fails_on_any_row = is_any_row("error_if")
        && is_any_row("warn_if")
        && test.node_config.get("fail_calc").is_none()
        && !test.node_config.is("limit", "0");
    test.constraint.as_ref().filter(|_| fails_on_any_row)
}

/// The checks that run the test's query, each with whether it only warns.
fn as_queries(test: &Test) -> Vec<(Rule, bool)> {
    let written = |name: &str| test.node_config.text(name).unwrap_or(ANY_ROW.to_owned());
    let error_if = written("error_if");
    let warn_if = written("warn_if");
    let mut checks = Vec::new();
    if !test.node_config.is("severity", "warn") {
        checks.push((as_query(test, &error_if), false));
    }
    if checks.is_empty() || warn_if != error_if {
        checks.push((as_query(test, &warn_if), true));
    }
    checks
}

/// A rule whose query returns the test's failing rows, each with a message, if their `fail_calc`
/// meets the condition. A `fail_calc` of NULL fails, unless there are no rows.
fn as_query(test: &Test, condition: &str) -> Rule {
    let measure = test
        .node_config
        .text("fail_calc")
        .unwrap_or("count(*)".to_owned());
    let limit = test
        .node_config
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
