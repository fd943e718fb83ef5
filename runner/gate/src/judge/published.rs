//! Judges a published node that the run does not build: a view that is about to be read, or a node
//! whose verdicts rest on a table that the run has changed.

use std::time::Instant;

use rowgate_constraints::problem::Problem;
use rowgate_engine::Engine;
use rowgate_project::{Declared, Severity};

use super::scope::Scope;
use super::verdicts::Judge;
use crate::context::Context;
use crate::outcome::{ModelOutcome, Status};
use crate::past::Past;
use crate::query::describe_node;

/// The checks of a published node that must be judged again.
pub struct PublishedChecks<'a> {
    node: usize,
    checks: Vec<&'a Declared>,
    /// A node that this run has changed, and that the checks depend on.
    changed: Option<usize>,
}

impl<'a> PublishedChecks<'a> {
    /// The checks that are in doubt, and the tests that were chosen without their node.
    pub fn due(
        context: &Context<'a>,
        node: usize,
        has_changed: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        let in_doubt = Self::in_doubt(context, node, has_changed);
        let is_due = |check: &&Declared| {
            let mut in_doubt = in_doubt.iter().flat_map(|doubted| &doubted.checks);
            context.selected.has_test(node, check) || in_doubt.any(|own| std::ptr::eq(*own, *check))
        };
        let checks: Vec<&Declared> = context
            .node(node)
            .published_checks()
            .iter()
            .filter(is_due)
            .collect();
        let can_be_judged = context.existing(node).is_some() || context.chosen.is_empty();
        (can_be_judged && !checks.is_empty()).then_some(Self {
            node,
            checks,
            changed: in_doubt.and_then(|doubted| doubted.changed),
        })
    }

    /// `None` if none of the node's checks is in doubt.
    fn in_doubt(
        context: &Context<'a>,
        node: usize,
        has_changed: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        context.existing(node)?;
        let project = context.project;
        let mut checks: Vec<&Declared> = context.node(node).published_checks().iter().collect();
        checks.retain(|check| check.severity != Severity::Warns && !check.rule.needs_run());
        if checks.is_empty() {
            return None;
        }
        let changed = project
            .behind([node])
            .into_iter()
            .find(|table| has_changed(*table));
        let is_read = context.views_read.contains(&node) && context.node(node).is_published();
        if is_read || changed.is_some() {
            return Some(Self {
                node,
                checks,
                changed,
            });
        }
        let changed_input = |check: &Declared| {
            project
                .behind_check(node, check)
                .into_iter()
                .find(|table| has_changed(*table))
        };
        // A reference was judged before its parent was published.
        checks.retain(|check| !check.is_reference() && changed_input(check).is_some());
        let changed = changed_input(checks.first()?);
        Some(Self {
            node,
            checks,
            changed,
        })
    }

    /// `None` if all the checks hold, unless they are all that the run is for.
    pub fn judge(&self, context: &Context, engine: &dyn Engine) -> Option<ModelOutcome> {
        let started = Instant::now();
        let node = context.node(self.node);
        engine.monitor().show(format!("checking {}", node.name));
        let judge = Judge::of_node(
            engine,
            node,
            node.published_checks(),
            &context.options.failure_output,
        );
        let mut outcome = ModelOutcome {
            only_checked: true,
            ..ModelOutcome::of_model(node)
        };
        match describe_node(engine, node) {
            Ok(relation) => {
                let scope = Scope::whole(&relation, Past::of_table(context.baseline(self.node)));
                let verdicts = judge.judge(scope, |check| {
                    self.checks.iter().any(|own| std::ptr::eq(*own, check))
                });
                outcome.row_count = verdicts.table_rows;
                outcome.checks = verdicts.into_outcomes();
                if !context.chosen.is_empty()
                    && outcome
                        .checks
                        .iter()
                        .all(|check| check.status == Status::Passed)
                {
                    return None;
                }
            }
            Err(error) => {
                outcome.problem = Some(Problem::from(error).help("build it with `rowgate run`"))
            }
        }
        outcome.settle(started, &judge.privacy);
        // This comes last, since settling makes an error the message.
        self.say_why_checked(context, &mut outcome);
        Some(outcome)
    }

    fn say_why_checked(&self, context: &Context, outcome: &mut ModelOutcome) {
        let Some(changed) = self.changed else {
            let is_read = context.views_read.contains(&self.node);
            let reason = if is_read {
                "this run reads it"
            } else {
                "its tests were selected"
            };
            outcome.message = Some(format!("not built, but checked because {reason}"));
            return;
        };
        let changed = &context.node(changed).name;
        outcome.message = Some(format!(
            "not built, but checked because this run changed {changed}"
        ));
        if context.node(self.node).is_view() {
            return;
        }
        for check in &mut outcome.checks {
            if check.status != Status::Passed {
                // The command would build the table anew, and so not find these rows.
                check.list_command = None;
                check.help = Some(format!(
                    "bring it up to date with `rowgate run {}`, or run `{changed}+` from the start",
                    outcome.name
                ));
            }
        }
    }
}
