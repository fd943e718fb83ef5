//! Makes each dbt test a check of the node that it should stop.

use std::collections::BTreeSet;
use std::sync::Arc;

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Dialect, Parser, Rule, TableName};
use rowgate_project::data_test::{DataTest, LateQuery, QueryRole};
use rowgate_project::graph::reachable;
use rowgate_project::template::RelationKind;
use rowgate_project::{Database, Declared, Graph, Node, Project, Stage, view_for_checks};

use super::loaded::Test;
use super::stand_ins::test_node_name;

/// dbt's default for `error_if` and `warn_if`.
const ANY_ROW: &str = "!=0";

pub struct Gates<'a> {
    pub parser: &'a dyn Parser,
    /// dbt's `warn_error`.
    pub warnings_block: bool,
}

impl Gates<'_> {
    pub fn attach(&self, tests: &[Test], project: &mut Project, problems: &mut Problems) {
        let to_parse = tests.iter().filter(|test| may_name_tables(test));
        let queries: Vec<&str> = to_parse.map(|test| test.parsed.query()).collect();
        let mut parsed = self.parser.tables_read(&queries).into_iter();
        for test in tests {
            let mut read = tables_named(test, self.parser);
            let mut query = Arc::clone(&test.query);
            let mut error = test.error.clone();
            match may_name_tables(test).then(|| parsed.next()).flatten() {
                Some(Ok(tables)) => read.extend(tables),
                Some(Err(fault)) => {
                    let problem =
                        Problem::new(format!("in the test {}: {}", test.name, fault.message));
                    let problem = problem.at(test.parsed.place(fault.offset));
                    query = Arc::new(Faulty(problem.clone()));
                    error = Some(problem);
                }
                None => {}
            }
            let constraint = constraint(test).filter(|_| error.is_none());
            project.node_errors.0.extend(error);
            // If there are other problems, the cause is a node that could not be read.
            if self
                .attach_test(test, &query, constraint, &read, project)
                .is_none()
                && problems.0.is_empty()
            {
                problems.push(
                    Problem::new("there is no model that this test could gate")
                        .at(test.place.clone()),
                );
            }
        }
        project.graph.sort();
    }

    /// Adds the test's checks to one of the nodes that it reads, which then waits for the others.
    fn attach_test(
        &self,
        test: &Test,
        query: &Arc<dyn LateQuery>,
        constraint: Option<&Rule>,
        read: &[TableName],
        project: &mut Project,
    ) -> Option<()> {
        let Project { nodes, graph, .. } = project;
        let find = |table: &TableName| graph.find(table, self.parser);
        let involved: BTreeSet<usize> = read.iter().filter_map(find).collect();
        let subject = test
            .subject
            .as_ref()
            .and_then(|subject| find(subject.node.as_ref()?));
        let host = last_built(&involved, subject, nodes, graph)?;
        for &other in involved.iter().filter(|other| **other != host) {
            graph.add_parent(host, other);
        }
        let constraint = constraint.filter(|_| subject == Some(host));
        for (position, (condition, only_warns)) in conditions(test).into_iter().enumerate() {
            let verdict = Verdict::new(test, Arc::clone(query), &condition);
            let rule = constraint
                .cloned()
                .unwrap_or_else(|| Rule::of_query(verdict.name.clone(), String::new()));
            let stage = if only_warns && !self.warnings_block {
                Stage::Warning
            } else {
                blocking_stage(test, &rule, &nodes[host])
            };
            // The query reads the table by name, and so can see a batch only once that is written.
            let role = match (constraint, stage) {
                (None, _) => QueryRole::Always,
                (_, Stage::Constraint) if nodes[host].write.kind.is_incremental() => {
                    QueryRole::Never
                }
                _ => QueryRole::Fallback,
            };
            let check = Declared {
                notes: test.notes.clone(),
                test: Some(Arc::new(DataTest {
                    labels: test.labels.clone(),
                    query: Arc::new(verdict),
                    role,
                    failure_table: test.failure_table.clone().filter(|_| position == 0),
                })),
                ..Declared::new(rule, stage, Some(test.place.clone()))
            };
            // A test's query always reads its subject, but a constraint does so only in a subquery.
            let names = if check.may_query_tables() {
                read.to_vec()
            } else {
                Vec::from_iter(check.table_argument().cloned())
            };
            graph.add_check_inputs(host, &check, names, self.parser);
            nodes[host].add_check(check);
        }
        Some(())
    }
}

/// Whether the test's SQL may name a table without a `ref`. Parsing all tests would be most of the
/// work of reading a project.
fn may_name_tables(test: &Test) -> bool {
    let has_subquery = |sql: &str| sql.to_lowercase().contains("from");
    let in_rule = test
        .constraint
        .as_ref()
        .is_some_and(|rule| rule.expressions().any(has_subquery));
    !test.parsed.is_provisional
        && (test.subject.is_none()
            || in_rule
            || test
                .node_config
                .text("where")
                .is_some_and(|sql| has_subquery(&sql)))
}

/// The tables that a test depends on, whether or not its SQL shows them.
fn tables_named(test: &Test, parser: &dyn Parser) -> Vec<TableName> {
    let mut tables = test.parsed.named.clone();
    // A source may be a seed's table.
    for relation in &test.effects.used {
        if let RelationKind::Table(table) = &relation.kind {
            tables.push(table.clone());
        }
    }
    if test.effects.used.is_empty() {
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

/// Each condition on the test's `fail_calc` that is a failure, and whether that only warns.
fn conditions(test: &Test) -> Vec<(String, bool)> {
    let written = |name: &str| match test.node_config.text(name) {
        Some(condition) if constraint(test).is_none() && condition.replace(' ', "") != ANY_ROW => {
            condition
        }
        _ => ANY_ROW.to_owned(),
    };
    let (error_if, warn_if) = (written("error_if"), written("warn_if"));
    let mut conditions = Vec::new();
    if !test.node_config.is("severity", "warn") {
        conditions.push((error_if.clone(), false));
    }
    if conditions.is_empty() || warn_if != error_if {
        conditions.push((warn_if, true));
    }
    conditions
}

/// The query of a test that is no SQL.
#[derive(Debug)]
struct Faulty(Problem);

impl LateQuery for Faulty {
    fn sql(&self, _: &dyn Database) -> Result<String> {
        Err(self.0.clone())
    }
}

/// Gives a test's failing rows, each with a message, if their `fail_calc` meets a condition. A
/// `fail_calc` of NULL fails, unless there are no rows.
#[derive(Debug)]
struct Verdict {
    name: String,
    rows: Arc<dyn LateQuery>,
    /// SQL for each row's message.
    message: String,
    /// `None` if any row is a failure.
    fails: Option<String>,
}

impl Verdict {
    fn new(test: &Test, rows: Arc<dyn LateQuery>, condition: &str) -> Self {
        let (name, complaint) = match condition {
            ANY_ROW => (test.name.clone(), "found a failing row".to_owned()),
            _ => (
                format!("{} {condition}", test.name),
                format!("is past its limit ({condition}) with a row"),
            ),
        };
        let measure = test.node_config.text("fail_calc");
        let counts_rows = measure.is_none() && condition == ANY_ROW;
        Self {
            name,
            rows,
            message: match test.message_column {
                Some(column) => column.to_owned(),
                None => DuckDb.string(&format!("The test {} {complaint}", test.name)),
            },
            fails: (!counts_rows)
                .then(|| format!("{} {condition}", measure.unwrap_or("count(*)".to_owned()))),
        }
    }
}

impl LateQuery for Verdict {
    fn sql(&self, database: &dyn Database) -> Result<String> {
        let (rows, message) = (self.rows.sql(database)?, &self.message);
        Ok(match &self.fails {
            None => format!("SELECT {message} AS __failure, * FROM ({rows}\n)"),
            Some(fails) => format!(
                "WITH __found AS (SELECT * FROM ({rows}\n)) SELECT {message} AS __failure, __found.* \
                 FROM (SELECT {fails} AS __fails FROM __found) LEFT JOIN __found ON true \
                 WHERE coalesce(__fails, EXISTS (FROM __found))"
            ),
        })
    }
}
