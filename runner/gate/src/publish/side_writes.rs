//! Judges again the checks whose tables a hook or a template wrote to after their verdicts.

use std::collections::BTreeSet;

use rowgate_constraints::TableName;
use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_engine::Engine;
use rowgate_project::graph::reachable;
use rowgate_project::{Declared, Severity};

use super::finished::Finished;
use crate::FailureOutput;
use crate::check::Target;
use crate::context::Context;
use crate::judge::can_wait_for_hooks;
use crate::outcome::ModelOutcome;

/// A problem for each check that such a write has broken, in any node of the project.
pub fn judge_side_writes(context: &Context, engine: &dyn Engine, run: &[Finished]) -> Problems {
    let mut problems = Problems::default();
    // A run in one transaction still holds the rows of a refused node, and keeps nothing anyway.
    let holds_refused_rows = context.options.is_one_transaction()
        && run.iter().any(|node| node.outcome.refusal().is_some());
    if context.project.invocation.side_writes.count() == 0
        || holds_refused_rows
        || engine.monitor().is_cancelled()
    {
        return problems;
    }
    for &node in &context.project.graph.order {
        let finished = run.iter().find(|finished| finished.node == node);
        let is_refused = finished.is_some_and(|own| own.outcome.refusal().is_some());
        let has_table =
            context.existing(node).is_some() || finished.is_some_and(|own| own.change.is_some());
        if has_table && !is_refused {
            let published = PublishedNode {
                context,
                engine,
                node,
                side_writes_seen: finished.map_or(0, |own| own.side_writes_seen),
            };
            problems.0.extend(published.judge());
        }
    }
    problems
}

struct PublishedNode<'a> {
    context: &'a Context<'a>,
    engine: &'a dyn Engine,
    node: usize,
    /// As [`Finished::side_writes_seen`].
    side_writes_seen: usize,
}

impl PublishedNode<'_> {
    /// Judges the checks that are in doubt as `rowgate check` would.
    fn judge(&self) -> Vec<Problem> {
        let node = self.context.node(self.node);
        let mut checks = node.published_checks().iter();
        let Some(table) = checks.find_map(|check| self.written_input(check)) else {
            return Vec::new();
        };
        let target = Target::of_node(node, node.privacy(self.engine.dialect().lexicon()));
        let outcome = target.judge(self.engine, &FailureOutput::NotOffered, |check| {
            self.written_input(check).is_some()
        });
        problems_of(outcome, &table)
    }

    /// A table that a blocking check reads, and that was written after the check was judged.
    fn written_input(&self, check: &Declared) -> Option<String> {
        let only_warns = matches!(check.severity, Severity::Warns | Severity::Waived);
        if only_warns || check.rule.needs_run() {
            return None;
        }
        // The other checks judged the query's rows, and never what a hook made of them.
        let since = if can_wait_for_hooks(check) {
            self.side_writes_seen
        } else {
            0
        };
        let side_writes = &self.context.project.invocation.side_writes;
        side_writes
            .first_to(&self.tables_read(check), since)
            .cloned()
    }

    /// The bare names of the node's table, of those that the check names, and of all that views
    /// among them read.
    fn tables_read(&self, check: &Declared) -> BTreeSet<String> {
        let project = self.context.project;
        let mut named = project.graph.check_inputs(self.node, check).names.clone();
        named.extend(check.table_argument().cloned());
        let mut nodes = project.behind_check(self.node, check);
        nodes.extend(project.behind([self.node]));
        for index in nodes {
            named.push(project.nodes[index].table.clone());
            if project.nodes[index].is_view() {
                named.extend_from_slice(&project.graph.query_inputs(index).names);
            }
        }
        let tables = reachable(named, |table| self.read_by_hand_made_view(table));
        tables
            .iter()
            .map(|table| table.table().to_lowercase())
            .collect()
    }

    fn read_by_hand_made_view(&self, view: &TableName) -> Vec<TableName> {
        let id = self.engine.search_path().resolve(view);
        let Some(query) = self.context.hand_made_view(&id) else {
            return Vec::new();
        };
        let lexicon = self.engine.dialect().lexicon();
        tables_in_tokens(&lexicon.code(query).unwrap_or_default())
    }
}

fn problems_of(outcome: ModelOutcome, written: &str) -> Vec<Problem> {
    let cause = format!(
        "a hook or a template wrote to {written}, and {}",
        outcome.name
    );
    let mut problems = Vec::new();
    if let Some(problem) = outcome.problem {
        problems.push(problem.prefixed(&format!("{cause} can no longer be checked: ")));
    }
    for check in outcome.checks.into_iter().filter(|check| check.blocks()) {
        let finding = check.message.unwrap_or_default();
        let problem = Problem::new(format!("{cause} now fails {}: {finding}", check.rule));
        let help = "mend that statement, or make the change in a model, whose rows are judged \
                    before they are published";
        problems.push(problem.help(help).at(check.place));
    }
    problems
}
